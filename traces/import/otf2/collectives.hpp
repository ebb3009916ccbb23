// Works out a collective's arguments, of which OTF2 has only each member's total bytes.
#pragma once

#include "support/collective.hpp"

#include <vector>

namespace vtime::otf2 {

// One call, of all members.
struct SharedCollective {
    struct Totals {
        ByteCount sent = 0;
        ByteCount received = 0;
    };

    Operation operation{};
    std::uint32_t root = 0;
    // Score-P counts a block for each member that gets it. vtime writes the sizes of the buffers.
    bool counts_each_member = false;
    std::vector<Totals> members{};

    // The result's lists are in `sent` and `received`.
    CollectiveCall call_of(std::uint32_t place, std::vector<ByteCount>& sent,
                           std::vector<ByteCount>& received) const;

private:
    [[nodiscard]] ByteCount one_of_all(ByteCount total) const;
    [[nodiscard]] ByteCount block_of(std::size_t place) const;
};

} // namespace vtime::otf2
