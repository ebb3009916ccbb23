// Descriptors, and the system calls that take them.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <string_view>
#include <system_error>
#include <utility>

namespace vtime {

// After a system call. Throws std::system_error.
inline void check_errno(bool succeeded, std::string_view what = {}) {
    if (!succeeded) {
        const std::error_code code{errno, std::generic_category()};
        throw what.empty() ? std::system_error{code} : std::system_error{code, std::string{what}};
    }
}

// Returns errno, or 0.
inline int write_all(int file, std::string_view text) {
    while (!text.empty()) {
        const ssize_t written = write(file, text.data(), text.size());
        if (written < 0 && errno != EINTR) {
            return errno;
        }
        text.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(written, 0)));
    }
    return 0;
}

// Owns a descriptor, or the -1 of a call that failed.
class FileDescriptor {
public:
    explicit FileDescriptor(int descriptor = -1) : descriptor_{descriptor} {}
    FileDescriptor(FileDescriptor&& other) noexcept
        : descriptor_{std::exchange(other.descriptor_, -1)} {}
    FileDescriptor& operator=(FileDescriptor&& other) noexcept {
        std::swap(descriptor_, other.descriptor_);
        return *this;
    }
    ~FileDescriptor() {
        if (is_open()) {
            close(descriptor_);
        }
    }

    [[nodiscard]] bool is_open() const { return descriptor_ >= 0; }
    [[nodiscard]] int get() const { return descriptor_; }

private:
    int descriptor_;
};

struct Pipe {
    Pipe() {
        std::array<int, 2> ends{};
        check_errno(pipe2(ends.data(), O_CLOEXEC) == 0, "cannot make a pipe");
        reading = FileDescriptor{ends[0]};
        writing = FileDescriptor{ends[1]};
    }

    FileDescriptor reading;
    FileDescriptor writing;
};

} // namespace vtime
