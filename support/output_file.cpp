#include "support/output_file.hpp"

#include "support/file_descriptor.hpp"
#include "support/input_error.hpp"
#include "support/spelling.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace vtime {
namespace {

namespace fs = std::filesystem;

// Not so /dev/stdout, even if the shell has pointed it at a file.
bool is_own_file(const fs::path& path) {
    const std::string name = fs::absolute(path).lexically_normal();
    std::error_code ignored;
    return fs::is_regular_file(path, ignored) && !name.starts_with("/dev/std") &&
           !name.starts_with("/dev/fd/") && !name.starts_with("/proc/");
}

// In a folder that may not be changed, an empty file is the nearest to none.
void remove_file(const fs::path& path) {
    if (std::error_code error; is_own_file(path) && !fs::remove(fs::canonical(path), error)) {
        fs::resize_file(path, 0, error);
    }
}

} // namespace

fs::path writable_file(const std::string& name, std::string_view what) {
    fs::path path = fs::absolute(name);
    const bool exists = access(path.c_str(), F_OK) == 0;
    int error = 0;
    if (access((exists ? path : path.parent_path() / "").c_str(), W_OK) != 0) {
        error = errno;
    } else if (fs::is_directory(path)) {
        error = EISDIR;
    }
    if (error != 0) {
        throw InputError{fmt::format("cannot write the {} to {}: {}", what, in_quotes(name),
                                     std::generic_category().message(error))};
    }
    return path;
}

// In place, which keeps links and permissions, and needs no room for a second copy. The room is
// reserved before the first byte changes.
void write_file(const fs::path& path, std::string_view text, std::string_view what) {
    const auto fail = [&](int error) {
        throw std::system_error{error, std::generic_category(),
                                fmt::format("cannot write the {} to {}", what, path.string())};
    };
    const bool is_replaced = is_own_file(path);
    const int file =
        open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | (is_replaced ? 0 : O_APPEND), 0666);
    if (file < 0) {
        fail(errno);
    }
    const auto size = static_cast<off_t>(text.size());
    if (is_replaced && fallocate(file, FALLOC_FL_KEEP_SIZE, 0, size) != 0 &&
        (errno == ENOSPC || errno == EDQUOT)) {
        const int error = errno;
        close(file);
        fail(error);
    }
    int error = write_all(file, text);
    error = error == 0 && is_replaced && ftruncate(file, size) != 0 ? errno : error;
    // NFS reports a full disk only here.
    error = close(file) != 0 && error == 0 ? errno : error;
    if (error != 0) {
        remove_file(path);
        fail(error);
    }
}

// An empty one holds no result, and a script that has made it may keep it open.
void remove_old_result(const fs::path& path) {
    if (std::error_code error; !path.empty() && fs::file_size(path, error) > 0) {
        remove_file(path);
    }
}

} // namespace vtime
