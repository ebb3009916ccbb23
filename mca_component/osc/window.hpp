// A window in virtual time: timing rule 9.
//
// All synchronisation is virtual. The real window stays in one passive epoch from its creation to
// its end, so no real lock, fence or post can wait for a rank that is held in virtual time. An
// access is done and really flushed at its issue time, once no rank can act earlier. A plain put
// or get in an active epoch may be unordered, so it is flushed only when the epoch closes.
#pragma once

#include "mca_component/live_rank.hpp"

#include <map>

namespace vtime {

class Window {
public:
    // `comm` is an untimed duplicate of the window's communicator, which names it for the engine.
    Window(ompi_win_t* handle, ompi_communicator_t* comm)
        : handle_{handle}, real_{*handle->w_osc_module}, comm_{comm} {}

    [[nodiscard]] const ompi_osc_base_module_t& real() const { return real_; }
    [[nodiscard]] ompi_communicator_t* comm() const { return comm_; }

    struct Access {
        AccessKind kind;
        int target;
        ByteCount written;
        ByteCount read;
        bool atomic;
        ompi_request_t** request; // for the request-based calls
    };

    // Each returns an Open MPI status. `do_really` starts the real operation.
    int access(LiveRank& live, const Access& access, const std::function<int()>& do_really);
    int fence(LiveRank& live, int assertions);

    int post(LiveRank& live, ompi_group_t* origins, int assertions);
    int start(LiveRank& live, ompi_group_t* targets, int assertions);
    int complete(LiveRank& live);
    int wait(LiveRank& live);
    int test(LiveRank& live, int* done);

    static constexpr int all_targets = MPI_ANY_SOURCE;
    int lock(LiveRank& live, int target, bool exclusive, int assertions);
    int unlock(LiveRank& live, int target);
    int flush(LiveRank& live, int target);
    int flush_local(LiveRank& live, int target);
    int sync(LiveRank& live);

    // Waits for this rank's accesses, and then for all members.
    int prepare_to_free(LiveRank& live);

private:
    // What this rank has issued to one target since it last waited for it.
    struct Traffic {
        bool really_unflushed = false;
        bool holds_buffers = false; // a read, or a write above the eager limit
        bool has_read = false;
        bool has_long_read = false;
    };
    using Handles = std::vector<ompi_request_t*>;

    [[nodiscard]] bool is_locked(int target) const;
    [[nodiscard]] Rank world_rank(int member) const { return world_rank_of(comm_, member); }
    [[nodiscard]] std::vector<int> members_of(ompi_group_t* group) const;
    [[nodiscard]] std::vector<int> targets_named(int target) const;

    int really_flush(LiveRank& live, int target);
    int really_flush_all(LiveRank& live);
    int finish_accesses(LiveRank& live);
    void look_at_own_memory(LiveRank& live);
    // If `target` includes this rank.
    void see_writes_if_among(LiveRank& live, int target);
    void drain(LiveRank& live, int target);
    void send_signal(LiveRank& live, int member, Tag tag, post::SendMode mode);
    ompi_request_t* receive_signal(LiveRank& live, int member, Tag tag);
    ompi_request_t* start_flush(LiveRank& live, int target, bool unlocks);

    ompi_win_t* handle_;
    ompi_osc_base_module_t real_;
    ompi_communicator_t* comm_;

    std::map<int, Traffic> traffic_;
    std::uint64_t writes_awaited_ = 0;
    bool fenced_ = false;
    std::map<int, bool> locks_; // by target or all_targets: whether the engine holds it for us
    std::optional<std::vector<int>> started_;
    std::optional<Handles> exposed_; // a receive for each origin's MPI_Win_complete
};

} // namespace vtime
