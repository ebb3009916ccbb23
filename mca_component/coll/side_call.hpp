// A real collective that goes on bit by bit, for a rank whose threads may be in several at once.
// If it stayed in one, and another rank in another, they would wait for each other for ever.
//
// It is a coroutine with a thread for its stack: it runs only while its caller waits for it.
#pragma once

#include "coordination/shm/doorbell.hpp"
#include "mca_component/compat/ompi.hpp"

#include <thread>

namespace vtime {

class LiveRank;

class SideCall {
public:
    // `live` must outlive this, and this must have ended before it is destroyed.
    SideCall(LiveRank& live, std::function<void()> call);
    SideCall(const SideCall&) = delete;
    SideCall& operator=(const SideCall&) = delete;
    ~SideCall() { thread_.join(); }

    void run_for_a_while();
    [[nodiscard]] bool has_ended() const { return has_ended_; }

    // From the progress engine. Does nothing outside a side call.
    static void pause_if_due();

private:
    void pass_to(bool side);
    void await(bool side);
    void swap_state();

    LiveRank& live_;
    std::atomic<bool> is_running_{false};
    std::array<Doorbell, 2> bells_; // the caller's, and its own
    bool has_ended_ = false;
    HostTime pauses_at_;

    // Of whichever is not running.
    mca_pml_base_module_t pml_ = mca_pml;
    ompi_request_fns_t request_functions_ = ompi_request_functions;
    bool in_real_call_ = false;

    std::thread thread_;
};

} // namespace vtime
