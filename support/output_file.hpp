// Files that vtime writes for its user. `what` is for messages: "summary".
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace vtime {

// The absolute path. Throws InputError now and not after a long run, and leaves the file alone.
std::filesystem::path writable_file(const std::string& name, std::string_view what);

// Throws std::system_error. A file is then as it was, or gone; never empty or cut short.
void write_file(const std::filesystem::path& path, std::string_view text, std::string_view what);

// Before a run, so that a failure does not leave an earlier result in its place. `path` may be
// empty.
void remove_old_result(const std::filesystem::path& path);

} // namespace vtime
