#include "replay/doubts/clocks.hpp"

#include "support/seeded.hpp"

#include <algorithm>
#include <utility>

namespace vtime::replaying {
namespace {

constexpr int least_turns = 3;

// Whether a spin ended on passing a time with few digits. By chance, one in twenty does at most.
bool is_round(Duration length, Duration turn) {
    const Duration latest = length + turn;
    const Duration window = 5 * turn + std::chrono::nanoseconds{1};
    Duration unit{1};
    while (unit / 20 < window && unit <= latest / 10) {
        unit *= 10;
    }
    return unit / 20 >= window && latest % unit <= window;
}

} // namespace

Duration ClockSpins::length_of(const Spin& spin, Reading reading, const Doubts::At& doubt) {
    const Duration spun = spin.burst.last_reading - spin.burst.first_reading;
    const Duration rest = std::max(spin.recorded - spun, Duration{});
    const Duration priced_rest =
        rest == Duration{} || spin.priced == spin.recorded
            ? rest
            : from_picoseconds(static_cast<double>(rest.count()) * to_seconds(spin.priced) /
                               to_seconds(spin.recorded));
    const Duration as_long = priced_rest + spun;
    round_lead_ +=
        is_round(spun, spun / static_cast<std::int64_t>(spin.burst.clock_reads)) ? 1 : -1;
    if (round_lead_ > 0) {
        return as_long;
    }
    const Duration to_same_time =
        std::max(Instant{spin.burst.last_reading} - spin.start, priced_rest);
    const auto [shortest, longest] = std::minmax({spin.priced, as_long, to_same_time});
    doubt.needs_readings(longest - shortest);
    return std::array{spin.priced, shortest, longest}.at(index_of(reading));
}

void ClockLoops::note_reads(const event::Burst& burst, Instant end) {
    reads_ += burst.clock_reads;
    present_ = {burst.last_reading, end};
}

void ClockLoops::note_call(std::uint64_t kind, bool has_readings, const Doubts::At& doubt) {
    if (reads_ > 0) {
        end_point(has_readings, doubt);
    }
    calls_ = scrambled(calls_ + kind + 1);
}

[[gnu::noinline]] void ClockLoops::end_point(bool has_readings, const Doubts::At& doubt) {
    // Now and then a turn may do something more.
    constexpr int most_other_turns = 3;
    const bool is_odd = reads_ % 2 == 1;
    const std::uint64_t turn = std::exchange(calls_, 0) + std::exchange(reads_, 0);
    if (points_++ == 0) {
        first_ = present_;
    } else if (turn == turn_ && is_odd) {
        other_turns_ = 0;
        turns_ = std::min(turns_ + 1, least_turns);
        if (turns_ == least_turns) {
            has_readings ? bound_loop(doubt) : doubt.is_unbounded(Sides::both);
        }
    } else if (turns_ < least_turns || ++other_turns_ > most_other_turns) {
        turn_ = turn;
        turns_ = 1;
        loop_start_ = previous_;
        saved_before_ = saved_;
        added_before_ = added_;
    }
    previous_ = present_;
}

// The last turn may go unnoticed, and a deadline is overshot by up to one more.
void ClockLoops::bound_loop(const Doubts::At& doubt) {
    const auto lateness_since = [this](const Point& origin) {
        return (present_.replayed - origin.replayed) - (present_.recorded - origin.recorded);
    };
    const auto capped = [](Duration time) {
        return std::clamp(time, -longest_run / 4, longest_run / 4);
    };
    const Duration slack = 2 * capped(std::max(present_.replayed - previous_.replayed,
                                               present_.recorded - previous_.recorded));
    const Duration in_loop = capped(lateness_since(loop_start_));
    const Duration in_all = capped(lateness_since(first_));
    const Duration whole_loop = capped(present_.replayed - loop_start_.replayed);
    const Duration saved = capped(
        std::max(saved_before_ + in_loop, std::min(in_all, saved_before_ + whole_loop)) + slack);
    const Duration added = capped(std::max(added_before_ - in_loop, -in_all) + slack);
    doubt.may_save(saved - std::exchange(saved_, std::max(saved_, saved)));
    doubt.may_add(added - std::exchange(added_, std::max(added_, added)));
}

} // namespace vtime::replaying
