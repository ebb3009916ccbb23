// Where the replays of a sweep or a report run: on this host's cores, or through the user's mpirun
// or srun.
#pragma once

#include "analysis/sweep/workers.hpp"
#include "tools/subprocess.hpp"

#include <CLI/App.hpp>

namespace vtime {

struct SharingArguments {
    std::optional<std::size_t> jobs;
    std::string launcher;
    std::vector<std::string> launcher_arguments;
    std::string claims; // only in a process that the launcher has started

    // It runs replays for another, and writes nothing else.
    [[nodiscard]] bool is_worker() const { return !claims.empty(); }
};

// After the option for the trace.
void add_sharing_options(CLI::App& command, SharingArguments& arguments);

// A list of traces swallows the words after "--" too. This moves those to `launcher_arguments`.
void take_launcher_arguments(std::vector<std::string>& traces, SharingArguments& arguments);

// Calls `study`, and then `finish` unless this is a worker. Until that returns, finished replays
// are kept beside `output`, if that is not empty. `inputs` are all the files that they depend on.
void share_replays(const SharingArguments& arguments, const std::string& output,
                   const std::vector<std::string>& inputs,
                   const std::function<void(const Workers&)>& study,
                   const std::function<void()>& finish);

// The first of them that is a plain file, or will be one. Empty if there is none.
std::string first_plain_file(const std::vector<std::string>& outputs);

} // namespace vtime
