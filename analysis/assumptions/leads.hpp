// Whether the order of platforms holds if their assumed figures are off, and which figure flips it.
#pragma once

#include "analysis/assumptions/moves.hpp"
#include "analysis/sweep/workers.hpp"

namespace vtime {

enum class Firmness : std::uint8_t {
    nothing_assumed,
    holds,         // with all assumed figures against it at once
    holds_singly,  // with any one of them against it
    flips,         // one figure is enough
    replay_failed, // so it is not known
};

inline constexpr auto firmness_names = std::to_array<std::string_view>(
    {"nothing_assumed", "holds", "holds_singly", "flips", "replay_failed"});

struct Flip {
    Move move;
    // Where the two are level. It is searched for only for the first few.
    std::optional<double> position{};
};

// That of one contender over another.
struct Lead {
    std::size_t ahead = 0;
    std::size_t behind = 0;
    Firmness firmness{};
    std::vector<Flip> flips{}; // those that need the least of their range first
    std::string failure{};
};

struct TestedLeads {
    std::vector<Lead> leads;
    std::size_t replays = 0;
};

// The clear leads among `members`, which index `contenders`: over each, that of the fastest and
// that of the nearest.
std::vector<Lead> leads_among(std::span<const Contender> contenders,
                              std::span<const std::size_t> members);

TestedLeads test_leads(const Trace& trace, std::span<const Contender> contenders,
                       std::vector<Lead> leads, const Workers& workers);

// All that is known of the order of several replays.
struct Comparison {
    std::vector<Contender> contenders;
    std::vector<Standing> standings = standings_of(contenders);
    std::optional<TestedLeads> assumptions{}; // absent if they were not varied
};

} // namespace vtime
