#include "traces/transform/call_reader.hpp"

#include <algorithm>

namespace vtime::changing {

std::string mpi_name_of(std::string_view operation) {
    std::string name = std::string{"MPI_"}.append(operation);
    name[4] = static_cast<char>(std::toupper(name[4]));
    return name;
}

bool is_own_collective_of_all(const event::Collective& collective, const Site* site,
                              const std::set<ContextId>& whole_contexts) {
    return collective.blocks && whole_contexts.contains(collective.context) &&
           (site == nullptr || site->call == mpi_name_of(name_of(collective.call.operation)));
}

void note_if_whole(const event::Communicator& made, std::size_t ranks,
                   std::set<ContextId>& whole_contexts) {
    std::size_t members = 0;
    for (const MemberRun& run : made.members) {
        members += run.count;
    }
    whole_contexts.erase(made.context);
    if (members == ranks) {
        whole_contexts.insert(made.context);
    }
}

bool CallName::is(std::string_view name) const {
    if (name.starts_with("MPI_") &&
        std::ranges::any_of(operation_names, [name](std::string_view each) {
            return each.size() + 4 == name.size() && mpi_name_of(each) == name;
        })) {
        return !world_collective.empty() && mpi_name_of(world_collective) == name;
    }
    return site != nullptr && site->is_named(name);
}

const Event* CallReader::next() {
    if (std::exchange(has_given_burst_, false)) {
        bursts_.pop_front();
    }
    is_new_ = !ahead_ && look_ahead();
    mark_.reset();
    if (!bursts_.empty()) {
        has_given_burst_ = true;
        return &bursts_.front().event;
    }
    mark_ = *ahead_ != nullptr ? reader_->call() : std::nullopt;
    return *std::exchange(ahead_, std::nullopt);
}

// Up to the next event that is no burst between calls. Returns whether that begins a call.
bool CallReader::look_ahead() {
    const Event* event = reader_->next();
    for (; open_collectives_ == 0 && event != nullptr && is_one_of<event::Burst>(*event);
         event = reader_->next()) {
        const auto& burst = std::get<event::Burst>(*event);
        HeldBurst& held =
            bursts_.emplace_back(HeldBurst{burst, {burst.counts.begin(), burst.counts.end()}});
        std::get<event::Burst>(held.event).counts = held.counts;
    }
    ahead_ = event;
    if (event == nullptr) {
        return false;
    }
    const std::optional<SiteId> mark = reader_->call();
    const bool begins =
        info_.sites && !info_.sites->empty() ? mark.has_value() : open_collectives_ == 0;
    if (begins) {
        const auto site =
            mark && info_.sites ? std::optional{info_.sites->find(*mark)} : std::nullopt;
        call_ = {site && *site != info_.sites->end() ? &(*site)->second : nullptr, {}};
    }
    if (const auto* const collective = std::get_if<event::Collective>(event)) {
        if (open_collectives_++ == 0 && begins &&
            is_own_collective_of_all(*collective, call_.site, whole_contexts_)) {
            call_.world_collective = name_of(collective->call.operation);
        }
    } else if (is_one_of<event::EndCollective>(*event)) {
        open_collectives_ -= open_collectives_ > 0 ? 1 : 0;
    } else if (const auto* const made = std::get_if<event::Communicator>(event)) {
        note_if_whole(*made, info_.ranks, whole_contexts_);
    }
    return begins;
}

} // namespace vtime::changing
