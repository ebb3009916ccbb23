#include "launch/solo_log.hpp"

#include "launch/diagnostics.hpp"
#include "support/output_file.hpp"
#include "support/text_file.hpp"

#include <fmt/format.h>

namespace vtime {
namespace {

namespace fs = std::filesystem;

constexpr const char* refusal_name = "refusal.txt";

std::vector<fs::path> log_files_in(const fs::path& folder) {
    std::vector<fs::path> files;
    std::error_code absent;
    for (const fs::directory_entry& entry : fs::directory_iterator{folder, absent}) {
        if (entry.path().extension() == ".solo") {
            files.push_back(entry);
        }
    }
    return files;
}

} // namespace

fs::path log_file_in(const fs::path& folder, Rank rank) {
    return folder / fmt::format("rank-{}.solo", index_of(rank));
}

ByteCount size_of_log(const fs::path& folder) {
    ByteCount size = 0;
    for (const fs::path& file : log_files_in(folder)) {
        size += fs::file_size(file);
    }
    return size;
}

void clear_log(const fs::path& folder) {
    for (const fs::path& file : log_files_in(folder)) {
        std::error_code ignored;
        fs::remove(file, ignored);
    }
}

void refuse_log(const fs::path& folder, const std::string& cause) {
    try {
        write_file(folder / refusal_name, cause, "log");
    } catch (const std::system_error&) {
        warn(cause); // a solo run will find the log incomplete
    }
}

std::optional<std::string> refusal_of_log(const fs::path& folder) {
    const fs::path file = folder / refusal_name;
    return fs::exists(file) ? std::optional{read_text_file(file, "log")} : std::nullopt;
}

} // namespace vtime
