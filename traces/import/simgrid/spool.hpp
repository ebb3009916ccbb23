// Each rank's lines, packed and apart from the other ranks'.
//
// A shared trace mixes its ranks in any order, and a replay wants them in another. So the text is
// parsed once into a nameless temporary file, where a rank's lines are a chain of blocks. Only its
// last block stays in memory, and no file of the trace stays open.
#pragma once

#include "support/file_descriptor.hpp"
#include "support/identifiers.hpp"
#include "support/prefetch.hpp"
#include "traces/import/simgrid/actions.hpp"

#include <span>

namespace vtime::simgrid {

class Spool {
    struct Chain {
        std::vector<std::uint8_t> last_block;
        std::size_t used = 0; // of last_block
        std::uint64_t blocks_in_file = 0;
        std::uint64_t first_offset = 0;
        std::uint64_t next_offset = 0; // set aside for last_block
        std::uint64_t last_line = 0;
    };

public:
    // Throws InputError if the temporary file cannot be written.
    void append(Rank rank, const ActionLine& line);

    // Reads a spool that no longer grows. Several threads may each have their own.
    class Cursor {
    public:
        Cursor(const Spool& spool, Rank rank);

        // False at the end.
        bool advance();
        void prefetch() const {
            prefetch_lines(next_, 2);
            prefetch_lines(line_.arguments.data(), 1);
        }
        [[nodiscard]] const ActionLine& line() const { return line_; }

    private:
        bool load_block();

        const Spool& spool_;
        Rank rank_;
        const std::uint8_t* next_ = nullptr;
        const std::uint8_t* end_ = nullptr;
        ActionLine line_;
        std::vector<std::uint8_t> block_;
        std::uint64_t blocks_loaded_ = 0;
        std::uint64_t offset_;
    };

private:
    void write_block(Chain& chain, std::span<std::uint8_t> payload);

    std::vector<Chain> chains_;
    FileDescriptor file_;
    std::uint64_t file_size_ = 0;
};

} // namespace vtime::simgrid
