// One rank's one-sided calls as OTF2's records.
#pragma once

#include "analysis/exports/otf2/definitions.hpp"
#include "analysis/exports/otf2/events.hpp"

#include <set>

namespace vtime::exports {

// An access completes in the call after which MPI says that it has: first locally and then, if it
// only writes, at its target.
class Otf2Windows {
public:
    Otf2Windows(Rank rank, Otf2Events& events, Otf2Definitions& definitions)
        : rank_{rank}, events_{events}, definitions_{definitions} {}

    // A window that is being made has no membership yet.
    void begin_creation(Instant at) { events_.add<OTF2_EvtWriter_RmaCollectiveBegin>(rank_, at); }

    void begin(Instant at, const event::OneSided& call, const Membership& membership) {
        const OTF2_RmaWinRef window = definitions_.window(membership);
        if (call.call == Call::free || call.call == Call::fence) {
            events_.add<OTF2_EvtWriter_RmaCollectiveBegin>(rank_, at);
        } else if (call.call == Call::lock) {
            events_.add<OTF2_EvtWriter_RmaRequestLock>(rank_, at, window, target(call, membership),
                                                       only_lock, lock_type(call));
        } else if (call.call == Call::access) {
            begin_access(at, call, {window, target(call, membership), ++accesses_});
        }
    }

    void end(Instant at, const event::OneSided& call, const Membership& membership) {
        const OTF2_RmaWinRef window = definitions_.window(membership);
        const std::uint32_t remote = target(call, membership);
        switch (call.call) {
        case Call::create:
            events_.add<OTF2_EvtWriter_RmaWinCreate>(rank_, at, window);
            return end_collective(at, window, OTF2_COLLECTIVE_OP_CREATE_HANDLE);
        case Call::free:
            complete(at, window, all_targets);
            events_.add<OTF2_EvtWriter_RmaWinDestroy>(rank_, at, window);
            return end_collective(at, window, OTF2_COLLECTIVE_OP_DESTROY_HANDLE);
        case Call::fence:
            complete(at, window, all_targets);
            return end_collective(at, window, OTF2_COLLECTIVE_OP_BARRIER);
        case Call::access:
            if (blocks(call)) {
                events_.add<OTF2_EvtWriter_RmaOpCompleteBlocking>(rank_, at, window, accesses_);
            }
            return;
        case Call::post:
        case Call::start: {
            auto& groups = call.call == Call::post ? origins_ : targets_;
            groups[window] = definitions_.group(members_of(call.group));
            return events_.add<OTF2_EvtWriter_RmaGroupSync>(rank_, at, OTF2_RMA_SYNC_LEVEL_NONE,
                                                            window, groups[window]);
        }
        case Call::complete:
            complete(at, window, all_targets);
            return end_epoch(at, window, targets_);
        case Call::wait:
        case Call::test:
            return end_epoch(at, window, origins_);
        case Call::lock:
            return events_.add<OTF2_EvtWriter_RmaAcquireLock>(rank_, at, window, remote, only_lock,
                                                              lock_type(call));
        case Call::unlock:
            complete(at, window, remote);
            return events_.add<OTF2_EvtWriter_RmaReleaseLock>(rank_, at, window, remote, only_lock);
        case Call::flush:
            return complete(at, window, remote);
        case Call::flush_local:
            return take<OTF2_EvtWriter_RmaOpCompleteNonBlocking>(unfinished_, at, window, remote);
        case Call::sync:
            return events_.add<OTF2_EvtWriter_RmaSync>(rank_, at, window, membership.place,
                                                       OTF2_RMA_SYNC_TYPE_MEMORY);
        }
    }

    // A wait has taken this request, which may be an access's.
    void complete_request(Instant at, Slot slot) {
        if (const auto entry = requests_.extract(slot);
            entry && unfinished_.erase(entry.mapped())) {
            events_.add<OTF2_EvtWriter_RmaOpCompleteNonBlocking>(rank_, at, entry.mapped().window,
                                                                 entry.mapped().number);
        }
    }
    void forget_request(Slot slot) { requests_.erase(slot); }

private:
    using Call = event::OneSided::Call;
    using GroupsByWindow = std::map<OTF2_RmaWinRef, OTF2_GroupRef>;

    struct Access {
        OTF2_RmaWinRef window;
        std::uint32_t target;
        std::uint64_t number;

        auto operator<=>(const Access&) const = default;
    };

    static constexpr std::uint32_t all_targets = OTF2_UNDEFINED_UINT32;
    static constexpr std::uint64_t only_lock = 0;
    static constexpr OTF2_RmaSyncLevel full_sync =
        OTF2_RMA_SYNC_LEVEL_PROCESS | OTF2_RMA_SYNC_LEVEL_MEMORY;

    static bool blocks(const event::OneSided& call) {
        return call.kind == AccessKind::exchange && !call.has_slot;
    }
    static OTF2_LockType lock_type(const event::OneSided& call) {
        return call.exclusive ? OTF2_LOCK_EXCLUSIVE : OTF2_LOCK_SHARED;
    }
    std::uint32_t target(const event::OneSided& call, const Membership& membership) {
        return call.target == any_source ? all_targets
                                         : definitions_.place_of(call.target, membership);
    }

    void begin_access(Instant at, const event::OneSided& call, const Access& access) {
        const auto [window, remote, number] = access;
        if (call.atomic) {
            const OTF2_RmaAtomicType type =
                call.kind == AccessKind::write ? OTF2_RMA_ATOMIC_TYPE_ACCUMULATE
                : compares_and_swaps(call)     ? OTF2_RMA_ATOMIC_TYPE_COMPARE_AND_SWAP
                                               : OTF2_RMA_ATOMIC_TYPE_FETCH_AND_ACCUMULATE;
            events_.add<OTF2_EvtWriter_RmaAtomic>(rank_, at, window, remote, type, call.written,
                                                  call.read, number);
        } else if (call.kind == AccessKind::write) {
            events_.add<OTF2_EvtWriter_RmaPut>(rank_, at, window, remote, call.written, number);
        } else {
            events_.add<OTF2_EvtWriter_RmaGet>(rank_, at, window, remote, call.read, number);
        }
        if (!blocks(call)) {
            unfinished_.insert(access);
        }
        if (call.kind == AccessKind::write) {
            unconfirmed_.insert(access);
        }
        if (call.has_slot) {
            requests_[call.slot] = access;
        }
    }

    template <auto write>
    void take(std::set<Access>& accesses, Instant at, OTF2_RmaWinRef window, std::uint32_t remote) {
        auto next = accesses.lower_bound({window, remote == all_targets ? 0 : remote, 0});
        while (next != accesses.end() && next->window == window && next->target <= remote) {
            events_.add<write>(rank_, at, window, next->number);
            next = accesses.erase(next);
        }
    }

    void complete(Instant at, OTF2_RmaWinRef window, std::uint32_t remote) {
        take<OTF2_EvtWriter_RmaOpCompleteNonBlocking>(unfinished_, at, window, remote);
        take<OTF2_EvtWriter_RmaOpCompleteRemote>(unconfirmed_, at, window, remote);
    }

    void end_collective(Instant at, OTF2_RmaWinRef window, OTF2_CollectiveOp operation) {
        events_.add<OTF2_EvtWriter_RmaCollectiveEnd>(rank_, at, operation, full_sync, window,
                                                     OTF2_COLLECTIVE_ROOT_NONE, 0, 0);
    }

    void end_epoch(Instant at, OTF2_RmaWinRef window, GroupsByWindow& groups) {
        if (const auto group = groups.extract(window)) {
            events_.add<OTF2_EvtWriter_RmaGroupSync>(rank_, at, full_sync, window, group.mapped());
        }
    }

    Rank rank_;
    Otf2Events& events_;
    Otf2Definitions& definitions_;
    std::uint64_t accesses_ = 0;
    std::set<Access> unfinished_;  // at the origin
    std::set<Access> unconfirmed_; // at the target
    std::map<Slot, Access> requests_;
    GroupsByWindow origins_; // of the open post
    GroupsByWindow targets_; // of the open start
};

} // namespace vtime::exports
