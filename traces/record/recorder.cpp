#include "traces/record/recorder.hpp"

#include <algorithm>

namespace vtime {
namespace {

// So many long gaps of a run keep their places. Other gaps are placed to a part of its time so far.
constexpr std::size_t exact_cuts = 512;
constexpr int stretches_per_run = 64;
constexpr Duration shortest_full_stretch = std::chrono::microseconds{100};

constexpr std::size_t most_cuts = 1U << 14U;
constexpr std::size_t most_keys = 1U << 14U;

Duration length_of(const BurstTally& bursts) {
    return bursts.cpu + bursts.added + bursts.sleep;
}

} // namespace

event::Burst Recorder::burst_of(const BurstTally& bursts) const {
    event::Burst burst{bursts.cpu, bursts.sleep, bursts.added, bursts.clock_reads};
    burst.first_reading = bursts.first_reading;
    burst.last_reading = bursts.last_reading;
    if (bursts.counted != Duration{}) {
        burst.counts = std::span{bursts.counts}.first(counted_events_);
        burst.beyond_counts = bursts.counted - counters_.time_for(bursts.counts);
    }
    return burst;
}

void Recorder::add_bursts(const BurstTally& bursts) {
    // Under noise, work after a sleep is not the same as work before it.
    if (is_noisy_ && gap_.sleep != Duration{} && !is_polling_ && !bursts.is_empty()) {
        catch_up();
    }
    gap_.add(bursts);
}

Recorder Recorder::for_thread(ThreadNumber thread) const {
    Recorder other{*writer_, counters_, is_noisy_, cpu_speedup_};
    other.thread_ = thread;
    return other;
}

// Between two polls it is only a gap.
void Recorder::add_outside(const BurstTally& own, std::span<const event::Handoff> handoffs,
                           Duration delay) {
    if (!is_polling_ || !handoffs.empty()) {
        catch_up();
        return write(event::Outside{burst_of(own), handoffs});
    }
    gap_.added += std::exchange(delay_after_gap_, delay).value_or(Duration{});
    gap_.add(own);
}

std::optional<std::uint64_t> Recorder::write_held() {
    if (!is_polling_) {
        catch_up();
    }
    return events_so_far();
}

std::optional<std::uint64_t> Recorder::events_so_far() const {
    return held_test_ || is_polling_ || !gap_.is_empty() ? std::nullopt : std::optional{events_};
}

// By its length on the host, since that tells an interrupt or the turn of a loop from work.
std::optional<event::GapKind> Recorder::kind_of(const BurstTally& gap) const {
    using event::GapKind;
    const auto length = gap.cpu * cpu_speedup_ + gap.added;
    if (gap.sleep > Duration{}) {
        return GapKind::asleep;
    }
    if (length < event::least_long_gap) {
        const bool is_brief = length >= event::least_brief_gap || gap.added > Duration{};
        return is_brief ? std::optional{GapKind::brief} : std::nullopt;
    }
    return was_gap_long_ || length > event::longest_isolated_gap ||
                   gap.added >= event::least_long_gap
               ? GapKind::sustained
               : GapKind::isolated;
}

// Afterwards `next_` is the poll that the rank is making, or zero for the first of a run.
void Recorder::reach_next_poll() {
    if (!is_polling_ || cuts_.size() > most_cuts || failures_.size() > most_keys) {
        catch_up();
        next_ = {};
        return;
    }
    gap_.added += std::exchange(delay_after_gap_, std::nullopt).value_or(Duration{});
    next_ = last_;
    ++next_.polls;
    next_.is_idle = false;
    next_.bursts.add(gap_);
    const std::optional<event::GapKind> kind = kind_of(gap_);
    if (kind) {
        event::Gaps& gaps = next_.gaps.at(index_of(*kind));
        ++gaps.count;
        gaps.busy += gap_.cpu + gap_.added;
    }
    gap_.clear();
    was_gap_long_ = kind > event::GapKind::brief;
    const Duration so_far = length_of(next_.bursts);
    const bool is_stretch_full = so_far - length_of(cuts_.back().bursts) >
                                 std::max(so_far / stretches_per_run, shortest_full_stretch);
    if ((was_gap_long_ && cuts_.size() < exact_cuts) || (kind && is_stretch_full)) {
        cut(last_);
        cut(next_);
    } else if (last_.is_idle) {
        cut(next_);
    }
}

void Recorder::cut(const Mark& mark) {
    const auto place = std::ranges::lower_bound(cuts_, mark.polls, {}, &Mark::polls);
    if (place == cuts_.end() || place->polls != mark.polls) {
        cuts_.insert(place, mark);
    } else {
        place->is_idle |= mark.is_idle;
    }
}

bool Recorder::add_failed_poll(PollKey key, bool has_effect) {
    reach_next_poll();
    // A replay must not poll between the two, or it could find early what this one found.
    if (is_polling_ && has_effect) {
        cut(last_);
    }
    if (!is_polling_) {
        first_poll_ = take_call();
    }
    if (!std::exchange(is_polling_, true) || has_effect) {
        cut(next_);
    }
    const auto [failures, is_first] = failures_.try_emplace(key);
    if (is_first) {
        failures->second.first = next_;
    }
    failures->second.last = last_ = next_;
    return is_first;
}

void Recorder::note_polled(PollKey thing) {
    // What is never found must not pile up.
    if (polled_.size() > most_keys) {
        std::erase_if(polled_, [this](const auto& each) { return each.second != runs_; });
    }
    polled_.try_emplace(thing, runs_);
}

bool Recorder::take_polled_before(PollKey thing, std::uint64_t run) {
    const auto polled = polled_.extract(thing);
    return polled && polled.mapped() < run;
}

void Recorder::add_idle_poll() {
    reach_next_poll();
    if (!is_polling_) {
        return add(event::Progress{event::Progress::Kind::settle});
    }
    next_.is_idle = true;
    cut(last_);
    cut(next_);
    last_ = next_;
}

void Recorder::add_successful_test(const event::Wait& test, const void* variable) {
    catch_up();
    held_test_ = {variable,
                  take_call(),
                  test,
                  {test.slots.begin(), test.slots.end()},
                  {test.background_ops.begin(), test.background_ops.end()}};
}

// Its loop is still there, since the next failed poll writes it first.
void Recorder::write_held_test(event::Wait::Kind kind) {
    held_test_->test.kind = kind;
    held_test_->test.slots = held_test_->slots;
    held_test_->test.background_ops = held_test_->background_ops;
    write_call(held_test_->call);
    write(held_test_->test);
    BurstTally joined;
    for (const BurstTally& gap : held_test_->gaps) {
        if (kind == event::Wait::Kind::optional_test) {
            write(burst_of(gap));
            write(event::Progress{event::Progress::Kind::settle});
        } else {
            joined.add(gap);
        }
    }
    if (!joined.is_empty()) {
        gap_ = joined.add(gap_);
    }
    held_test_.reset();
}

void Recorder::test_tested() {
    constexpr std::size_t most_gaps = 32;
    std::vector<BurstTally>& gaps = held_test_->gaps;
    if (++held_test_->further_tests % held_test_->stride != 0) {
        return;
    }
    gaps.push_back(std::exchange(gap_, {}));
    if (gaps.size() == most_gaps) {
        for (std::size_t kept = 0; kept < most_gaps / 2; ++kept) {
            gaps[kept] = BurstTally{gaps[2 * kept]}.add(gaps[2 * kept + 1]);
        }
        gaps.resize(most_gaps / 2);
        held_test_->stride *= 2;
    }
}

void Recorder::wait_for_tested(std::vector<Slot>& slots,
                               std::vector<BackgroundId>& background_ops) {
    slots.insert(slots.end(), held_test_->slots.begin(), held_test_->slots.end());
    background_ops.insert(background_ops.end(), held_test_->background_ops.begin(),
                          held_test_->background_ops.end());
    write_held_test(event::Wait::Kind::optional_test);
}

// Turns the cuts into stretches.
void Recorder::close_run() {
    stretches_.clear();
    stretch_bursts_.clear();
    for (std::size_t end = 1; end < cuts_.size(); ++end) {
        const Mark& start = cuts_[end - 1];
        BurstTally& bursts = stretch_bursts_.emplace_back(cuts_[end].bursts).add(start.bursts, -1);
        bursts.sleep = bursts.own_sleep;
        event::GapsByKind gaps = cuts_[end].gaps;
        for (std::size_t kind = 0; kind < gaps.size(); ++kind) {
            gaps.at(kind).count -= start.gaps.at(kind).count;
            gaps.at(kind).busy -= start.gaps.at(kind).busy;
        }
        stretches_.push_back(
            {cuts_[end].polls - start.polls, burst_of(bursts), 0, start.is_idle, gaps});
    }
    is_polling_ = was_gap_long_ = false;
    cuts_.clear();
    failures_.clear();
    ++runs_;
}

void Recorder::write_run() {
    cut(last_);
    cut({last_.polls + 1, last_.bursts, false, last_.gaps});
    close_run();
    write_call(first_poll_);
    for (const event::Polls& polls : stretches_) {
        write(polls);
    }
}

std::span<const event::Polls> Recorder::end_loop(PollKey key) {
    if (!is_polling_ || !failures_.contains(key)) {
        return {};
    }
    reach_next_poll();
    if (!is_polling_) {
        return {};
    }
    const auto [first_failure, failure] = failures_.at(key);
    cut(first_failure);
    cut(failure);
    cut(last_);
    cut(next_);
    close_run();
    std::size_t kept = 0;
    std::uint64_t polls = 0;
    for (event::Polls& stretch : stretches_) {
        if (polls < first_failure.polls) {
            write_call(std::exchange(first_poll_, std::nullopt));
            write(stretch);
            ++kept;
        } else if (polls >= failure.polls) {
            stretch.of_others = stretch.count - (polls == failure.polls ? 1 : 0);
        }
        polls += stretch.count;
    }
    return std::span{stretches_}.subspan(kept);
}

} // namespace vtime
