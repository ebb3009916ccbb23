#include "replay/doubts/choices.hpp"

#include <algorithm>
#include <utility>

namespace vtime::replaying {

void Choices::take(const Choice& choice, const Doubts::At& doubt) {
    constexpr std::size_t most_recent = 64;
    if (const auto reply = replied_at_.extract(choice.message.source)) {
        longest_task_ = std::max(longest_task_, choice.available - reply.mapped());
    }
    if (choice.was_alternative && note_overtaking(choice, doubt)) {
        was_reordered_ = true;
        // Otherwise no other rank can tell the order.
        if (has_sent_ || last_->holds_up_sender) {
            doubt.may_add(choice.wait_start - last_->wait_end);
        }
    }
    last_ = choice;
    has_sent_ = false;
    if (choice.accepts) {
        recent_.push_back(choice);
    }
    if (recent_.size() > most_recent) {
        const Instant start = older_.value_or(recent_.front()).wait_start;
        const Instant latest = older_.value_or(recent_.front()).available;
        older_ = recent_.front();
        older_->wait_start = start;
        older_->available = std::max(older_->available, latest);
        recent_.pop_front();
    }
}

// Returns whether an earlier choice would have taken it.
bool Choices::note_overtaking(const Choice& overtaken, const Doubts::At& doubt) {
    bool is_overtaken = false;
    const auto compare = [&](Choice& earlier) {
        if (earlier.call != overtaken.call && earlier.accepts->accepts(overtaken.message) &&
            std::tie(overtaken.available, overtaken.message.source) <
                std::tie(earlier.available, earlier.message.source)) {
            is_overtaken = true;
            const Instant idle_from = std::max(earlier.wait_start, overtaken.available);
            doubt.may_skip(idle_from,
                           earlier.is_answered ? overtaken.wait_start : earlier.wait_end);
            earlier.wait_end = std::min(earlier.wait_end, idle_from); // it has been counted
        }
    };
    std::ranges::for_each(recent_, compare);
    if (older_) {
        compare(*older_);
    }
    return is_overtaken;
}

void Choices::extend_last(Rank source, Instant now) {
    if (!recent_.empty() && recent_.back().message.source == source &&
        std::exchange(recent_.back().is_probe, false)) {
        recent_.back().wait_end = now;
    }
}

void Choices::note_send(Rank destination, Instant now) {
    has_sent_ = true;
    for (auto earlier = recent_.rbegin(); earlier != recent_.rend() && !earlier->is_answered;
         ++earlier) {
        earlier->is_answered = true;
    }
    if (last_ && last_->message.source == destination) {
        replied_at_.try_emplace(destination, now);
    }
}

void Choices::forget_alternatives() {
    recent_.clear();
    older_.reset();
}

void Choices::end_phase(const Doubts::At& doubt) {
    if (std::exchange(was_reordered_, false)) {
        doubt.may_add(longest_task_);
    }
    longest_task_ = {};
    replied_at_.clear();
}

} // namespace vtime::replaying
