#include "mca_component/early_wait.hpp"

#include <algorithm>

namespace vtime {

bool EarlyWait::prepare(Session& session, std::span<ompi_request_t* const> handles) {
    if (!session.may_run_ahead()) {
        return false;
    }
    receives_.clear();
    std::size_t lagging_sends = 0;
    for (ompi_request_t* const handle : handles) {
        Request* const request = Request::from(handle);
        if (request == nullptr || handle->req_state == OMPI_REQUEST_INACTIVE) {
            continue;
        }
        if (request->kind == Request::Kind::send && request->applied()) {
            lagging_sends += request->run.lags ? 1 : 0;
        } else if (request->run.foreseeable && !request->applied() &&
                   receives_.size() < most_receives) {
            receives_.push_back(request);
        } else {
            return false;
        }
    }
    std::ranges::sort(receives_, {}, [](const Request* each) { return each->run.number; });
    return session.has_nothing_but(receives_.size(), lagging_sends);
}

bool EarlyWait::can_end(Session& session) {
    if (session.data_plane().busy()) {
        return false;
    }
    found_.clear();
    for (const Request* const request : receives_) {
        const Envelope* const message =
            request->run.is_matched
                ? &request->run.envelope
                : session.data_plane().mailbox()->find(*request->run.foreseeable, found_);
        // A request that fails is not freed, so its time could still matter.
        if (message == nullptr || !is_in_outbox(message->parcel) ||
            message->bytes > request->buffer.bytes()) {
            return false;
        }
        if (!request->run.is_matched) {
            found_.push_back(*message);
        }
    }
    return true;
}

void EarlyWait::receive(Session& session) {
    receipts_.clear();
    auto found = found_.begin();
    for (Request* const request : receives_) {
        if (!request->run.is_matched) {
            session.match(*request, *found++);
        }
        if (!request->run.committed_at) {
            session.commit(*request, session.timeline().now());
        }
        const Envelope& envelope = request->run.envelope;
        receipts_.push_back(
            {request->id, envelope.sequence,
             session.timeline().receive_cost(envelope.bytes, session.reach_of(envelope.source))});
    }
}

} // namespace vtime
