#include "mca_component/coll/side_call.hpp"

#include "coordination/progress/background_thread.hpp"
#include "mca_component/live_rank.hpp"

namespace vtime {
namespace {

SideCall* running_side_call = nullptr;

} // namespace

SideCall::SideCall(LiveRank& live, std::function<void()> call)
    : live_{live}, thread_{
                       start_background_thread("vtime-side-call", [this, call = std::move(call)] {
                           await(true);
                           call();
                           has_ended_ = true;
                           pass_to(false);
                       })} {}

void SideCall::pass_to(bool side) {
    is_running_.store(side);
    bells_.at(side ? 1 : 0).ring();
}

void SideCall::await(bool side) {
    while (is_running_.load() != side) {
        bells_.at(side ? 1 : 0).sleep(std::chrono::seconds{1});
    }
}

void SideCall::swap_state() {
    std::swap(mca_pml, pml_);
    std::swap(ompi_request_functions, request_functions_);
    live_.swap_real_call(in_real_call_);
}

void SideCall::run_for_a_while() {
    pauses_at_ = HostClock::now() + std::chrono::microseconds{500};
    running_side_call = this;
    swap_state();
    pass_to(true);
    await(false);
    swap_state();
    running_side_call = nullptr;
}

void SideCall::pause_if_due() {
    if (SideCall* const call = running_side_call;
        call != nullptr && HostClock::now() > call->pauses_at_) {
        call->pass_to(false);
        call->await(true);
    }
}

} // namespace vtime
