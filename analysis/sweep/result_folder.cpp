#include "analysis/sweep/result_folder.hpp"

#include "support/file_descriptor.hpp"
#include "support/input_error.hpp"
#include "support/output_file.hpp"
#include "support/spelling.hpp"
#include "support/unique_name.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <sstream>

namespace vtime {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view fingerprint_name = "vtime-command";
constexpr std::string_view result_extension = ".result";

std::optional<std::string> contents_of(const fs::path& file) {
    // NFS remembers that a file was absent, until its folder is opened again.
    const FileDescriptor folder{open(file.parent_path().c_str(), O_RDONLY | O_CLOEXEC)};
    const std::ifstream stream{file, std::ios::binary};
    if (!stream) {
        return {};
    }
    std::ostringstream bytes;
    bytes << stream.rdbuf();
    return std::move(bytes).str();
}

} // namespace

ResultFolder ResultFolder::open_for(const fs::path& path, const std::string& fingerprint) {
    const std::optional<std::string> earlier = contents_of(path / fingerprint_name);
    if (!earlier && fs::exists(path) && !(fs::is_directory(path) && fs::is_empty(path))) {
        throw InputError{fmt::format("vtime keeps finished replays in {}, but that holds something "
                                     "else. Move it, or name another output",
                                     in_quotes(path.string()))};
    }
    ResultFolder folder{fs::absolute(path) / unique_name("claims")};
    if (earlier && *earlier != fingerprint) {
        folder.remove();
    }
    fs::create_directory(path);
    write_file(path / fingerprint_name, fingerprint, "command");
    fs::create_directory(folder.claims_);
    return folder;
}

ResultFolder ResultFolder::join(const fs::path& claims) {
    if (std::error_code absent; !fs::is_directory(claims, absent)) {
        throw InputError{fmt::format("this host cannot see {}. The output must be on a file system "
                                     "that all hosts share",
                                     in_quotes(claims.parent_path().string()))};
    }
    return ResultFolder{claims};
}

std::size_t ResultFolder::results() const {
    return static_cast<std::size_t>(
        std::count_if(fs::directory_iterator{path_}, {}, [](const fs::directory_entry& entry) {
            return entry.path().extension() == result_extension;
        }));
}

// To make a folder is atomic on every shared file system.
bool ResultFolder::claim(std::size_t replay) const {
    return fs::create_directory(claims_ / std::to_string(replay));
}

void ResultFolder::publish(const fs::path& file, std::string_view bytes) const {
    const fs::path draft = claims_ / unique_name("draft");
    write_file(draft, bytes, "result of a replay");
    fs::rename(draft, file);
}

void ResultFolder::keep(std::size_t replay, std::string_view result) const {
    publish(path_ / fmt::format("{}{}", replay, result_extension), result);
}

std::optional<std::string> ResultFolder::find(std::size_t replay) const {
    return contents_of(path_ / fmt::format("{}{}", replay, result_extension));
}

void ResultFolder::keep_failure(std::string_view message) const {
    publish(claims_ / "failure", message);
}

std::optional<std::string> ResultFolder::failure() const {
    return contents_of(claims_ / "failure");
}

void ResultFolder::remove() const {
    fs::remove_all(path_);
}

} // namespace vtime
