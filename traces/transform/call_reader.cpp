#include "traces/transform/call_reader.hpp"

#include <utility>

namespace vtime::changing {

const Event* CallReader::next() {
    if (std::exchange(has_given_burst_, false)) {
        bursts_.pop_front();
    }
    is_new_ = !ahead_ && look_ahead();
    mark_.reset();
    if (!bursts_.empty()) {
        has_given_burst_ = true;
        return &bursts_.front().event;
    }
    mark_ = *ahead_ != nullptr ? reader_->call() : std::nullopt;
    return *std::exchange(ahead_, std::nullopt);
}

// Up to the next event that is no burst between calls. Returns whether that begins a call.
bool CallReader::look_ahead() {
    const Event* event = reader_->next();
    for (; !calls_.is_in_collective() && event != nullptr && is_one_of<event::Burst>(*event);
         event = reader_->next()) {
        const auto& burst = std::get<event::Burst>(*event);
        HeldBurst& held =
            bursts_.emplace_back(HeldBurst{burst, {burst.counts.begin(), burst.counts.end()}});
        std::get<event::Burst>(held.event).counts = held.counts;
    }
    ahead_ = event;
    return event != nullptr && calls_.take(*event, reader_->call());
}

} // namespace vtime::changing
