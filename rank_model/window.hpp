// A window in virtual time: timing rule 9. The host checks that each call is legal in its epoch.
#pragma once

#include "rank_model/barriers.hpp"

#include <map>

namespace vtime {

class Window {
public:
    using Place = std::uint32_t; // a rank in the window's communicator
    static constexpr Place all_targets = std::numeric_limits<Place>::max();

    struct Access {
        AccessKind kind{};
        Place target = 0;
        ByteCount written = 0;
        ByteCount read = 0;
        bool atomic = false;
        bool has_request = false; // MPI_Rput and the like
    };
    struct Lock {
        Place target = 0;
        bool exclusive = false;
        bool no_check = false; // MPI_MODE_NOCHECK, with which the engine hears nothing of it
    };

    // `model` must outlive the window. `id` names it to the engine.
    Window(RankModel& model, ContextId id, BarrierGroup group,
           std::shared_ptr<const std::vector<Rank>> members)
        : model_{model}, id_{id}, group_{group}, members_{std::move(members)} {}

    // any_source for all_targets.
    [[nodiscard]] Rank rank_at(Place place) const {
        return place == all_targets ? any_source : (*members_)[place];
    }

    // The epochs that are open.
    [[nodiscard]] const Lock* lock_on(Place target) const;
    [[nodiscard]] bool has_lock(Place named) const { return locks_.contains(named); }
    [[nodiscard]] bool has_locks() const { return !locks_.empty(); }
    [[nodiscard]] bool is_started() const { return started_.has_value(); }
    [[nodiscard]] bool is_exposed() const { return exposed_.has_value(); }
    [[nodiscard]] bool is_passive(Place target) const {
        return lock_on(target) != nullptr || !(fenced_ || started_);
    }

    // An ordered access takes effect at its issue time, once no rank can act earlier. A plain put
    // or get in an active epoch needs no order, since nobody may look before the epoch closes.
    [[nodiscard]] bool is_ordered(const Access& access) const {
        return access.atomic || access.has_request || is_passive(access.target);
    }
    // An access has two halves, and between them the host reads or writes the target's memory.
    // With has_request, the second starts `request`, which is from RequestTable::add().
    Task wait_to_access(const Access& access);
    Task access(const Access& access, RequestId request);

    Task fence(bool opens_epoch);
    // Waits for this rank's accesses, and then for all members.
    Task prepare_to_free();

    // MPI_Win_post, MPI_Win_start, MPI_Win_complete and MPI_Win_wait.
    void expose(std::span<const Place> origins, bool no_check);
    Task start(std::vector<Place> targets, bool no_check);
    Task complete();
    Task wait();
    // What MPI_Win_test polls for.
    [[nodiscard]] Awaited exposure() const {
        return exposed_ ? Awaited{.requests = *exposed_} : Awaited{};
    }

    Task lock(Lock lock);
    Task unlock(Place target);
    Task flush(Place target);
    Task flush_local(Place target);
    Task sync();

private:
    // What this rank has issued to one target since it last waited for it.
    struct Traffic {
        bool holds_buffers = false; // a read, or a write above the eager limit
        bool has_read = false;
        bool has_long_read = false;
    };
    using Requests = std::vector<RequestId>;

    [[nodiscard]] std::vector<Place> targets_named(Place target) const;
    Task finish_accesses();
    Task look_at_own_memory();
    Task see_writes_if_among(Place target);
    Task drain(Place target);
    void cost_at_least_a_poll(Instant since);
    void send_signal(Place member, Tag tag, post::SendMode mode);
    RequestId receive_signal(Place member, Tag tag);
    RequestId start_flush(Place target, bool unlocks);

    RankModel& model_;
    ContextId id_;
    BarrierGroup group_;
    std::shared_ptr<const std::vector<Rank>> members_;

    std::map<Place, Traffic> traffic_;
    std::uint64_t writes_awaited_ = 0;
    bool fenced_ = false;
    std::map<Place, Lock> locks_;
    std::optional<std::vector<Place>> started_;
    std::optional<Requests> exposed_; // a receive for each origin's MPI_Win_complete
};

} // namespace vtime
