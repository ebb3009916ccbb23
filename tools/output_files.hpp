// What a command writes after its replays.
#pragma once

#include "tools/replay_arguments.hpp"

namespace vtime {

// Throws InputError, before the replays and not after them, if an output cannot be written, is
// named twice, or would replace a part of the trace or of a platform. Empty names are skipped.
void check_outputs(const std::vector<std::string>& outputs, const ReplayArguments& arguments,
                   const TraceInfo& trace, std::span<const ReplayPlan> plans);
// The same, for any files that a command reads.
void check_outputs(const std::vector<std::string>& outputs, const std::vector<std::string>& inputs);

// To standard output. Throws std::system_error.
void print_output(std::string_view text);

} // namespace vtime
