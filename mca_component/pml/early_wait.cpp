#include "mca_component/pml/early_wait.hpp"

#include <algorithm>

namespace vtime {

bool EarlyWait::prepare(LiveRank& live, std::span<ompi_request_t* const> handles) {
    if (!live.may_run_ahead()) {
        return false;
    }
    receives_.clear();
    std::size_t provisional_sends = 0;
    for (ompi_request_t* const handle : handles) {
        Request* const request = Request::from(handle);
        if (request == nullptr || handle->req_state == OMPI_REQUEST_INACTIVE) {
            continue;
        }
        if (request->kind == Request::Kind::send && request->applied()) {
            provisional_sends += request->run.is_provisional ? 1 : 0;
        } else if (request->run.foreseeable && !request->applied() &&
                   receives_.size() < most_receives) {
            receives_.push_back(request);
        } else {
            return false;
        }
    }
    std::ranges::sort(receives_, {}, [](const Request* each) { return each->run.number; });
    return live.has_nothing_but(receives_.size(), provisional_sends);
}

bool EarlyWait::can_end(LiveRank& live) {
    if (live.data_plane().busy()) {
        return false;
    }
    found_.clear();
    for (const Request* const request : receives_) {
        const Envelope* const message =
            request->run.is_matched
                ? &request->run.envelope
                : live.data_plane().unexpected_queue()->find(*request->run.foreseeable, found_);
        // A request that fails is not freed, so its time could still matter.
        if (message == nullptr || !is_in_eager_buffer(message->payload) ||
            message->bytes > request->buffer.bytes()) {
            return false;
        }
        if (!request->run.is_matched) {
            found_.push_back(*message);
        }
    }
    return true;
}

void EarlyWait::receive(LiveRank& live) {
    receipts_.clear();
    auto found = found_.begin();
    for (Request* const request : receives_) {
        if (!request->run.is_matched) {
            live.match(*request, *found++);
        }
        if (!request->run.committed_at) {
            live.commit(*request, live.timeline().now());
        }
        const Envelope& envelope = request->run.envelope;
        receipts_.push_back(
            {request->id, envelope.sequence,
             live.timeline().receive_cost(envelope.bytes, live.reach_of(envelope.source))});
    }
}

} // namespace vtime
