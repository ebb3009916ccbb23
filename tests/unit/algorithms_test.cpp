#include "rank_model/algorithms/packed_steps.hpp"
#include "rank_model/algorithms/reduction_order.hpp"
#include "support/seeded.hpp"
#include "support/text_file.hpp"
#include "tests/unit/collective_run.hpp"
#include "tests/unit/refusals.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

namespace vtime::test::algorithms {
namespace {

using enum Operation;

// As ompi_info lists them, but for two_proc.
const std::map<Operation, std::string_view> names{
    {allgather, "auto linear bruck recursive_doubling ring neighbor"},
    {allgatherv, "auto default bruck ring neighbor"},
    {allreduce,
     "auto basic_linear nonoverlapping recursive_doubling ring segmented_ring rabenseifner"},
    {alltoall, "auto linear pairwise modified_bruck linear_sync"},
    {alltoallv, "auto basic_linear pairwise"},
    {alltoallw, "auto"},
    {barrier, "auto linear double_ring recursive_doubling bruck tree"},
    {bcast, "auto basic_linear chain pipeline split_binary_tree binary_tree binomial knomial "
            "scatter_allgather scatter_allgather_ring"},
    {exscan, "auto linear recursive_doubling"},
    {gather, "auto basic_linear binomial linear_sync"},
    {gatherv, "auto"},
    {reduce, "auto linear chain pipeline binary binomial in-order_binary rabenseifner"},
    {reduce_scatter, "auto non-overlapping recursive_halving ring butterfly"},
    {reduce_scatter_block, "auto basic_linear recursive_doubling recursive_halving butterfly"},
    {scan, "auto linear recursive_doubling"},
    {scatter, "auto basic_linear binomial linear_nb"},
    {scatterv, "auto"}};

// One call on all members, with random arguments.
class RandomCall {
public:
    RandomCall(Operation operation, std::uint32_t members, std::uint64_t seed)
        : state_{seed}, call_{.operation = operation}, sent_(members), received_(members) {
        call_.root = static_cast<std::uint32_t>(below(members));
        call_.element = 1 + below(8);
        call_.count = 1 + below(std::uint64_t{1} << below(20));
        call_.commutative = below(4) > 0;
        call_.in_place = below(4) == 0;
        const auto size = [&] {
            return below(4) == 0 ? 0 : below(call_.count + 1) * call_.element;
        };
        for (std::uint32_t from = 0; from < members; ++from) {
            blocks_.push_back(size());
            for (std::uint32_t to = 0; to < members && is_each_to_each(); ++to) {
                sent_[from].push_back(call_.in_place && to < from ? sent_[to][from] : size());
                received_[to].push_back(sent_[from].back());
            }
        }
    }

    CollectiveCall operator()(std::uint32_t place) const {
        CollectiveCall call = call_;
        call.sent = is_each_to_each() ? sent_[place] : blocks_;
        call.received = is_each_to_each() ? received_[place] : blocks_;
        if (call.operation == gatherv || call.operation == scatterv) {
            call.count = blocks_[place] / call.element;
        }
        return call;
    }

    // Whether the result at `to` depends on `from`.
    [[nodiscard]] bool must_reach(std::uint32_t from, std::uint32_t to) const {
        switch (call_.operation) {
        case bcast:
        case scatter:
            return from == call_.root;
        case scatterv:
            return from == call_.root && blocks_[to] > 0;
        case gather:
        case reduce:
            return to == call_.root;
        case gatherv:
            return to == call_.root && blocks_[from] > 0;
        case scan:
        case exscan:
            return from < to;
        case allgatherv:
            return blocks_[from] > 0;
        case reduce_scatter:
            return blocks_[to] > 0;
        default:
            return !is_each_to_each() || sent_[from][to] > 0;
        }
    }

private:
    [[nodiscard]] bool is_each_to_each() const {
        return call_.operation == alltoallv || call_.operation == alltoallw;
    }
    std::uint64_t below(std::uint64_t limit) { return (state_ = scrambled(state_)) % limit; }

    std::uint64_t state_;
    CollectiveCall call_;
    std::vector<ByteCount> blocks_;
    std::vector<std::vector<ByteCount>> sent_;
    std::vector<std::vector<ByteCount>> received_;
};

AlgorithmChoice choice_of(Operation operation, std::string_view name) {
    return AlgorithmChoice{std::string{name_of(operation)} + "=" + std::string{name}};
}

void expect_sound(Operation operation, std::string_view name, std::uint32_t members,
                  std::uint64_t seed, const NodeLayout& layout = {}) {
    SCOPED_TRACE(testing::Message()
                 << name_of(operation) << "=" << name << " on " << members << ", seed " << seed);
    const RandomCall call{operation, members, seed};
    const CollectiveRun run{choice_of(operation, name), members, call, layout};
    for (std::uint32_t to = 0; to < members; ++to) {
        for (std::uint32_t from = 0; from < members; ++from) {
            ASSERT_TRUE(run.heard_by(to)[from] || !call.must_reach(from, to))
                << from << " to " << to;
        }
    }
}

TEST(Algorithms, MessagesMatchWithoutDeadlockAndReachAllWhoNeedThem) {
    std::uint64_t seed = 0;
    for (const auto& [operation, list] : names) {
        for (const std::string_view name : pieces_of(list, " ")) {
            for (const std::uint32_t members :
                 {1, 2, 2, 3, 3, 4, 5, 6, 7, 8, 11, 12, 13, 16, 21, 38}) {
                expect_sound(operation, name, members, ++seed);
            }
        }
    }
    for (const Operation operation : {allgather, allgatherv, alltoall, barrier}) {
        expect_sound(operation, "two_proc", 2, ++seed);
    }
}

const MpiSpec by_nodes = [] {
    MpiSpec mpi;
    mpi.collectives = Collectives::hierarchical;
    return mpi;
}();

// Where nodes hold three or four members.
MpiSpec with_shared_memory() {
    MpiSpec mpi = by_nodes;
    mpi.shared.ranks = 4;
    for (auto* const times :
         {&mpi.shared.allgather, &mpi.shared.allreduce, &mpi.shared.bcast, &mpi.shared.reduce}) {
        times->insert_or_assign(8, Duration{1});
    }
    return mpi;
}

TEST(Algorithms, SoDoHierarchicalOnesOnAnyPlacement) {
    std::uint64_t seed = 0;
    for (const Operation operation :
         {allgather, allreduce, barrier, bcast, gather, reduce, reduce_scatter_block, scatter}) {
        for (std::uint32_t members = 3; members < 40; ++members) {
            std::vector<NodeId> nodes(members);
            const std::uint64_t count = 2 + scrambled(++seed) % 6;
            for (std::uint32_t place = 0; place < members; ++place) {
                nodes[place] =
                    id_at<NodeId>((members % 3 == 0 ? place : scrambled(++seed)) % count);
            }
            expect_sound(operation, "auto", members, ++seed, NodeLayout{nodes, by_nodes});
            expect_sound(operation, "auto", members, ++seed,
                         NodeLayout{nodes, with_shared_memory()});
        }
    }
}

// Member m is on the node that the m-th letter names.
NodeLayout layout_of(std::string_view letters, const MpiSpec& mpi = by_nodes) {
    std::vector<NodeId> nodes;
    for (const char letter : letters) {
        nodes.push_back(id_at<NodeId>(letter));
    }
    return NodeLayout{nodes, mpi};
}

ByteCount bytes_between_nodes(std::string_view letters, const CollectiveCall& call,
                              std::string_view choice = "") {
    const auto members = static_cast<std::uint32_t>(letters.size());
    ByteCount bytes = 0;
    std::vector<CollectiveStep> steps;
    for (std::uint32_t place = 0; place < members; ++place) {
        AlgorithmChoice{choice}.expand(call, place, members, steps, layout_of(letters));
        for (const CollectiveStep& step : steps) {
            bytes += step.sends() && letters[step.peer] != letters[place] ? step.bytes : 0;
        }
    }
    return bytes;
}

TEST(Algorithms, HierarchicalOnesSendEachByteToANodeOnce) {
    constexpr std::string_view nodes = "abcabcaaba"; // 5, 3 and 2 members
    EXPECT_EQ(bytes_between_nodes(nodes, {bcast, 4, 8, 100}), 2 * 800);
    EXPECT_EQ(bytes_between_nodes(nodes, {reduce, 4, 8, 100}), 2 * 800);
    EXPECT_EQ(bytes_between_nodes(nodes, {gather, 4, 8, 100}), (5 + 2) * 800);
    EXPECT_EQ(bytes_between_nodes(nodes, {scatter, 5, 8, 100}), (5 + 3) * 800);
    EXPECT_EQ(bytes_between_nodes(nodes, {allgather, 0, 8, 100}), 2 * 10 * 800);
    EXPECT_EQ(bytes_between_nodes("abababab", {allreduce, 0, 8, 100}), 2 * 800);
}

TEST(Algorithms, StayFlatWithoutTwoLevelsOrIfTheOrderMattersOrOneIsNamed) {
    const CollectiveCall sum{allreduce, 0, 8, 100};
    EXPECT_TRUE(is_hierarchical(sum, layout_of("aab")));
    EXPECT_FALSE(is_hierarchical(sum, layout_of("aaa")));
    EXPECT_FALSE(is_hierarchical(sum, layout_of("abc")));
    EXPECT_FALSE(
        is_hierarchical({.operation = reduce, .count = 1, .commutative = false}, layout_of("aab")));
    // In the first round of three, all 8 send to the other node.
    EXPECT_EQ(bytes_between_nodes("abababab", sum, "allreduce=recursive_doubling"), 8 * 800);
}

TEST(Algorithms, UseSharedMemoryOnlyWithAboutAsManyRanksAsWereMeasured) {
    const MpiSpec mpi = with_shared_memory();
    const CollectiveCall sum{allreduce, 0, 8, 100};
    EXPECT_FALSE(is_hierarchical(sum, layout_of("aa", mpi)));
    EXPECT_TRUE(is_hierarchical(sum, layout_of("aaa", mpi)));
    EXPECT_TRUE(is_hierarchical(sum, layout_of("aaaa", mpi)));
    EXPECT_FALSE(is_hierarchical(sum, layout_of("aaaaa", mpi)));
    EXPECT_FALSE(is_hierarchical({gather, 0, 8, 100}, layout_of("aaaa", mpi)));
}

ByteCount combined(std::string_view name, std::uint32_t members, const CollectiveCall& call) {
    const std::vector<ByteCount> blocks(members, call.count * call.element);
    CollectiveCall listed = call;
    listed.received = blocks;
    return CollectiveRun{choice_of(call.operation, name), members, [&](auto) { return listed; }}
        .combined;
}

TEST(Algorithms, CombineWhatTheyMust) {
    // To make one vector of p takes p - 1 additions. Only recursive doubling repeats any.
    for (const Operation operation : {allreduce, reduce, reduce_scatter, reduce_scatter_block}) {
        for (const std::string_view name : pieces_of(names.at(operation), " ")) {
            for (const std::uint32_t members : {2, 3, 8, 13}) {
                const ByteCount whole = operation == allreduce || operation == reduce ? 1 : members;
                if (name != "auto" && name != "recursive_doubling") {
                    EXPECT_EQ(combined(name, members, {operation, 1, 8, 100}),
                              (members - 1) * whole * 800)
                        << name_of(operation) << "=" << name << " on " << members;
                }
            }
        }
    }
    // A cube of 8 in 3 rounds, and 3 more that report.
    EXPECT_EQ(combined("recursive_doubling", 11, {allreduce, 0, 8, 1}), (8 * 3 + 3) * 8);
    // The blocks outside a member's group: 3, and then 2.
    EXPECT_EQ(combined("recursive_doubling", 4, {reduce_scatter_block, 0, 8, 1}), 4 * (3 + 2) * 8);
    EXPECT_EQ(combined("linear", 5, {scan, 0, 8, 1}), 4 * 8);
    EXPECT_EQ(combined("linear", 5, {exscan, 0, 8, 1}), 3 * 8);
    // 8 exchanges, of which 4 come from below. An exscan only copies the first that each gets.
    EXPECT_EQ(combined("recursive_doubling", 4, {scan, 0, 8, 1}), (8 + 4) * 8);
    EXPECT_EQ(combined("recursive_doubling", 4, {exscan, 0, 8, 1}), (8 + 1) * 8);
    EXPECT_EQ(combined("scatter_allgather", 8, {bcast, 0, 8, 100}), 0);
}

// With `in` on the left, as MPI_Reduce_local has it.
std::string sum_of(std::uint32_t members, const CollectiveCall& call) {
    std::vector<std::string> vectors;
    for (std::uint32_t place = 0; place < members; ++place) {
        vectors.push_back(std::to_string(place));
    }
    for (const Combination& pair : reduction_order(call, members)) {
        const std::string in = std::exchange(vectors.at(pair.in), "");
        const std::string in_out = std::exchange(vectors.at(pair.in_out), "");
        EXPECT_FALSE(in.empty() || in_out.empty());
        vectors.push_back(fmt::format("({}+{})", in, in_out));
    }
    EXPECT_EQ(vectors.size(), 2 * members - 1);
    return vectors.back();
}

TEST(ReductionOrder, IsThatOfTheFlatAlgorithm) {
    EXPECT_EQ(sum_of(3, {reduce, 1, 8, 100}), "(0+(1+2))");      // linear
    EXPECT_EQ(sum_of(3, {reduce, 1, 8, 2}), "(1+(2+0))");        // pipeline
    EXPECT_EQ(sum_of(4, {reduce, 0, 8, 8192}), "((2+3)+(0+1))"); // binomial
    EXPECT_EQ(sum_of(3, {reduce, 1, 2, 2}), "((1+0)+2)");        // Rabenseifner's
    // In order, where the last member hands the result to the root.
    EXPECT_EQ(sum_of(300, {reduce, 7, 8, 1024}), sum_of(300, {reduce, 299, 8, 1024}));
}

using Traffic = std::pair<std::uint64_t, ByteCount>;

Traffic traffic(std::string_view name, std::uint32_t members, const CollectiveCall& call) {
    const CollectiveRun run{choice_of(call.operation, name), members, [&](auto) { return call; }};
    return {run.messages, run.bytes};
}

TEST(Algorithms, ATreeHasOneMessageForEachButItsRoot) {
    for (const char* name : {"chain", "pipeline", "binary_tree", "binomial", "knomial"}) {
        EXPECT_EQ(traffic(name, 1000, {bcast, 77, 8, 5}), Traffic(999, 999 * 40)) << name;
    }
    EXPECT_EQ(traffic("in-order_binary", 1000, {reduce, 999, 8, 5}), Traffic(999, 999 * 40));
    // The last member hands the result to the root.
    EXPECT_EQ(traffic("in-order_binary", 1000, {reduce, 77, 8, 5}), Traffic(1000, 1000 * 40));
    // A block takes one hop for each bit of its position, and half of all bits are set.
    EXPECT_EQ(traffic("binomial", 64, {gather, 9, 1, 10}), Traffic(63, 64 * 6 / 2 * 10));
}

TEST(Algorithms, TrafficIsAsDerived) {
    // Twice round the ring; or twice log2(p) rounds. Both move 2 (p - 1) vectors.
    EXPECT_EQ(traffic("ring", 7, {allreduce, 0, 8, 100}), Traffic(2 * 7 * 6, 2 * 6 * 800));
    EXPECT_EQ(traffic("rabenseifner", 16, {allreduce, 0, 8, 160}),
              Traffic(2 * 16 * 4, 2 * 15 * 1280));
    // A cube of 8, and 3 more that report and are told.
    EXPECT_EQ(traffic("recursive_doubling", 11, {allreduce, 0, 8, 1}), Traffic(24 + 6, 30 * 8));
    // Each gets every other block once.
    EXPECT_EQ(traffic("bruck", 11, {allgather, 0, 1, 10}), Traffic(11 * 4, 11 * 10 * 10));
    EXPECT_EQ(traffic("neighbor", 10, {allgather, 0, 1, 10}), Traffic(10 * 5, 10 * 9 * 10));
    // The distances 1 to 5 have 7 bits between them.
    EXPECT_EQ(traffic("modified_bruck", 6, {alltoall, 0, 1, 10}), Traffic(6 * 3, 6 * 7 * 10));
    EXPECT_EQ(traffic("recursive_halving", 8, {reduce_scatter_block, 0, 1, 10}),
              Traffic(8 * 3, 8 * 7 * 10));
    EXPECT_EQ(traffic("double_ring", 5, {barrier}), Traffic(10, 0));
}

TEST(Algorithms, FallBackAsOpenMpisDo) {
    // Too few elements to share out: recursive doubling, and then two linear ones.
    EXPECT_EQ(traffic("ring", 8, {allreduce, 0, 8, 7}), Traffic(8 * 3, 24 * 56));
    EXPECT_EQ(traffic("rabenseifner", 8, {allreduce, 0, 8, 7}), Traffic(2 * 7, 14 * 56));
    EXPECT_EQ(traffic("scatter_allgather", 8, {bcast, 0, 8, 7}), Traffic(7, 7 * 56));
    EXPECT_EQ(traffic("rabenseifner", 8, {.operation = reduce, .count = 80, .commutative = false}),
              Traffic(7, 7 * 80));
    // More elements than an int counts: a reduction for each block, and 3 to pass them on.
    constexpr std::uint64_t block = 1 << 30;
    EXPECT_EQ(traffic("recursive_doubling", 4, {reduce_scatter_block, 0, 1, block}),
              Traffic(4 * 3 + 3, 15 * block));
    EXPECT_EQ(traffic("auto", 8, {allreduce, 0, 8, 0}), Traffic(0, 0));
}

TEST(Algorithms, ACompositeUsesWhatIsChosenForItsParts) {
    std::vector<CollectiveStep> steps;
    AlgorithmChoice{"allreduce=nonoverlapping,reduce=linear,bcast=pipeline"}.expand(
        {allreduce, 0, 8, 1}, 0, 10, steps);
    // Nine receives, each with its arithmetic; one send, and its wait.
    EXPECT_EQ(steps.size(), 2 * 9 + 2);
}

TEST(Algorithms, SmallCallsOnManyMembersTakeFewSteps) {
    std::vector<CollectiveStep> steps;
    for (const Operation operation : {allgather, allreduce, alltoall, barrier, bcast, gather,
                                      reduce, reduce_scatter_block, scatter}) {
        for (const std::uint32_t place : {0, 1, 65'536, 99'999}) {
            AlgorithmChoice{}.expand({operation, 0, 4, 4}, place, 100'000, steps);
            // At most an exchange and its arithmetic, 4 steps, in each of 17 rounds and a last one.
            EXPECT_LE(steps.size(), 4 * 18) << name_of(operation);
            EXPECT_FALSE(steps.empty());
        }
    }
}

TEST(AlgorithmChoice, ANamedCollectiveGoesBeforeAll) {
    EXPECT_FALSE(AlgorithmChoice{""}.is_chosen(bcast));
    EXPECT_FALSE(AlgorithmChoice{"bcast=auto"}.is_chosen(reduce));
    const AlgorithmChoice choice{" barrier = linear, all=auto"};
    EXPECT_TRUE(choice.is_chosen(scatterv));
    EXPECT_FALSE(choice.is_chosen(neighbor_alltoall));
    EXPECT_EQ(CollectiveRun(choice, 16, [](auto) { return CollectiveCall{barrier}; }).messages, 30);
}

TEST(AlgorithmChoice, MistakesAreRefused) {
    for (const auto& mistake : std::map<std::string, std::string>{
             {"scan=ring", R"("ring" for scan; it can be auto, linear, recursive_doubling)"},
             {"all=ring", "it can be auto"},
             {"broadcast=auto", "barrier, bcast, exscan"},
             {"neighbor_alltoall=auto", "no algorithm can be chosen"},
             {"ring", "COLLECTIVE=ALGORITHM"},
             {"bcast=chain,bcast=auto", "twice"}}) {
        EXPECT_TRUE(refused_with(mistake.second, [&] { AlgorithmChoice{mistake.first}; }));
    }
}

TEST(AlgorithmChoice, ImpossibleCallsAreRefused) {
    const auto refused = [](const CollectiveCall& call, const std::string& text) {
        std::vector<CollectiveStep> steps;
        return refused_with(text,
                            [&] { AlgorithmChoice{"barrier=two_proc"}.expand(call, 0, 3, steps); });
    };
    EXPECT_TRUE(refused({barrier}, "barrier has 3 members, and the algorithm two_proc"));
    EXPECT_TRUE(refused({bcast, 3, 1, 1}, "member 3 of a communicator of 3"));
    EXPECT_TRUE(refused({gatherv}, "0 sizes for 3 members"));
    EXPECT_TRUE(refused({allgather, 0, 8, std::uint64_t{1} << 61}, "too large"));
    EXPECT_TRUE(refused({neighbor_allgather}, "has no algorithm"));
}

TEST(PackedSteps, GiveBackEveryField) {
    std::vector<CollectiveStep> steps;
    for (std::uint64_t seed = 0; seed < 2000; ++seed) {
        // Of any length, and often zero.
        const auto number = [seed](std::uint64_t field, unsigned bits) {
            const std::uint64_t random = scrambled(scrambled(seed) + field);
            return random % 4 == 0 ? 0 : random >> (64 - bits + scrambled(random) % bits);
        };
        steps.push_back(
            {static_cast<CollectiveStep::Kind>(seed % 8), static_cast<std::uint32_t>(number(0, 32)),
             static_cast<std::uint32_t>(number(1, 32)), number(2, 64), number(3, 1) != 0,
             number(4, 1) != 0, static_cast<Operation>(number(5, 4))});
    }
    PackedSteps packed{steps};
    for (const CollectiveStep& step : steps) {
        ASSERT_FALSE(packed.empty());
        EXPECT_EQ(packed.take(), step);
    }
    EXPECT_TRUE(packed.empty());
}

} // namespace
} // namespace vtime::test::algorithms
