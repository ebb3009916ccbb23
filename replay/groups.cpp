#include "replay/groups.hpp"

#include <algorithm>

namespace vtime::replaying {

std::optional<std::uint32_t> Group::place_of(Rank rank) const {
    std::uint32_t before = 0;
    for (const MemberRun& run : runs) {
        const std::int64_t distance =
            static_cast<std::int64_t>(rank) - static_cast<std::int64_t>(run.first);
        if (const std::int64_t steps = run.stride == 0 ? 0 : distance / run.stride;
            steps * run.stride == distance && steps >= 0 && steps < run.count) {
            return before + static_cast<std::uint32_t>(steps);
        }
        before += run.count;
    }
    return {};
}

const Group* Groups::find(std::span<const MemberRun> runs) {
    std::vector<MemberRun> key{runs.begin(), runs.end()};
    if (const auto known = groups_.find(key); known != groups_.end()) {
        return &known->second;
    }
    std::uint64_t size = 0;
    for (const MemberRun& run : runs) {
        size += run.count;
    }
    if (size == 0 || size > ranks_) {
        return nullptr;
    }
    const auto members = std::make_shared<const std::vector<Rank>>(members_of(runs));
    std::vector<Rank> sorted = *members;
    std::ranges::sort(sorted);
    if (index_of(sorted.back()) >= ranks_ || std::ranges::adjacent_find(sorted) != sorted.end()) {
        return nullptr;
    }
    std::vector<NodeId> nodes(members->size());
    std::ranges::transform(*members, nodes.begin(),
                           [this](Rank rank) { return fabric_.node_of(rank); });
    Group group{groups_.size(), key, members,
                std::ranges::adjacent_find(nodes, std::not_equal_to{}) != nodes.end(),
                NodeLayout{nodes, mpi_}};
    return &groups_.emplace(key, std::move(group)).first->second;
}

std::uint64_t Groups::serial_of(const Name& name, std::uint64_t occurrence, std::size_t members) {
    const auto [serial, is_new] = serials_.try_emplace({name, occurrence}, Serial{next_serial_});
    next_serial_ += is_new ? 1 : 0;
    const std::uint64_t number = serial->second.number;
    if (++serial->second.asked == members) {
        serials_.erase(serial);
    }
    return number;
}

Contexts::Contexts(Groups& groups, Rank rank, const MemberRun& all) : groups_{groups}, rank_{rank} {
    const Group* const world = groups.find({&all, 1});
    world_ = {world, {0, world->members, nullptr, world->place_of(rank).value()}};
}

const Contexts::Context* Contexts::define(ContextId id, std::span<const MemberRun> members,
                                          std::span<const MemberRun> remote_members) {
    const Group* const own = groups_.find(members);
    const Group* const remote = remote_members.empty() ? own : groups_.find(remote_members);
    const auto place = own != nullptr ? own->place_of(rank_) : std::nullopt;
    if (!place || remote == nullptr || id == world_context || id == self_context) {
        return nullptr;
    }
    const bool is_inter = remote != own;
    const Groups::Name name{id, std::min(own->number, remote->number),
                            std::max(own->number, remote->number)};
    const std::uint64_t serial =
        groups_.serial_of(name, others_.made().occurrences[name]++,
                          own->members->size() + (is_inter ? remote->members->size() : 0));
    return &(others_->contexts[id] = {
                 own, {serial, own->members, is_inter ? remote->members : nullptr, *place}});
}

const Contexts::Context* Contexts::find(ContextId id) {
    if (id == world_context) {
        return &world_;
    }
    std::map<ContextId, Context>& contexts = others_.made().contexts;
    if (id == self_context && !contexts.contains(id)) {
        const MemberRun alone{rank_, 1, 1};
        const Group* const self = groups_.find({&alone, 1});
        contexts[id] = {self, {1, self->members, nullptr, 0}};
    }
    const auto found = contexts.find(id);
    return found == contexts.end() ? nullptr : &found->second;
}

} // namespace vtime::replaying
