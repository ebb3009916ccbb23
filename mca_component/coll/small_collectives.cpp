#include "mca_component/coll/small_collectives.hpp"

#include "mca_component/coll/in_network.hpp"
#include "support/seeded.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace vtime {

// A user's own operation may do anything, and so must run where Open MPI would run it.
bool SmallCollectives::may_take(const LiveRank& live, const ompi_communicator_t* comm,
                                const Operands& operands) {
    const Buffer& result = operands.received;
    return live.delegates_collectives() && !OMPI_COMM_IS_INTER(comm) &&
           comm->c_local_group->grp_proc_count > 1 &&
           (operands.operation == nullptr ||
            ((switches_can_reduce(operands.operation) || operands.operation == MPI_PROD) &&
             ompi_datatype_is_predefined(result.type) && result.bytes() > 0 &&
             result.bytes() <= OperandSlot::most_bytes));
}

bool SmallCollectives::takes(const CollectiveCall& call) {
    constexpr std::size_t most_plans = 8;
    const auto known = std::ranges::find_if(plans_, [&call](const Plan& plan) {
        return std::tie(plan.call.operation, plan.call.count, plan.call.element,
                        plan.call.in_place) ==
               std::tie(call.operation, call.count, call.element, call.in_place);
    });
    if (known != plans_.end()) {
        std::rotate(known, known + 1, plans_.end());
    } else {
        plans_.erase(plans_.begin(), plans_.begin() + (plans_.size() == most_plans ? 1 : 0));
        plans_.push_back(plan_for(call));
    }
    return plans_.back().is_taken;
}

SmallCollectives::Plan SmallCollectives::plan_for(const CollectiveCall& call) const {
    const std::span<const Rank> members = hierarchy_.members();
    Plan plan{call};
    if (call.operation == Operation::allreduce) {
        const auto order = allreduce_order(call, static_cast<std::uint32_t>(members.size()));
        plan.is_taken = order.has_value();
        plan.order = order.value_or(std::vector<Combination>{});
    }
    plan.steps = hierarchy_.steps_of(call, static_cast<std::uint32_t>(ompi_comm_rank(comm_)));
    // As when Open MPI sends the messages: only a hierarchical collective's arithmetic is priced.
    if (!is_hierarchical(call, hierarchy_.layout())) {
        std::erase_if(plan.steps, [](const CollectiveStep& step) { return step.is_work(); });
    }
    plan.steps_by_rank = plan.steps;
    for (CollectiveStep& step : plan.steps_by_rank) {
        step.peer = static_cast<std::uint32_t>(members[step.peer]);
    }
    return plan;
}

void SmallCollectives::run(const Operands& operands) {
    const LiveRank::Entry live{LiveRank::Time::may_be_provisional};
    const Buffer& result = operands.received;
    const CollectiveKey key{
        scrambled(scrambled(index_of(context_of(comm_)) << 8U | result.bytes()) + ++calls_) | 2U};
    OperandSlot* const slot = live->slot().operands.take();
    if (slot == nullptr) {
        throw std::runtime_error{
            fmt::format("over {} threads of a rank are in barriers or small allreduces at once. "
                        "Set pml_vtime_run_ahead=false",
                        OperandSlots::most)};
    }
    OperandSlot& own = *slot;
    if (result.count > 0) {
        (operands.sent.address == MPI_IN_PLACE ? result : operands.sent)
            .pack_into(own.bytes.data());
    }
    own.waits_in.store(key);
    if (is_last_to_enter(live->segment(), key)) {
        combine(operands);
    }
    const std::function<bool()> has_result = [&own] {
        return own.waits_in.load(std::memory_order_acquire) == CollectiveKey::none;
    };
    take_steps(*live, has_result);
    if (!has_result()) {
        throw std::runtime_error{
            fmt::format("{} on rank {} has met a call with another size, or another collective",
                        live->slot().call.data(), index_of(live->slot().rank))};
    }
    if (result.count > 0) {
        result.unpack_from({own.bytes.data(), result.bytes()});
    }
    live->slot().operands.give_back(own);
}

// Two may find that all have entered, and then only one of them gets the first member's slot.
bool SmallCollectives::is_last_to_enter(const Segment& segment, CollectiveKey key) {
    const std::span<const Rank> members = hierarchy_.members();
    slots_.resize(members.size());
    const auto has_entered = [&](const Rank& member) {
        OperandSlot*& slot = slots_[static_cast<std::size_t>(&member - members.data())];
        slot = segment.slot(member).operands.find(key);
        return slot != nullptr;
    };
    // Each starts at another place, so that few look far.
    const auto own = members.begin() + ompi_comm_rank(comm_);
    return std::all_of(own + 1, members.end(), has_entered) &&
           std::all_of(members.begin(), own + 1, has_entered) &&
           slots_.front()->waits_in.compare_exchange_strong(key, CollectiveKey::being_combined);
}

void SmallCollectives::combine(const Operands& operands) const {
    const Buffer& like = operands.received;
    std::array<std::byte, OperandSlot::most_bytes> result{};
    if (like.count > 0) {
        const auto extent = static_cast<std::size_t>(like.type->super.ub - like.type->super.lb);
        std::vector<std::byte> room(slots_.size() * like.count * extent);
        std::vector<Buffer> vectors;
        vectors.reserve(2 * slots_.size());
        for (const OperandSlot* const slot : slots_) {
            vectors.push_back({&room[vectors.size() * like.count * extent], like.count, like.type});
            vectors.back().unpack_from({slot->bytes.data(), like.bytes()});
        }
        for (const auto [in, in_out] : plans_.back().order) {
            PMPI_Reduce_local(vectors[in].address, vectors[in_out].address,
                              static_cast<int>(like.count), like.type, operands.operation);
            vectors.push_back(vectors[in_out]);
        }
        vectors.back().pack_into(result.data());
    }
    for (OperandSlot* const slot : slots_) {
        std::copy_n(result.begin(), like.bytes(), slot->bytes.begin());
        slot->waits_in.store(CollectiveKey::none, std::memory_order_release);
    }
}

// The messages are the same either way, so members need not agree on who delegates.
void SmallCollectives::take_steps(LiveRank& live, const std::function<bool()>& has_result) const {
    const Plan& plan = plans_.back();
    if (!live.try_to_delegate(context_of(comm_), plan.steps_by_rank, has_result)) {
        const LiveRank::Entry with_true_time;
        hierarchy_.take_steps(live, plan.steps, StepData{});
    }
}

} // namespace vtime
