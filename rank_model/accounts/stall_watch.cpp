#include "rank_model/accounts/stall_watch.hpp"

#include <algorithm>
#include <span>
#include <utility>

namespace vtime {
namespace {

constexpr std::uint64_t least_visits = 10;
constexpr int least_stall_ratio = 3;
constexpr Duration shortest_stall = std::chrono::milliseconds{1};

} // namespace

// Its place is known only now that the calls after it are.
void StallWatch::book_last_burst() {
    const auto known = places_.find(gaps_);
    Place* const place = known != places_.end() ? &known.value() : add_place();
    if (place == nullptr) {
        return;
    }
    if (last_.length > shortest_stall / least_stall_ratio) {
        keep_last_burst(*place);
    }
    ++place->visits;
    place->total = std::min(place->total + last_.length, longest_run);
}

// Places that were seldom visited make room. Null if there is none all the same.
[[gnu::noinline]] StallWatch::Place* StallWatch::add_place() {
    constexpr std::size_t most_places = 1024;
    if (places_.size() == most_places && !is_full_) {
        for (auto place = places_.begin(); place != places_.end();) {
            place = place->second.visits < least_visits ? places_.erase(place) : std::next(place);
        }
        is_full_ = places_.size() > most_places - most_places / 8;
    }
    return places_.size() < most_places ? &places_[gaps_] : nullptr;
}

// A first visit often allocates, reads or sets up.
[[gnu::noinline]] void StallWatch::keep_last_burst(Place& place) const {
    if (!place.longest) {
        place.longest = std::make_unique<LongVisits>();
    }
    if (Visit& shortest = place.longest->back(); last_.length > shortest.length) {
        shortest = last_;
        shortest.is_programs_own |= place.visits == 0;
        std::ranges::sort(*place.longest, std::greater{}, &Visit::length);
    }
}

// What comes back at one place, such as output or a rebuilt neighbour list, is the program's own.
// So only a few visits may be suspects, and they must stand out from all the others.
void StallWatch::add_suspects(const Place& place, std::vector<SuspectBurst>& suspects) const {
    constexpr std::uint64_t visits_for_a_further_stall = 500;
    constexpr std::uint64_t least_collectives = 32;
    const LongVisits& longest = *place.longest;
    const std::size_t rare =
        std::min<std::uint64_t>(2 + place.visits / visits_for_a_further_stall, longest.size() - 1);
    const auto stands_out = [&](const Visit& visit) {
        return visit.length > shortest_stall &&
               visit.length / least_stall_ratio > longest.at(rare).length;
    };
    const std::span outliers{longest.begin(), std::ranges::find_if_not(longest, stands_out)};
    Duration rest = place.total;
    for (const Visit& visit : outliers) {
        rest = std::max(rest - visit.length, Duration{});
    }
    for (const Visit& visit : outliers) {
        if (!visit.is_programs_own) {
            suspects.push_back(
                {visit.length, rest / static_cast<std::int64_t>(place.visits - outliers.size()),
                 visit.number, static_cast<double>(visit.number) / static_cast<double>(bursts_),
                 last_.collectives >= least_collectives ? visit.collectives : 0});
        }
    }
}

std::vector<SuspectBurst> StallWatch::suspects() const {
    std::vector<SuspectBurst> suspects;
    for (const auto& [gaps, place] : places_) {
        if (place.longest && place.visits >= least_visits) {
            add_suspects(place, suspects);
        }
    }
    std::ranges::sort(suspects, std::greater{}, &SuspectBurst::excess);
    suspects.resize(std::min(suspects.size(), most_suspects));
    return suspects;
}

} // namespace vtime
