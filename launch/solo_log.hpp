// The folder in which a logged run leaves what its solo runs need.
#pragma once

#include "support/identifiers.hpp"
#include "support/quantity.hpp"

#include <filesystem>
#include <optional>
#include <string>

namespace vtime {

std::filesystem::path log_file_in(const std::filesystem::path& folder, Rank rank);
ByteCount size_of_log(const std::filesystem::path& folder);
// Removes the ranks' files, and no others.
void clear_log(const std::filesystem::path& folder);

// By rank 0, at the end of the logged run: why the log is of no use.
void refuse_log(const std::filesystem::path& folder, const std::string& cause);
std::optional<std::string> refusal_of_log(const std::filesystem::path& folder);

} // namespace vtime
