#include "mca_component/pml/run_ahead.hpp"

#include "mca_component/live_rank.hpp"

#include <algorithm>

namespace vtime {
namespace {

constexpr std::size_t most_early_receives = 64;
constexpr std::size_t most_provisional_sends = 128;

} // namespace

void RunAhead::catch_up_if(bool needs_true_time) {
    RankClock& clock = live_.clock();
    if (needs_true_time || provisional_sends_.size() >= most_provisional_sends) {
        clock.catch_up();
    }
    for (; !clock.is_ahead() && !provisional_sends_.empty(); provisional_sends_.pop_back()) {
        Request& send = *provisional_sends_.back();
        live_.model().requests()[send.id].completes_at += clock.deferred().total;
        send.run.is_provisional = false;
    }
}

void RunAhead::note_provisional_send(Request& send) {
    live_.model().requests()[send.id].completes_at = live_.clock().provisional_now();
    send.run.is_provisional = true;
    provisional_sends_.push_back(&send);
}

bool RunAhead::may_leave(std::span<const RequestId> awaited) {
    if (live_.data_plane().unexpected_queue() == nullptr || live_.needs_true_time() ||
        claims_ > 0 || !live_.clock().may_run_ahead()) {
        return false;
    }
    receives_.clear();
    std::size_t provisional_sends = 0;
    for (const RequestId id : awaited) {
        // The model's own requests are only in calls that need the true time.
        Request* const request = live_.handles().find(id);
        if (request->kind == Request::Kind::send && request->applied()) {
            provisional_sends += request->run.is_provisional ? 1 : 0;
        } else if (request->run.foreseeable && !request->applied() &&
                   receives_.size() < most_early_receives) {
            receives_.push_back(request);
        } else {
            return false;
        }
    }
    std::ranges::sort(receives_, {}, [](const Request* each) { return each->run.number; });
    return live_.model().requests().pending() == receives_.size() &&
           provisional_sends_.size() == provisional_sends &&
           live_.slot().run_ahead.has_room(std::max<std::size_t>(receives_.size(), 1));
}

bool RunAhead::has_all_messages() {
    if (live_.data_plane().busy()) {
        return false;
    }
    found_.clear();
    for (const Request* const request : receives_) {
        const Envelope* const message =
            request->run.is_matched
                ? &live_.model().requests()[request->id].envelope
                : live_.data_plane().unexpected_queue()->find(*request->run.foreseeable, found_);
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

void RunAhead::leave(BlockNumber block) {
    RankModel& model = live_.model();
    left_ = block;
    taken_.assign(receives_.empty() ? 1 : 0, {});
    auto found = found_.begin();
    for (const Request* const request : receives_) {
        const RequestId id = request->id;
        if (!request->run.is_matched) {
            live_.on_matched({id, *found++});
        }
        if (!model.requests()[id].is_committed()) {
            model.hear(notice::Completed{id, notice::Outcome::done, model.timeline().now()});
        }
        taken_.push_back({id, model.requests()[id].envelope.sequence});
    }
}

void RunAhead::end_wait(std::span<const RequestId> awaited) {
    for (std::size_t next = 0; next < awaited.size() && !provisional_sends_.empty(); ++next) {
        forget(*live_.handles().find(awaited[next]));
    }
    if (const BlockNumber block = std::exchange(left_, {}); block != BlockNumber::none) {
        live_.slot().run_ahead.leave(block, taken_, live_.clock().provisional_now(),
                                     collectives_ > 0);
        live_.clock().run_ahead(block);
    }
}

} // namespace vtime
