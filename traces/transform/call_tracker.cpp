#include "traces/transform/call_tracker.hpp"

#include <algorithm>

namespace vtime {

bool CallName::is(std::string_view name) const {
    if (name.starts_with("MPI_") &&
        std::ranges::any_of(operation_names, [name](std::string_view each) {
            return each.size() + 4 == name.size() && mpi_name_of(each) == name;
        })) {
        return !world_collective.empty() && mpi_name_of(world_collective) == name;
    }
    return site != nullptr && site->is_named(name);
}

bool CallTracker::take(const Event& event, std::optional<SiteId> mark) {
    const bool begins =
        trace_->sites && !trace_->sites->empty() ? mark.has_value() : !is_in_collective();
    if (begins) {
        call_ = {site_of(mark), {}};
    }
    if (const auto* const collective = std::get_if<event::Collective>(&event)) {
        if (open_collectives_++ == 0 && begins && is_own_and_of_all(*collective)) {
            call_.world_collective = name_of(collective->call.operation);
        }
    } else if (is_one_of<event::EndCollective>(event)) {
        open_collectives_ -= is_in_collective() ? 1 : 0;
    } else if (const auto* const made = std::get_if<event::Communicator>(&event)) {
        define(*made);
    }
    return begins;
}

const Site* CallTracker::site_of(std::optional<SiteId> mark) const {
    if (!mark || !trace_->sites) {
        return nullptr;
    }
    const auto found = trace_->sites->find(*mark);
    return found != trace_->sites->end() ? &found->second : nullptr;
}

// A blocking one of all ranks, and not one inside another call, such as MPI_Comm_split.
bool CallTracker::is_own_and_of_all(const event::Collective& collective) const {
    return collective.blocks && whole_contexts_.contains(collective.context) &&
           (call_.site == nullptr ||
            call_.site->call == mpi_name_of(name_of(collective.call.operation)));
}

void CallTracker::define(const event::Communicator& made) {
    std::size_t members = 0;
    for (const MemberRun& run : made.members) {
        members += run.count;
    }
    whole_contexts_.erase(made.context);
    if (members == trace_->ranks) {
        whole_contexts_.insert(made.context);
    }
}

} // namespace vtime
