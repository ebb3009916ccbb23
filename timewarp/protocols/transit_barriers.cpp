// Barriers that are modelled as a whole, and not message by message.
#include "timewarp/protocols/transit.hpp"

namespace vtime {
namespace {

// The dissemination barrier: in round k each member signals the one 2^k places on.
Duration dissemination_length(const Fabric& fabric, std::span<const Rank> members) {
    Duration length{};
    for (std::size_t distance = 1; distance < members.size(); distance *= 2) {
        Duration round{};
        for (std::size_t place = 0; place < members.size(); ++place) {
            round = std::max(round, fabric.latency(members[place],
                                                   members[(place + distance) % members.size()]));
        }
        length += round;
    }
    return length;
}

// Up a tree of switches and down again is as long as the longest route from one member.
Duration tree_length(const Fabric& fabric, std::span<const Rank> members) {
    Duration length{};
    for (const Rank member : members) {
        length = std::max(length, fabric.latency(members.front(), member));
    }
    return length;
}

} // namespace

void Transit::enter(Rank rank, const post::Barrier& barrier, Instant now) {
    const auto entry = barriers_.try_emplace({barrier.context, barrier.first_member}).first;
    OpenBarrier& open = entry->second;
    open.members.resize(barrier.members);
    open.requests.resize(barrier.members);
    open.members.at(barrier.place) = rank;
    open.requests.at(barrier.place) = barrier.request;
    open.last_entry = std::max(open.last_entry, now);
    open.is_busy |= barrier.is_busy;
    if (++open.entered < barrier.members) {
        return;
    }
    const Duration transfer = barrier_transfer(barrier, open.members);
    tell(&MessageObserver::barrier_filled, barrier, open.members, open.requests, transfer);
    const Instant release =
        after(open.last_entry, barrier_latency(barrier, open.members) + transfer);
    for (std::size_t place = 0; place < open.members.size(); ++place) {
        add_arrival({.at = release,
                     .source = open.members[place],
                     .phase = MessagePhase::complete,
                     .outcome = open.is_busy ? notice::Outcome::some_busy : notice::Outcome::done,
                     .sequence = std::numeric_limits<std::uint64_t>::max(),
                     .request = open.requests[place]});
    }
    barriers_.erase(entry);
}

Duration Transit::barrier_latency(const post::Barrier& barrier,
                                  std::span<const Rank> members) const {
    if (barrier.kind == post::Barrier::Kind::by_messages) {
        return dissemination_length(fabric_, members);
    }
    if (barrier.kind == post::Barrier::Kind::shortest) {
        return fabric_.lookahead();
    }
    return tree_length(fabric_, members) + mpi_.offload_latency;
}

// At the rate of the narrowest link to any member.
Duration Transit::barrier_transfer(const post::Barrier& barrier,
                                   std::span<const Rank> members) const {
    const double bytes = mpi_.wire_bytes(barrier.bytes);
    if (barrier.kind != post::Barrier::Kind::in_network || bytes <= 0) {
        return {};
    }
    double least =
        flow_bandwidth_ ? flow_bandwidth_->bytes_per_second : std::numeric_limits<double>::max();
    std::vector<LinkId> route;
    for (const Rank member : members) {
        if (crosses_network(members.front(), member)) {
            fabric_.find_route(members.front(), member, route);
            for (const LinkId link : route) {
                least = std::min(least, capacities_[index_of(link)].bytes_per_second);
            }
        }
    }
    return Bandwidth{least}.time_for(bytes);
}

} // namespace vtime
