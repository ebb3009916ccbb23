// The export to SimGrid's time-independent format.
#pragma once

#include "replay/replay.hpp"

namespace vtime {

// `output` is the index that `smpirun -replay` takes. The ranks' files go into the folder
// OUTPUT_files. Returns notes on what the format could not carry. Throws InputError, or
// std::system_error if it cannot write.
//
// smpirun reads the index's entries as seen from the folder that it runs in. They start with
// `home`, the folder where the index will lie in the end; without it, smpirun must run there.
std::vector<std::string> export_simgrid(const Trace& trace, const ReplayPlan& plan,
                                        const std::filesystem::path& output,
                                        const std::function<void(double)>& progress,
                                        const std::filesystem::path& home = {});

} // namespace vtime
