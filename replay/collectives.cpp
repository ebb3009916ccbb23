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

} // namespace

Task Player::perform(const event::Collective& collective) {
    if (open_collectives_++ == 0) {
        rank_.set_in_collective(true);
        outermost_ = collective.call.operation;
        mpi_time_before_collective_ = rank_.timeline().usage().mpi_outside_collectives();
        rank_.timeline().count_collective_call();
    }
    return {};
}

Task Player::perform(const event::EndCollective& /*end*/) {
    if (open_collectives_ == 0) {
        rank_.refuse("ends a collective that it has not begun");
    }
    if (--open_collectives_ == 0) {
        rank_.set_in_collective(false);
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
    const Membership& members = rank_.context(collective.context).membership;
    const bool has_algorithms =
        operation < Operation::neighbor_allgather && !members.remote_members;
    if (!collective.has_messages && !has_algorithms) {
        rank_.refuse("lacks the messages of a collective");
    }
    return !collective.has_messages || bytes_for_switches(collective) ||
           (collective.blocks && has_algorithms &&
            rank_.job().plan.algorithms.is_chosen(operation));
}

Task Player::supply_messages(event::Collective collective) {
    const std::optional<ByteCount> for_switches = bytes_for_switches(collective);
    const Membership& members = rank_.context(collective.context).membership;
    std::vector<CollectiveStep> steps;
    if (!for_switches) {
        // Now, since the next event takes the call's lists away.
        rank_.job().plan.algorithms.expand(collective.call, members.place,
                                           static_cast<std::uint32_t>(members.members->size()),
                                           steps);
    }
    if (for_switches) {
        rank_.background().enter();
        co_await reduce_in_network(model(), barrier_group_of(members), *for_switches);
    } else {
        Task running = run_steps(collective.context, std::move(steps));
        co_await running;
    }
    rank_.compute({.flops = collective.flops});
    co_await skip_recorded_messages();
}

// Their arithmetic stays.
Task Player::skip_recorded_messages() {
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
        if (depth == 0 || !(begins || ends || is_message(*event))) {
            co_await play(*event);
        }
    }
}

Task Player::run_steps(ContextId context, std::vector<CollectiveStep> steps) {
    using Kind = CollectiveStep::Kind;
    const std::vector<Rank>& members = *rank_.context(context).membership.members;
    const std::size_t own_slots = slots_.size();
    std::vector<Slot> started;
    Event event;
    for (const CollectiveStep& step : steps) {
        const Slot slot = id_at<Slot>(own_slots + step.request);
        const bool starts = step.kind == Kind::isend || step.kind == Kind::ireceive;
        const auto style = starts ? event::Style::nonblocking : event::Style::blocking;
        if (step.kind == Kind::send || step.kind == Kind::isend) {
            event = event::Send{style,
                                slot,
                                members.at(step.peer),
                                context,
                                supplied_tag,
                                step.bytes,
                                step.synchronous ? event::Send::Mode::synchronous
                                                 : event::Send::Mode::standard};
        } else if (step.kind == Kind::receive || step.kind == Kind::ireceive) {
            event = event::Receive{
                style, slot, {context, members.at(step.peer), supplied_tag}, step.bytes};
        } else {
            event = event::Wait{.slots = step.kind == Kind::wait ? std::span<const Slot>{&slot, 1}
                                                                 : started};
        }
        co_await play(event);
        if (starts) {
            started.push_back(slot);
        } else if (step.kind == Kind::wait) {
            started.erase(std::find(started.rbegin(), started.rend(), slot).base() - 1);
        } else if (step.kind == Kind::wait_all) {
            started.clear();
        }
    }
    slots_.resize(own_slots);
}

} // namespace vtime::replaying
