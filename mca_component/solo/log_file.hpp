// One rank's log on disk: a header, and then records as numbers of variable length.
#pragma once

#include "mca_component/solo/records.hpp"
#include "support/file_descriptor.hpp"

#include <filesystem>
#include <span>

namespace vtime::solo {

using Payload = std::span<const std::byte>;

class LogWriter {
public:
    explicit LogWriter(const std::filesystem::path& path);

    void add(Step step, Record record, Payload payload = {});
    // Unless this is so, adding a record without a payload makes no system call.
    [[nodiscard]] bool needs_disk() const;
    void use_disk();
    void finish(const LogHeader& header);

    // Gives the log's space back. From then on its size is only counted.
    void abandon() { stop(0); }
    // Why the writer has abandoned it by itself, or 0. ENOSPC comes while there is still room.
    [[nodiscard]] int error() const { return error_; }
    [[nodiscard]] ByteCount size() const { return size_; }

private:
    void add_number(std::int64_t number);
    void write(Payload bytes);
    void stop(int error);

    FileDescriptor file_;
    std::vector<std::byte> buffer_;
    ByteCount size_ = 0;
    Step step_{};
    int error_ = 0;
};

// The file is mapped, so that a payload passes through the caches once, as one from another rank.
class LogReader {
public:
    // Throws.
    explicit LogReader(const std::filesystem::path& path);
    LogReader(const LogReader&) = delete;
    LogReader& operator=(const LogReader&) = delete;
    ~LogReader();

    [[nodiscard]] const LogHeader& header() const { return header_; }

    // The next record. The last is always Finished.
    [[nodiscard]] const Record& record() const { return record_; }
    [[nodiscard]] Step step() const { return step_; }
    [[nodiscard]] Payload payload() const { return payload_; }
    void advance();

    // Unless this is so, advancing past a record without a payload causes no page fault.
    [[nodiscard]] bool needs_disk() const;
    void use_disk();

private:
    std::int64_t take_number();
    Payload take(std::size_t bytes);

    std::span<std::byte> file_;
    std::size_t position_ = 0;
    std::size_t resident_from_ = 0;
    std::size_t resident_until_ = 0;
    LogHeader header_;
    Record record_;
    Step step_{};
    Payload payload_;
};

// What a log leaves free on a disk of this size, for the trace and the program's own output.
ByteCount room_kept_on(ByteCount capacity);

} // namespace vtime::solo
