// What a command writes after its replays.
#pragma once

#include "tools/replay_arguments.hpp"

namespace vtime {

// The files of the trace and of the platforms.
std::vector<std::string> inputs_of(const ReplayArguments& arguments, const TraceInfo& trace,
                                   std::span<const ReplayPlan> plans);

// Throws InputError, before the replays and not after them, if an output cannot be written, is
// named twice, or would replace an input. Empty names are skipped.
void check_outputs(const std::vector<std::string>& outputs, const std::vector<std::string>& inputs);

// To standard output. Throws std::system_error.
void print_output(std::string_view text);

} // namespace vtime
