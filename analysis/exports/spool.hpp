// Sorts more records than memory holds, through one file.
#pragma once

#include "support/file_descriptor.hpp"

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <queue>
#include <span>
#include <vector>

namespace vtime::exports {

// Compressed blocks in a file without a name. Throws std::system_error.
class ScratchFile {
public:
    enum class Position : std::uint64_t {};

    explicit ScratchFile(const std::filesystem::path& folder);

    [[nodiscard]] Position end() const { return end_; }
    void append(std::span<const std::byte> block);
    // `block` must have the size that was appended. Returns where the next one is.
    Position read(Position position, std::span<std::byte> block);

private:
    FileDescriptor file_;
    Position end_{};
    std::vector<std::byte> packed_;
};

// A stable merge sort by Record::key().
template <class Record> class Spool {
public:
    static_assert(std::is_trivially_copyable_v<Record>);
    static constexpr std::size_t block_records = 512;

    explicit Spool(const std::filesystem::path& folder, std::size_t run_records = 1U << 18U)
        : file_{folder}, run_records_{run_records} {}

    void add(const Record& record) {
        newest_.push_back(record);
        ++size_;
        if (newest_.size() == run_records_) {
            spill();
        }
    }

    // Once, after the last add().
    template <class Take> void drain(Take take, const std::function<void(double)>& progress) {
        spill();
        newest_.shrink_to_fit();
        using Head = std::pair<decltype(newest_.front().key()), std::size_t>;
        std::priority_queue<Head, std::vector<Head>, std::greater<>> heads;
        for (std::size_t index = 0; index < runs_.size(); ++index) {
            refill(runs_[index]);
            heads.emplace(runs_[index].block.front().key(), index);
        }
        for (std::uint64_t taken = 0; !heads.empty(); ++taken) {
            if (taken % (64 * block_records) == 0) {
                progress(static_cast<double>(taken) / static_cast<double>(size_));
            }
            const std::size_t index = heads.top().second;
            heads.pop();
            Run& run = runs_[index];
            take(run.block[run.next++]);
            if (run.next < run.block.size() || refill(run)) {
                heads.emplace(run.block[run.next].key(), index);
            }
        }
    }

private:
    struct Run {
        ScratchFile::Position position;
        std::size_t unread;
        std::vector<Record> block{};
        std::size_t next = 0;
    };

    void spill() {
        if (newest_.empty()) {
            return;
        }
        std::ranges::stable_sort(newest_, {}, &Record::key);
        runs_.push_back({file_.end(), newest_.size()});
        for (std::size_t first = 0; first < newest_.size(); first += block_records) {
            const std::size_t count = std::min(block_records, newest_.size() - first);
            file_.append(std::as_bytes(std::span{newest_}.subspan(first, count)));
        }
        newest_.clear();
    }

    bool refill(Run& run) {
        if (run.unread == 0) {
            return false;
        }
        run.block.resize(std::min(block_records, run.unread));
        run.position = file_.read(run.position, std::as_writable_bytes(std::span{run.block}));
        run.unread -= run.block.size();
        run.next = 0;
        return true;
    }

    ScratchFile file_;
    std::size_t run_records_;
    std::vector<Record> newest_;
    std::vector<Run> runs_;
    std::uint64_t size_ = 0;
};

} // namespace vtime::exports
