// The order of several replays of one trace, as far as the trace settles it.
//
// Two platforms are compared in the same reading of the trace. So a doubt that moves both alike,
// such as the spread of the bursts, does not hide a gap between them, however wide their ranges.
#pragma once

#include "analysis/sweep/outcome.hpp"
#include "replay/replay.hpp"

namespace vtime {

// One of the replays that are compared.
struct Contender : Timing {
    std::string name{}; // for people
    const ReplayPlan* plan = nullptr;
    UsedLinks links{};
};

// `plan` must outlive the result.
Contender contender_of(std::string_view name, const ReplayPlan& plan, const Timing& timing,
                       UsedLinks links);

// A smaller gap is a tie.
inline constexpr double least_gap = 0.001;

enum class Margin : std::uint8_t {
    clear, // a gap in every reading
    tie,   // not so, and no reading has a noticeable one
    open,  // either could be noticeably faster, or they could be level
};

inline constexpr auto margin_names = std::to_array<std::string_view>({"clear", "tie", "open"});

// One time over another. Zero or infinity is no bound.
struct Gap {
    double ratio = 1; // in the likeliest reading
    double low = 1;
    double high = 1;

    [[nodiscard]] double width() const { return high - low; }
    [[nodiscard]] Margin margin() const;
};

inline bool is_bound(double ratio) {
    return ratio > 0 && std::isfinite(ratio);
}

// The time of `behind` over that of `ahead`.
Gap gap_between(const Timing& ahead, const Timing& behind);

struct Standing {
    Gap to_best{};
    // From 1. Each shares the place of the fastest one that it is not clearly behind.
    std::size_t place = 1;
    Margin margin{}; // to those in the same place; clear if there are none
};

// Their indices, the fastest first.
std::vector<std::size_t> fastest_first(std::span<const Contender> contenders);

std::vector<Standing> standings_of(std::span<const Contender> contenders);

// The same by any measure. `order` has the best first, and `gap_of` takes one ahead and one behind.
std::vector<Standing> standings_by(std::span<const std::size_t> order,
                                   const std::function<Gap(std::size_t, std::size_t)>& gap_of);

// "2", "1 (tie)" or "1 (open)".
std::string place_text(const Standing& standing);

// "1.045x", "1.045x (1.040 to 1.052)" or "unknown". Empty if the best takes no time.
std::string ratio_text(const Standing& standing);

} // namespace vtime
