// A player's collectives: with their recorded messages, with an algorithm's, or in the network.
#include "replay/player.hpp"

namespace vtime::replaying {
namespace {

bool is_message(const Event& event) {
    return std::holds_alternative<event::Send>(event) ||
           std::holds_alternative<event::Receive>(event) ||
           std::holds_alternative<event::Probe>(event) ||
           std::holds_alternative<event::Wait>(event) ||
           std::holds_alternative<event::Polls>(event) ||
           std::holds_alternative<event::Free>(event);
}

// Shows an observer each step as the event that a recording would have.
class ShownSteps final : public StepListener {
public:
    // The steps' requests take the slots from `first_slot` on.
    ShownSteps(ReplayedRank& rank, ContextId context, std::size_t first_slot)
        : rank_{rank}, context_{context}, first_slot_{first_slot} {}

    void before(const CollectiveStep& step, RequestId /*request*/) override {
        if (!step.is_work()) {
            event_ = event_of(step);
            rank_.job().observer->begin(rank_.rank(), rank_.timeline().now(), event_);
        }
    }

    void after(const CollectiveStep& step) override {
        rank_.end_waits();
        if (!step.is_work()) {
            rank_.job().observer->end(rank_.rank(), rank_.timeline().now(), event_);
        }
        if (step.starts()) {
            started_.push_back(slot_);
        } else if (step.kind == Kind::wait) {
            started_.erase(std::find(started_.rbegin(), started_.rend(), slot_).base() - 1);
        } else if (step.kind == Kind::wait_all) {
            started_.clear();
        }
    }

private:
    using Kind = CollectiveStep::Kind;

    Event event_of(const CollectiveStep& step) {
        using Mode = event::Send::Mode;
        slot_ = id_at<Slot>(first_slot_ + step.request);
        const Rank peer = rank_.context(context_).membership.members->at(step.peer);
        const auto style = step.starts() ? event::Style::nonblocking : event::Style::blocking;
        if (step.sends()) {
            const Mode mode = step.synchronous ? Mode::synchronous : Mode::standard;
            return event::Send{style, slot_, peer, context_, tag_of(step), step.bytes, mode};
        }
        if (step.receives()) {
            return event::Receive{style, slot_, {context_, peer, tag_of(step)}, step.bytes};
        }
        return event::Wait{.slots = step.kind == Kind::wait ? std::span<const Slot>{&slot_, 1}
                                                            : started_};
    }

    ReplayedRank& rank_;
    ContextId context_;
    std::size_t first_slot_;
    Slot slot_{};
    std::vector<Slot> started_;
    Event event_;
};

// For an observer that does not follow calls.
class EndedSteps final : public StepListener {
public:
    explicit EndedSteps(ReplayedRank& rank) : rank_{rank} {}

    void before(const CollectiveStep& /*step*/, RequestId /*request*/) override {}
    void after(const CollectiveStep& /*step*/) override { rank_.end_waits(); }

private:
    ReplayedRank& rank_;
};

std::unique_ptr<StepListener> listener_for(ReplayedRank& rank, ContextId context,
                                           std::size_t first_slot) {
    if (rank.job().shows_calls) {
        return std::make_unique<ShownSteps>(rank, context, first_slot);
    }
    return rank.job().observer != nullptr ? std::make_unique<EndedSteps>(rank) : nullptr;
}

} // namespace

Task Player::perform(const event::Collective& collective) {
    if (open_collectives_++ == 0) {
        rank_.set_in_collective(true);
        outermost_ = collective.call.operation;
        mpi_time_before_collective_ = rank_.timeline().usage().mpi_outside_collectives();
        rank_.timeline().count_collective_call();
        if (collective.blocks && rank_.mpi().cache_limit) {
            const Membership& members = rank_.context(collective.context).membership;
            rank_.timeline().set_working_set(
                working_set_of(collective.call, members.place, members.members->size()));
        }
    }
    if (collective.blocks && !rank_.mpi().pack_overhead.is_free()) {
        const Duration packing =
            packing_time(rank_.mpi(), rank_.job().plan.algorithms, collective.call,
                         rank_.context(collective.context).membership.members->size());
        if (packing > Duration{}) {
            rank_.background().enter();
            model().pay_for_work(packing);
        }
    }
    return {};
}

Task Player::perform(const event::EndCollective& /*end*/) {
    if (open_collectives_ == 0) {
        rank_.refuse("ends a collective that it has not begun");
    }
    if (--open_collectives_ == 0) {
        rank_.set_in_collective(false);
        rank_.timeline().set_working_set(0);
        rank_.timeline().count_collective_time(rank_.timeline().usage().mpi_outside_collectives() -
                                               mpi_time_before_collective_);
    }
    rank_.background().end();
    return {};
}

std::optional<ByteCount> Player::bytes_for_switches(const event::Collective& collective) {
    const CollectiveCall& call = collective.call;
    const bool reduces = call.operation == Operation::allreduce && call.switches_can_reduce;
    const ByteCount bytes = reduces ? call.count * call.element : 0;
    if (!is_offloaded(rank_.mpi(), bytes) || !collective.blocks ||
        !(reduces || call.operation == Operation::barrier)) {
        return {};
    }
    const Contexts::Context& context = rank_.context(collective.context);
    return context.group->spans_nodes && !context.membership.remote_members ? std::optional{bytes}
                                                                            : std::nullopt;
}

bool Player::supplies_messages(const event::Collective& collective) {
    const Operation operation = collective.call.operation;
    const Contexts::Context& context = rank_.context(collective.context);
    const bool has_algorithms =
        !is_among_neighbours(operation) && !context.membership.remote_members;
    if (!collective.has_messages && !has_algorithms) {
        rank_.refuse("lacks the messages of a collective");
    }
    return !collective.has_messages || bytes_for_switches(collective) ||
           (collective.blocks && has_algorithms &&
            (rank_.job().plan.algorithms.is_chosen(operation) ||
             is_hierarchical(collective.call, context.group->layout)));
}

// The event may be gone once this has waited.
Task Player::supply_messages(const event::Collective& collective) {
    const double flops = collective.flops;
    const std::unique_ptr<StepListener> listener =
        listener_for(rank_, collective.context, slots_.size());
    bool prices_arithmetic = false;
    co_await start_messages(collective, listener.get(), prices_arithmetic);
    compute_flops(flops);
    co_await skip_recorded_messages(!prices_arithmetic);
}

// No coroutine, so that a waiting rank holds none of its variables.
Task Player::start_messages(const event::Collective& collective, StepListener* listener,
                            bool& prices_arithmetic) {
    const Contexts::Context& context = rank_.context(collective.context);
    // The job keeps every group.
    const std::vector<Rank>& members = *context.membership.members;
    if (const std::optional<ByteCount> for_switches = bytes_for_switches(collective)) {
        const BarrierGroup group = barrier_group_of(context.membership);
        rank_.background().enter();
        return reduce_in_network(model(), group, *for_switches);
    }
    std::vector<CollectiveStep>& steps = rank_.job().expanded_steps;
    rank_.job().plan.algorithms.expand(collective.call, context.membership.place,
                                       static_cast<std::uint32_t>(members.size()), steps,
                                       context.group->layout);
    prices_arithmetic = rank_.mpi().reduce_bandwidth && collective.flops == 0 &&
                        is_reduction(collective.call.operation);
    if (!prices_arithmetic) {
        std::erase_if(steps, [](const CollectiveStep& step) {
            return step.kind == CollectiveStep::Kind::combine;
        });
    }
    prices_arithmetic = prices_arithmetic || std::ranges::any_of(steps, &CollectiveStep::is_work);
    if (!steps.empty()) {
        rank_.background().enter();
    }
    return run_steps(model(), collective.context, members, PackedSteps{steps}, listener);
}

void Player::compute_flops(double flops) {
    rank_.compute({.flops = flops});
}

Task Player::skip_recorded_messages(bool keeps_arithmetic) {
    for (std::size_t depth = 1; depth > 0;) {
        const Event* const event = read();
        if (event == nullptr) {
            co_return;
        }
        if (std::holds_alternative<event::Finish>(*event)) {
            rank_.refuse("finishes inside a collective");
        }
        const bool begins = std::holds_alternative<event::Collective>(*event);
        const bool ends = std::holds_alternative<event::EndCollective>(*event);
        depth = depth + (begins ? 1 : 0) - (ends ? 1 : 0);
        const bool is_replaced =
            is_message(*event) ||
            (!keeps_arithmetic && std::holds_alternative<event::Burst>(*event));
        if (depth == 0 || !(begins || ends || is_replaced)) {
            co_await play(*event);
            rank_.end_waits();
        }
    }
}

} // namespace vtime::replaying
