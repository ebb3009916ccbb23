#include "replay/doubts/doubts.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace vtime::replaying {
namespace {

// By Cause: its name in JSON, and what it means.
constexpr auto cause_texts = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"work_between_polls",
     "The program computes or sleeps between polls, and the trace does not say "
     "whether that is work that it needs, or only fills a wait"},
    {"test_would_fail",
     "A poll that succeeded in the recording would fail here, and the trace does "
     "not say what the program does meanwhile"},
    {"poll_would_succeed",
     "A poll that failed in the recording would succeed here, and the program "
     "may then skip what it did meanwhile"},
    {"wildcard", "A wildcard would match messages in another order here, and the replay keeps the "
                 "recorded one"},
    {"choice_of_request", "Requests complete in another order here, and the replay takes them in "
                          "the recorded one"},
    {"cancel", "A cancel would end otherwise here, and the replay keeps its recorded outcome"},
    {"clock_loop",
     "A loop reads the clock in each turn, so it may run for a fixed time and not for "
     "its recorded number of turns"},
    {"clock_spin",
     "The program reads the clock over and over, so it may be waiting for a deadline"},
    {"shared_value", "An atomic operation would find another value here, and the replay keeps the "
                     "course that the recorded value led to"},
    {"unseen_flag", "A loop watches memory for a change that the trace does not show, and the "
                    "replay keeps its recorded number of turns"},
});
static_assert(cause_texts.size() == index_of(Cause::unseen_flag) + 1);

void add_capped(Duration& sum, Duration more) {
    sum = std::min(sum + std::min(more, longest_run), longest_run);
}

Duration most_of_any_rank(const std::map<Rank, Duration>& by_rank) {
    Duration most{};
    for (const auto& [rank, time] : by_rank) {
        most = std::max(most, time);
    }
    return most;
}

} // namespace

// Old intervals are forgotten. One that overlaps them then counts twice, which is on the safe side.
void Cover::add(Instant from, Instant to) {
    constexpr std::size_t most_remembered = 1U << 14U;
    auto next = recent_.upper_bound(from);
    if (next != recent_.begin() && std::prev(next)->second >= from) {
        --next;
    }
    for (; next != recent_.end() && next->first <= to; next = recent_.erase(next)) {
        from = std::min(from, next->first);
        to = std::max(to, next->second);
        length_ -= next->second - next->first;
    }
    recent_.emplace_hint(next, from, to);
    add_capped(length_, to - from);
    if (recent_.size() > most_remembered) {
        recent_.erase(recent_.begin());
    }
}

void Doubts::At::note(Duration weight) const {
    Tally& tally = doubts_.tallies_[cause_];
    tally.weight += to_seconds(weight);
    const std::uint64_t count = ++tally.doubt.count;
    if (weight > tally.heaviest) {
        tally.heaviest = weight;
        const auto [name, explanation] = cause_texts.at(index_of(cause_));
        tally.doubt = {name, explanation, count, rank_, call_, reader_.position()};
    }
}

void Doubts::At::needs_readings(Duration difference) const {
    if (difference > Duration{}) {
        doubts_.need_readings_ = true;
        note(difference);
    }
}

void Doubts::At::may_skip(Instant from, Instant to) const {
    if (to > from) {
        doubts_.skipped_.add(from, to);
        note(to - from);
    }
}

void Doubts::At::may_save(Duration time) const {
    if (time > Duration{}) {
        add_capped(doubts_.saved_[rank_], time);
        note(time);
    }
}

void Doubts::At::may_add(Duration time) const {
    if (time > Duration{}) {
        add_capped(doubts_.added_[rank_], time);
        note(time);
    }
}

void Doubts::At::is_unbounded(Sides sides) const {
    doubts_.has_low_ &= sides == Sides::high;
    doubts_.has_high_ &= sides == Sides::low;
    note(longest_run);
}

// Ranks that wait for each other lose the same time together, so theirs are not added up.
PredictedRange Doubts::around(Instant predicted) const {
    PredictedRange range;
    if (has_low_) {
        range.low = std::max(predicted - skipped_.length() - most_of_any_rank(saved_), Instant{});
    }
    if (has_high_) {
        range.high = predicted + most_of_any_rank(added_);
    }
    return range;
}

std::vector<Doubt> Doubts::list() const {
    std::multimap<double, Doubt, std::greater<>> by_weight;
    for (const auto& [cause, tally] : tallies_) {
        by_weight.emplace(tally.weight, tally.doubt);
    }
    std::vector<Doubt> doubts;
    for (const auto& [weight, doubt] : by_weight) {
        doubts.push_back(doubt);
    }
    return doubts;
}

std::string describe(const Doubt& doubt) {
    return fmt::format("{}. The range depends on {} of rank {} ({}).", doubt.explanation,
                       doubt.call, index_of(doubt.rank), doubt.position);
}

} // namespace vtime::replaying
