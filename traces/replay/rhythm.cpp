#include "traces/replay/rhythm.hpp"

namespace vtime::replaying {
namespace {

__extension__ using Wide = __int128;

Duration part_of(Duration whole, Wide parts, std::uint64_t of) {
    const Wide part = whole.count() * parts / of;
    if (part > longest_run.count()) {
        throw_run_too_long();
    }
    return Duration{static_cast<std::int64_t>(part)};
}

Duration sum_of(Duration first, Duration second) {
    return after(Instant{first}, second).time_since_epoch();
}

} // namespace

Duration length_of(const PricedPolls& polls) {
    return sum_of(part_of(polls.cost, polls.count, 1), polls.bursts.length);
}

Rhythm::Rhythm(std::span<const PricedPolls> recorded, Duration poll_overhead, Timeline& timeline)
    : timeline_{timeline} {
    PricedPolls pace{.cost = poll_overhead};
    for (const PricedPolls& polls : recorded) {
        stretches_.push_back({polls, length_of(polls)});
        if (polls.cost > Duration{} && polls.work_gaps < polls.count) {
            pace.count += polls.count - polls.work_gaps;
            pace.bursts.length =
                sum_of(pace.bursts.length, polls.bursts.length - polls.work.length);
            pace.bursts.sleep += polls.bursts.sleep - polls.work.sleep;
        }
    }
    pace.count = std::max<std::uint64_t>(pace.count, 1);
    stretches_.push_back({pace, length_of(pace)});
}

bool Rhythm::can_end_loop() const {
    return is_past_recorded() || done_ + stretches_[next_].of_others < stretches_[next_].count;
}

Duration Rhythm::left_of(std::size_t stretch, Duration whole) const {
    return whole -
           (stretch == next_ ? part_of(whole, done_, stretches_[stretch].count) : Duration{});
}

Instant Rhythm::end() const {
    Duration left{};
    for (std::size_t stretch = next_; stretch + 1 < stretches_.size(); ++stretch) {
        left = sum_of(left, left_of(stretch, stretches_[stretch].length));
    }
    return timeline_.interruptions().finish(timeline_.now(), left);
}

Duration Rhythm::skip_to(Instant instant) {
    Duration worked{};
    do {
        worked += skip_in_stretch(instant);
    } while (timeline_.now() < instant);
    return worked;
}

void Rhythm::skip_recorded_to(Instant instant) {
    do {
        skip_in_stretch(instant);
    } while (timeline_.now() < instant && !is_past_recorded());
}

Duration Rhythm::possible_work_left() const {
    Duration left{};
    for (std::size_t stretch = next_; stretch < stretches_.size(); ++stretch) {
        left = sum_of(left, left_of(stretch, stretches_[stretch].possible_work));
    }
    return left;
}

void Rhythm::finish_work() {
    for (std::size_t place = next_; place < stretches_.size(); ++place) {
        if (const Stretch& stretch = stretches_[place]; stretch.work_gaps > 0) {
            timeline_.spend(left_of(place, part_of(stretch.cost, stretch.work_gaps, 1)));
            timeline_.add_bursts(left_of(place, stretch.work.length),
                                 left_of(place, stretch.work.sleep));
        }
    }
}

Duration Rhythm::skip_in_stretch(Instant instant) {
    const Stretch& stretch = stretches_[next_];
    const Interruptions& noise = timeline_.interruptions();
    const Duration wanted = part_of(stretch.length, done_, stretch.count) +
                            (noise.own_time_until(instant) - noise.own_time_until(timeline_.now()));
    const Wide length = std::max<Wide>(stretch.length.count(), 1);
    Wide until =
        std::max(Wide{done_} + 1, (wanted.count() * Wide{stretch.count} + length - 1) / length);
    until = is_past_recorded() ? until : std::min<Wide>(until, stretch.count);
    const auto passed = [&](Duration whole) {
        return part_of(whole, until, stretch.count) - part_of(whole, done_, stretch.count);
    };
    timeline_.spend(part_of(stretch.cost, until - done_, 1));
    timeline_.add_bursts(passed(stretch.bursts.length), passed(stretch.bursts.sleep));
    const Duration worked =
        passed(stretch.work.length + part_of(stretch.cost, stretch.work_gaps, 1));
    done_ = static_cast<std::uint64_t>(until % stretch.count);
    next_ += done_ == 0 && !is_past_recorded() ? 1 : 0;
    return worked;
}

} // namespace vtime::replaying
