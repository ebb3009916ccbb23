// What all subcommands that replay a trace take.
#pragma once

#include "replay/replay.hpp"

#include <CLI/App.hpp>

namespace vtime {

struct ReplayArguments {
    std::string trace;
    std::vector<std::string> platforms;          // none for the recorded one
    std::vector<std::string> platform_overrides; // for each of those, what follows its colon
    std::vector<std::string> overrides;
    std::string compute;
    std::vector<std::string> algorithms;
    TraceOptions reading;
    Neighbours neighbours;
    std::optional<double> message_budget;
};

enum class Platforms : bool { one, several };

void add_replay_options(CLI::App& command, ReplayArguments& arguments, Platforms platforms);
// For commands that need not see every message.
void add_sampling_options(CLI::App& command, ReplayArguments& arguments);

// A plan for each platform. Its own overrides follow those of --set, and `further_overrides` come
// last. Throws InputError.
std::vector<ReplayPlan> plan_replays(const ReplayArguments& arguments, const TraceInfo& trace,
                                     const std::string& further_overrides = {});

} // namespace vtime
