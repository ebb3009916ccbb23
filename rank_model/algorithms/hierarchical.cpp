// Collectives in two levels, as node-aware libraries do them: within each node, and among one
// leader from each node. Every phase is a flat collective, or works in shared memory.
#include "rank_model/algorithms/catalogue.hpp"

// NOLINTBEGIN(misc-no-recursion): a phase is flat, so it has no phases of its own
namespace vtime {
namespace algorithms {
namespace {

// The root leads its own node. Any other node is led by its first member.
class Phases {
public:
    Phases(Member& self, const NodeLayout& layout, const CollectiveCall& call)
        : self_{self}, layout_{layout}, call_{call}, own_{layout.spot_of(self.place)},
          root_{layout.spot_of(call.root)}, uses_shared_memory_{layout.uses_shared_memory(
                                                own_.node, call.operation)} {}

    void within_node(Operation operation, ByteCount bytes) {
        const std::span members = layout_.members_on(own_.node);
        const CollectiveCall call = part(operation, leader_of(own_.node), bytes);
        if (uses_shared_memory_) {
            return pass_flags(members, call);
        }
        self_.run_among(
            own_.index, static_cast<Place>(members.size()),
            [members](Place index) { return members[index]; }, call);
    }

    // Once in a collective, for all its phases within the node.
    void work_in_shared_memory(ByteCount result) {
        if (uses_shared_memory_) {
            self_.add({.kind = CollectiveStep::Kind::share,
                       .bytes = result,
                       .operation = call_.operation});
        }
    }

    void among_leaders(Operation operation, ByteCount bytes) {
        if (is_leader()) {
            among_leaders(part(operation, root_.node, bytes));
        }
    }

    // Each leader stands for the blocks of its node's members. Uneven nodes need the `listed` form.
    void blocks_among_leaders(Operation equal, Operation listed) {
        if (layout_.is_even() || !is_leader()) {
            return among_leaders(equal, blocks_on(own_.node));
        }
        std::vector<ByteCount> sizes(layout_.nodes());
        for (Place node = 0; node < sizes.size(); ++node) {
            sizes[node] = blocks_on(node);
        }
        CollectiveCall call = part(listed, root_.node, sizes[own_.node]);
        call.sent = call.received = sizes;
        among_leaders(call);
    }

private:
    // They keep the sizes of messages, since in a live run they carry the data.
    void pass_flags(std::span<const Place> members, const CollectiveCall& call) {
        static const AlgorithmChoice trees{
            "barrier=bruck,bcast=binomial,gather=binomial,reduce=binomial"};
        std::vector<CollectiveStep> steps;
        trees.expand(call, own_.index, static_cast<Place>(members.size()), steps);
        for (CollectiveStep step : steps) {
            if (!step.is_work()) {
                step.peer = members[step.peer];
                step.is_flag = true;
                self_.add(step);
            }
        }
    }

    [[nodiscard]] Place leader_of(Place node) const { return node == root_.node ? root_.index : 0; }
    [[nodiscard]] bool is_leader() const { return own_.index == leader_of(own_.node); }
    [[nodiscard]] ByteCount blocks_on(Place node) const {
        return layout_.members_on(node).size() * bytes_of(call_);
    }

    // Only in a reduction must the members agree on the size of an element.
    [[nodiscard]] CollectiveCall part(Operation operation, Place root, ByteCount bytes) const {
        const ByteCount element = is_reduction(operation) ? call_.element : 1;
        return {.operation = operation, .root = root, .element = element, .count = bytes / element};
    }

    void among_leaders(const CollectiveCall& call) {
        self_.run_among(
            own_.node, layout_.nodes(),
            [this](Place node) { return layout_.members_on(node)[leader_of(node)]; }, call);
    }

    Member& self_;
    const NodeLayout& layout_;
    const CollectiveCall& call_;
    NodeLayout::Spot own_;
    NodeLayout::Spot root_;
    bool uses_shared_memory_;
};

} // namespace

void run_by_nodes(Member& self, const NodeLayout& layout, const CollectiveCall& call) {
    using enum Operation;
    Phases phases{self, layout, call};
    const ByteCount bytes = bytes_of(call);
    switch (call.operation) {
    case allgather:
        phases.within_node(gather, bytes);
        phases.blocks_among_leaders(allgather, allgatherv);
        phases.within_node(bcast, bytes * self.members);
        return phases.work_in_shared_memory(bytes * self.members);
    case allreduce:
        phases.within_node(reduce, bytes);
        phases.work_in_shared_memory(bytes);
        phases.among_leaders(allreduce, bytes);
        return phases.within_node(bcast, bytes);
    case bcast:
        phases.among_leaders(bcast, bytes);
        phases.within_node(bcast, bytes);
        return phases.work_in_shared_memory(bytes);
    case gather:
        phases.within_node(gather, bytes);
        return phases.blocks_among_leaders(gather, gatherv);
    case reduce:
        phases.within_node(reduce, bytes);
        phases.work_in_shared_memory(bytes);
        return phases.among_leaders(reduce, bytes);
    case scatter:
        phases.blocks_among_leaders(scatter, scatterv);
        return phases.within_node(scatter, bytes);
    default:
        phases.within_node(barrier, 0);
        phases.work_in_shared_memory(0);
        phases.among_leaders(barrier, 0);
        return phases.within_node(barrier, 0);
    }
}

} // namespace algorithms

bool is_hierarchical(const CollectiveCall& call, const NodeLayout& layout) {
    const Operation operation = call.operation;
    return !layout.is_flat() && has_hierarchical_form(operation) &&
           (layout.nodes() > 1 || layout.uses_shared_memory(0, operation)) &&
           (operation == Operation::barrier || algorithms::bytes_of(call) > 0) &&
           (call.commutative || !is_reduction(operation));
}

} // namespace vtime
// NOLINTEND(misc-no-recursion)
