// A replay's time, by where in the program it is spent.
#pragma once

#include "analysis/profile/call_log.hpp"

#include <array>

namespace vtime {

enum class Grouping : std::uint8_t { site, call, size, region };
inline constexpr auto grouping_names =
    std::to_array<std::string_view>({"site", "call", "size", "region"});

// Times are in seconds, and means over all ranks, but for those on the critical path.
struct ProfileRow {
    struct Cause {
        std::string call;
        std::string site;
        Rank rank{};      // that was waited for longest there
        double share = 0; // of `waiting`, that this site has caused
    };

    std::string name;
    std::string call{};     // only by site
    std::string function{}; // likewise
    std::uint64_t calls = 0;
    ByteCount bytes = 0;
    double mpi = 0;
    double waiting = 0;
    double compute = 0; // before the calls
    double path_mpi = 0;
    double path_compute = 0;
    std::optional<Cause> cause{};
};

struct Profile {
    Grouping grouping{};
    double predicted = 0;
    std::vector<ProfileRow> rows{}; // the most time in MPI first
};

Profile profile_of(const CallLog& log, const Summary& summary, Grouping grouping);

} // namespace vtime
