// Records collectives: their calls, and the background operations that the nonblocking ones start.
#pragma once

#include "mca_component/recording/recording.hpp"

namespace vtime {

// Around one call of a collective. It does nothing unless the rank is being recorded.
class RecordedCollective {
public:
    static bool is_wanted(const ompi_communicator_t* comm) {
        return Recording::active() != nullptr && !is_untimed(comm) &&
               !Recording::active()->is_in_window_call();
    }

    // Only if is_wanted(). It sets the event's context.
    RecordedCollective(ompi_communicator_t* comm, event::Collective collective);
    // The start of a step in the making of a communicator, which is no event by itself.
    explicit RecordedCollective(ompi_communicator_t* parent);
    RecordedCollective(const RecordedCollective&) = delete;
    RecordedCollective& operator=(const RecordedCollective&) = delete;
    ~RecordedCollective();

    // A nonblocking one has returned this.
    void set_request(ompi_request_t* request);

    // The innermost nonblocking one that is being started, or null.
    static RecordedCollective* starting() { return innermost_start; }
    [[nodiscard]] bool is_started_by_call() const { return is_started_by_call_; }
    BackgroundRecorder::BackgroundOp& background_op();

private:
    static inline RecordedCollective* innermost_start = nullptr;

    ompi_communicator_t* comm_;
    bool is_started_by_call_;
    RecordedCollective* outer_start_ = innermost_start;
    bool is_event_ = is_started_by_call_;
    bool is_link_ = !is_started_by_call_ || (outer_start_ != nullptr && outer_start_->is_link_);
    BackgroundRecorder::BackgroundOp* background_op_ = nullptr;
};

} // namespace vtime
