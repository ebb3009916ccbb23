// A call into vtime, in a modelled run or in a real one that is being recorded.
#pragma once

#include "mca_component/live_rank.hpp"
#include "mca_component/recording/recording.hpp"

namespace vtime {

// It stops the burst, and starts the next.
class MpiCall {
public:
    // Between MPI_Init and MPI_Finalize.
    static bool is_possible() {
        return LiveRank::active() != nullptr || Recording::active() != nullptr;
    }

    MpiCall() {
        if (LiveRank::active() != nullptr) {
            entry_.emplace();
        } else {
            const bool ended_burst = clock().end_burst();
            resumes_burst_ = !Recording::active()->is_in_call();
            Recording::active()->enter(ended_burst);
        }
    }
    MpiCall(const MpiCall&) = delete;
    MpiCall& operator=(const MpiCall&) = delete;
    ~MpiCall() {
        if (Recording* const recording = Recording::active(); !entry_ && recording != nullptr) {
            recording->leave();
            if (resumes_burst_) {
                recording->clock().begin_burst();
            }
        }
    }

    [[nodiscard]] RankClock& clock() const {
        return entry_ ? (*entry_)->clock() : Recording::active()->clock();
    }

private:
    std::optional<LiveRank::Entry> entry_;
    bool resumes_burst_ = false;
};

// Adds the event if the rank is being recorded. Inside a call.
void add_to_trace(const auto& event) {
    if (Recording* const recording = Recording::active()) {
        recording->recorder().add(event);
    }
}

} // namespace vtime
