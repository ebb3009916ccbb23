// How "vtime run" learns that the plugin has run. mpirun's exit status cannot say: a program that
// never loads the plugin ends just as well, and prints host times.
//
// Rank 0 tells a socket of the command's, which has no file. From another host it cannot, so the
// command also watches standard error for a line that ends every run.
#pragma once

#include "support/file_descriptor.hpp"

#include <string>

namespace vtime {

enum class RunStage : char { none, started, finished };

// By rank 0. Does nothing without "vtime run".
void send_receipt(RunStage stage);

class ReceiptListener {
public:
    // Names itself in the environment, for the programs started later. Throws std::system_error.
    ReceiptListener();

    // All that mpirun writes to standard error, in any pieces.
    void scan(std::string_view errors);

    RunStage stage_reached();

private:
    FileDescriptor socket_;
    std::string tail_; // of what was scanned
    RunStage stage_ = RunStage::none;
};

} // namespace vtime
