// One recording, with its grid and what its ranks do there.
#pragma once

#include "traces/trace.hpp"
#include "traces/transform/extrapolation/gaps.hpp"
#include "traces/transform/extrapolation/grid.hpp"
#include "traces/transform/extrapolation/traffic.hpp"

namespace vtime::extrapolating {

// Sizes are compared between recordings for each of these.
struct TrafficKind {
    std::optional<Operation> operation; // none for messages to a neighbour
    AxisSet axes{};                     // of the offset, or of the subgrid

    auto operator<=>(const TrafficKind&) const = default;
};

struct KindTotals {
    std::map<ByteCount, std::uint64_t> sizes; // how often each occurs
    std::uint64_t calls = 0;
    std::uint64_t callers = 0; // ranks, or pairs of them
    std::string call;
    std::set<std::uint32_t> roots;
};

// Hashes of the messages that one end of a pair of ranks has sent or received. Both ends must
// agree.
struct Signature {
    std::uint64_t with_tags = 0; // in any order
    std::uint64_t without_tags = 0;
    std::uint64_t in_order = 0;
};

struct Channel {
    Signature sent;
    Signature received;
};

struct RecordedRank {
    Script script;
    std::map<Position, Channel> channels{}; // by the offset of the other end
    std::map<TrafficKind, Traffic> sent{};  // to its neighbours
    std::uint64_t order_of_calls = 0;       // a hash, of sends, receives and collectives
};

// A rank's communicators, as subgrids.
class Subgrids {
public:
    explicit Subgrids(const Grid& grid) : world_{grid.all_axes()} {}

    void define(ContextId context, AxisSet subgrid);
    [[nodiscard]] AxisSet of(ContextId context) const;

private:
    AxisSet world_;
    std::vector<std::pair<ContextId, AxisSet>> made_;
};

struct Recording {
    // Throws InputError, also for what cannot be extrapolated to any size.
    explicit Recording(std::unique_ptr<Trace> recorded);

    // A group that no collective uses may be any, and then stands for the world.
    [[nodiscard]] AxisSet subgrid_of(std::span<const MemberRun> group) const;

    std::unique_ptr<Trace> trace;
    JobTraffic traffic;
    std::vector<RecordedRank> ranks;
    Grid grid;
    bool has_dense_lists = false;
    std::map<Group, AxisSet> subgrids;
    std::map<TrafficKind, KindTotals> kinds;
    JobGaps gaps;
};

// The size that stands for a call: its vector, or a block of it.
ByteCount size_of(const CollectiveCall& call);

} // namespace vtime::extrapolating
