// Streams one rank's events to its file.
#pragma once

#include "traces/format/blocks.hpp"
#include "traces/format/encoder.hpp"

#include <functional>

namespace vtime::format {

struct RankHeader {
    std::uint64_t job = 0;
    Rank rank{};
    double cpu_speedup = 1;
    std::uint32_t version = newest_version;
};

// A background operation, while it is being written.
class BackgroundSteps {
public:
    BackgroundSteps() = default;
    explicit BackgroundSteps(std::uint32_t version) : version_{version} {}

    void add(std::uint64_t order, const auto& event) {
        Encoder encoder{bytes_, bytes_, version_};
        encoder(order - std::exchange(last_order_, order));
        encoder.add_event(event);
    }
    [[nodiscard]] std::string_view bytes() const { return bytes_.view(); }

private:
    Bytes bytes_;
    std::uint64_t last_order_ = 0;
    std::uint32_t version_ = newest_version;
};

class RankWriter {
public:
    // The first failure goes to `on_failure`, and from then on all is dropped.
    using OnFailure = std::function<void(const std::system_error&)>;
    RankWriter(const std::filesystem::path& path, const RankHeader& header, OnFailure on_failure);

    void add(const auto& event) {
        constexpr std::size_t block_size = std::size_t{32} << 10U;
        if (events_.view().size() + times_.view().size() + notes_.view().size() >= block_size) {
            flush();
        }
        Encoder{events_, times_, version_}.add_event(event);
    }

    // Whose events those are.
    [[nodiscard]] ThreadNumber thread() const { return thread_; }
    void switch_to(ThreadNumber thread);

    // The block that holds the last event.
    enum class Block : std::uint64_t {};
    [[nodiscard]] Block block() const { return block_; }

    // A reader gets a note before the events of the block that it is `about`.
    void note(Block about, const Outcome& outcome);
    void note(Block about, const Fetched& fetched);
    void note(Block about, BackgroundId id, const BackgroundSteps& steps);

    void flush();
    [[nodiscard]] bool has_failed() const { return !file_; }

private:
    Bytes& notes_about(Block block);
    void write(BlockKind kind, std::string_view content);

    std::optional<BlockWriter> file_;
    OnFailure on_failure_;
    std::uint32_t version_;
    ThreadNumber thread_{};
    Block block_{};
    Bytes events_;
    Bytes times_;
    Bytes notes_;
    Bytes late_notes_;
    Block oldest_noted_{}; // among those
    Bytes content_;
};

} // namespace vtime::format
