// The totals are those that Score-P writes for each call.
#include "vtime_config.h"

#ifdef VTIME_HAVE_OTF2
#include "traces/import/otf2/collectives.hpp"

#include <gtest/gtest.h>

namespace vtime::otf2_import_test {

struct Arguments {
    ByteCount block = 0;
    std::vector<ByteCount> sent{};
    std::vector<ByteCount> received{};

    bool operator==(const Arguments&) const = default;
};

// Of the root, which is the second of three members.
Arguments from_totals(Operation operation, std::vector<otf2::SharedCollective::Totals> totals) {
    Arguments found;
    const CollectiveCall call =
        otf2::SharedCollective{operation, 1, true, std::move(totals)}.call_of(1, found.sent,
                                                                              found.received);
    found.block = call.count * call.element;
    return found;
}

TEST(ScorePCollectives, EqualBlocksAreFoundAlsoInPlace) {
    const Arguments expected{800};
    for (const Operation operation : {Operation::allreduce, Operation::allgather,
                                      Operation::alltoall, Operation::reduce_scatter_block}) {
        EXPECT_EQ(from_totals(operation, {{2400, 2400}, {2400, 2400}, {2400, 2400}}), expected);
        EXPECT_EQ(from_totals(operation, {{1600, 1600}, {1600, 1600}, {1600, 1600}}), expected);
    }
    EXPECT_EQ(from_totals(Operation::bcast, {{0, 800}, {2400, 800}, {0, 800}}), expected);
    EXPECT_EQ(from_totals(Operation::reduce, {{800, 0}, {0, 1600}, {800, 0}}), expected);
    EXPECT_EQ(from_totals(Operation::scan, {{2400, 800}, {1600, 1600}, {800, 2400}}), expected);
    EXPECT_EQ(from_totals(Operation::exscan, {{1600, 0}, {800, 800}, {0, 1600}}), expected);
}

TEST(ScorePCollectives, UnequalBlocksComeFromEachMembersTotal) {
    EXPECT_EQ(from_totals(Operation::gatherv, {{8, 0}, {16, 56}, {32, 0}}),
              (Arguments{16, {}, {8, 16, 32}}));
    EXPECT_EQ(from_totals(Operation::scatterv, {{0, 8}, {56, 16}, {0, 32}}),
              (Arguments{16, {8, 16, 32}}));
    EXPECT_EQ(from_totals(Operation::allgatherv, {{24, 56}, {48, 56}, {96, 56}}),
              (Arguments{16, {}, {8, 16, 32}}));
    EXPECT_EQ(from_totals(Operation::alltoallv, {{40, 20}, {40, 20}, {0, 40}}),
              (Arguments{0, {10, 10, 20}, {10, 10, 0}}));
}

} // namespace vtime::otf2_import_test
#endif
