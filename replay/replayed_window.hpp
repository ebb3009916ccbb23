// Makes a trace's one-sided calls on the rank model's window.
#pragma once

#include "rank_model/window.hpp"
#include "replay/replayed_rank.hpp"

namespace vtime::replaying {

class ReplayedWindow {
public:
    // `rank` must outlive the window.
    ReplayedWindow(ReplayedRank& rank, ContextId id, const Contexts::Context& context)
        : rank_{rank}, group_{*context.group}, window_{rank.model(), id,
                                                       barrier_group_of(context.membership),
                                                       context.membership.members} {}

    // Any call but the one that creates it. `request` is for an access that has a slot.
    Task perform(const event::OneSided& call, RequestId request);

    // Goes to the instant at which the access takes effect, which perform() then does not again.
    Task prepare(const event::OneSided& access);
    [[nodiscard]] bool is_passive(Rank target) const {
        return window_.is_passive(place_of(target));
    }
    // The call that has locked the access's target, if any.
    [[nodiscard]] std::optional<event::OneSided> lock_for(const event::OneSided& access) const;

private:
    [[nodiscard]] Window::Access access_of(const event::OneSided& call) const;
    Task access(const event::OneSided& call, RequestId request);
    Task test_until_complete(const event::OneSided& call);
    [[nodiscard]] Window::Place place_of(Rank rank) const;
    [[nodiscard]] std::vector<Window::Place> places_of(std::span<const MemberRun> group) const;

    ReplayedRank& rank_;
    const Group& group_;
    Window window_;
    bool is_prepared_ = false;
};

} // namespace vtime::replaying
