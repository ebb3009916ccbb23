// The folder of a trace, and what it says about the whole job.
#pragma once

#include "platform_models/platform.hpp"
#include "traces/format/fields.hpp"
#include "traces/trace.hpp"

namespace vtime::format {

inline constexpr std::size_t most_traced_ranks = std::size_t{1} << 24U;

struct Manifest {
    std::uint64_t job = 0; // random, and in every rank's file too
    TraceInfo info;
    bool finished = false; // every rank has written all of its file
    std::uint32_t version = newest_version;
    // Of an extrapolated trace: the sizes of the recordings inside it, and its process grid.
    std::vector<std::size_t> recordings{};
    std::string grid{};
};

std::uint64_t new_job_number();

std::filesystem::path manifest_in(const std::filesystem::path& folder);
std::filesystem::path rank_file_in(const std::filesystem::path& folder, Rank rank);
std::filesystem::path recording_in(const std::filesystem::path& folder, std::size_t ranks);
bool belongs_to_trace(const std::string& name);

// Relative to `folder`, with those of the recordings in it.
std::vector<std::filesystem::path> trace_files_in(const std::filesystem::path& folder);
// Leaves all other files. Throws std::system_error.
void remove_trace(const std::filesystem::path& folder);

// Throws InputError unless a trace could be written there, and changes nothing.
void check_new_trace(const std::filesystem::path& folder, bool overwrite);

// Removes any old trace. `platform` is null for a real run. All throw std::system_error.
void begin_trace(const std::filesystem::path& folder, const Manifest& manifest,
                 const Platform* platform);
void write_manifest(const std::filesystem::path& folder, const Manifest& manifest);
void write_sites(const std::filesystem::path& folder, const Sites& sites);
// Copies the files of a trace's platform and call sites, if it has those. Throws std::system_error.
void copy_side_files(const std::filesystem::path& from, const std::filesystem::path& to);

// Both throw InputError.
Manifest read_manifest(const std::filesystem::path& folder);
std::shared_ptr<const Sites> read_sites(const std::filesystem::path& folder); // null if it has none

} // namespace vtime::format
