#include "replay/doubts/burst_readings.hpp"

#include <bit>

namespace vtime::replaying {

OwnShares own_shares_of(const Stalls& stalls) {
    OwnShares shares;
    for (const auto& [rank, burst] : stalls.list) {
        shares[{rank, burst.number}] =
            to_seconds(burst.usual) / to_seconds(std::max(burst.length, Duration{1}));
    }
    return shares;
}

BurstReadings::BurstReadings(BurstReading reading, const TraceInfo& trace, Rank rank,
                             StallWatch* watch)
    : reading_{reading}, jitter_{trace.jitter}, rank_{rank}, watch_{watch} {
    if (reading.without_stalls != nullptr) {
        next_stall_ = reading.without_stalls->lower_bound({rank, 0});
    }
}

void BurstReadings::show_to_watch(const Event& event) {
    if (const auto* const burst = std::get_if<event::Burst>(&event)) {
        watch_->note_burst(burst->cpu, collectives_, burst->spread.has_value());
    } else if (const auto* const send = std::get_if<event::Send>(&event)) {
        watch_->note_call(std::bit_width(send->bytes) << 8U);
    } else if (const auto* const collective = std::get_if<event::Collective>(&event)) {
        watch_->note_call((index_of(collective->call.operation) + 1) << 16U);
        ++collectives_;
    } else {
        watch_->note_call(event.index());
    }
}

const Event& BurstReadings::read(const Event& event, Event& changed) {
    if (watch_ != nullptr) {
        show_to_watch(event);
    }
    const auto* const burst = std::get_if<event::Burst>(&event);
    if (burst == nullptr) {
        return event;
    }
    const std::pair place{rank_, bursts_++};
    if (burst->spread) {
        return reading_.of_spread == Reading::likeliest ? event : read_spread(*burst, changed);
    }
    measured_once_ = std::min(measured_once_ + burst->cpu, longest_run);
    if (reading_.without_stalls == nullptr || next_stall_ == reading_.without_stalls->end() ||
        next_stall_->first != place) {
        return event;
    }
    event::Burst& own = changed.emplace<event::Burst>(*burst);
    own.cpu = multiplied_by(own.cpu, next_stall_++->second);
    return changed;
}

// The longest reading is the second quickest run of each burst. Nothing was measured below the
// quickest, but a host is often slow for all runs together. So the shortest reading takes all
// bursts to be too long by as much as runs differ on average.
[[gnu::noinline]] const Event& BurstReadings::read_spread(const event::Burst& burst,
                                                          Event& changed) const {
    const Duration length = std::max(burst.cpu + burst.sleep, Duration{1});
    const double factor =
        reading_.of_spread == Reading::longest
            ? 1 + to_seconds(event::jitter_of(*burst.spread, length)) / to_seconds(length)
            : 1 / (1 + jitter_);
    event::Burst& read = changed.emplace<event::Burst>(burst);
    read.cpu = multiplied_by(read.cpu, factor);
    read.sleep = multiplied_by(read.sleep, factor);
    return changed;
}

} // namespace vtime::replaying
