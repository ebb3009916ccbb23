#include "replay/poll_schedule.hpp"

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

PollSchedule::PollSchedule(std::span<const PricedPolls> recorded, Duration poll_overhead,
                           Timeline& timeline)
    : timeline_{timeline} {
    PricedPolls pace{.cost = poll_overhead};
    for (const PricedPolls& polls : recorded) {
        phases_.push_back({polls, length_of(polls)});
        if (polls.cost > Duration{} && polls.work_gaps < polls.count) {
            pace.count += polls.count - polls.work_gaps;
            pace.bursts.length =
                sum_of(pace.bursts.length, polls.bursts.length - polls.work.length);
            pace.bursts.sleep += polls.bursts.sleep - polls.work.sleep;
        }
    }
    pace.count = std::max<std::uint64_t>(pace.count, 1);
    phases_.push_back({pace, length_of(pace)});
}

bool PollSchedule::can_end_loop() const {
    return is_past_recorded() || done_ + phases_[next_].of_others < phases_[next_].count;
}

Duration PollSchedule::left_of(std::size_t phase, Duration whole) const {
    return whole - (phase == next_ ? part_of(whole, done_, phases_[phase].count) : Duration{});
}

Instant PollSchedule::end() const {
    Duration left{};
    for (std::size_t phase = next_; phase + 1 < phases_.size(); ++phase) {
        left = sum_of(left, left_of(phase, phases_[phase].length));
    }
    return timeline_.interruptions().finish(timeline_.now(), left);
}

Duration PollSchedule::skip_to(Instant instant) {
    Duration worked{};
    do {
        worked += skip_in_phase(instant);
    } while (timeline_.now() < instant);
    return worked;
}

void PollSchedule::skip_recorded_to(Instant instant) {
    do {
        skip_in_phase(instant);
    } while (timeline_.now() < instant && !is_past_recorded());
}

Duration PollSchedule::possible_work_left() const {
    Duration left{};
    for (std::size_t phase = next_; phase < phases_.size(); ++phase) {
        left = sum_of(left, left_of(phase, phases_[phase].possible_work));
    }
    return left;
}

void PollSchedule::finish_work() {
    for (std::size_t place = next_; place < phases_.size(); ++place) {
        if (const Phase& phase = phases_[place]; phase.work_gaps > 0) {
            timeline_.spend(left_of(place, part_of(phase.cost, phase.work_gaps, 1)));
            timeline_.add_bursts(left_of(place, phase.work.length),
                                 left_of(place, phase.work.sleep));
        }
    }
}

Duration PollSchedule::skip_in_phase(Instant instant) {
    const Phase& phase = phases_[next_];
    const Interruptions& noise = timeline_.interruptions();
    const Duration wanted = part_of(phase.length, done_, phase.count) +
                            (noise.own_time_until(instant) - noise.own_time_until(timeline_.now()));
    const Wide length = std::max<Wide>(phase.length.count(), 1);
    Wide until =
        std::max(Wide{done_} + 1, (wanted.count() * Wide{phase.count} + length - 1) / length);
    until = is_past_recorded() ? until : std::min<Wide>(until, phase.count);
    const auto passed = [&](Duration whole) {
        return part_of(whole, until, phase.count) - part_of(whole, done_, phase.count);
    };
    timeline_.spend(part_of(phase.cost, until - done_, 1));
    timeline_.add_bursts(passed(phase.bursts.length), passed(phase.bursts.sleep));
    const Duration worked = passed(phase.work.length + part_of(phase.cost, phase.work_gaps, 1));
    done_ = static_cast<std::uint64_t>(until % phase.count);
    next_ += done_ == 0 && !is_past_recorded() ? 1 : 0;
    return worked;
}

} // namespace vtime::replaying
