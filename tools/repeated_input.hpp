// This command's standard input, for several runs of a program that may read it.
#pragma once

#include "tools/subprocess.hpp"

namespace vtime {

// A file is rewound. What comes through a pipe is copied as the first run reads it, since the pipe
// may never end. A terminal is only the first run's.
class RepeatedInput {
public:
    // `copy` is a file that may be made.
    explicit RepeatedInput(std::filesystem::path copy);
    RepeatedInput(const RepeatedInput&) = delete;
    RepeatedInput& operator=(const RepeatedInput&) = delete;
    ~RepeatedInput() { stop_copying(); }

    // A descriptor, which lasts until the next call. Throws std::system_error.
    int for_next_run();

private:
    void stop_copying();

    std::filesystem::path copy_;
    std::optional<off_t> start_; // in a file
    bool is_stream_ = false;
    bool is_first_run_ = true;
    std::optional<pid_t> tee_;
    FileDescriptor input_;
};

} // namespace vtime
