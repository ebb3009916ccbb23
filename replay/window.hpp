// A replayed window: timing rule 9, step for step as in mca_component/osc/window.hpp.
#pragma once

#include "replay/replayed_rank.hpp"

namespace vtime::replaying {

class Window {
public:
    // `rank` must outlive the window.
    Window(ReplayedRank& rank, ContextId id, Contexts::Context context)
        : rank_{rank}, id_{id}, context_{std::move(context)} {}

    // Any call but the one that creates it. `request` is set if the call has a slot.
    Task perform(const event::OneSided& call, RequestId& request);

    // Goes to the instant at which the access takes effect, which perform() then does not again.
    Task prepare(const event::OneSided& access);
    [[nodiscard]] bool is_passive(Rank target) const;
    // The call that has locked the target, if any.
    [[nodiscard]] std::optional<event::OneSided> lock_for(Rank target) const;

private:
    using Place = std::uint32_t;
    static constexpr Place all_targets = std::numeric_limits<Place>::max();

    // What this rank has issued to one target since it last waited for it.
    struct Traffic {
        bool holds_buffers = false;
        bool has_read = false;
        bool has_long_read = false;
    };
    using Requests = std::vector<RequestId>;

    [[nodiscard]] bool is_ordered(const event::OneSided& access) const {
        return access.atomic || access.has_slot || is_passive(access.target);
    }
    Task access(const event::OneSided& call, Place target, RequestId& request);
    Task synchronize_all(bool frees);
    Task expose(const event::OneSided& call);
    Task start(const event::OneSided& call);
    Task complete();
    Task end_exposure(const event::OneSided& call);
    Task lock(const event::OneSided& call, Place target);
    Task unlock(Place target);
    Task flush(Place target);
    Task flush_local(Place target);
    Task sync();

    [[nodiscard]] Place place_of(Rank rank) const;
    [[nodiscard]] Rank rank_at(Place place) const;
    [[nodiscard]] std::vector<Place> places_of(std::span<const MemberRun> group) const;
    [[nodiscard]] std::vector<Place> targets_named(Place target) const;

    Task wait_and_free_all(Requests requests);
    Task look_at_own_memory();
    Task see_writes_if_among(Place target);
    Task drain(Place target);
    void cost_at_least_a_poll(Instant since);
    void send_signal(Place member, Tag tag, post::SendMode mode);
    RequestId receive_signal(Place member, Tag tag);
    RequestId start_flush(Place target, bool unlocks);

    ReplayedRank& rank_;
    ContextId id_;
    Contexts::Context context_;

    std::map<Place, Traffic> traffic_;
    std::uint64_t writes_awaited_ = 0;
    bool fenced_ = false;
    bool is_prepared_ = false;
    std::map<Place, event::OneSided> locks_;
    std::optional<std::vector<Place>> started_;
    Requests exposed_;
};

} // namespace vtime::replaying
