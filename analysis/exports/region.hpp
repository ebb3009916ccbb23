// What a viewer calls a stretch of a rank's time.
#pragma once

#include "traces/event.hpp"

#include <optional>
#include <string>

namespace vtime::exports {

enum class RegionId : std::uint32_t {};
inline constexpr RegionId no_region{std::numeric_limits<std::uint32_t>::max()};

struct Region {
    enum class Role : std::uint8_t {
        compute,
        category,
        point_to_point,
        barrier,
        one_to_all,
        all_to_one,
        all_to_all,
        other_collective,
        one_sided,
        other_call,
        internal, // a step that Open MPI takes for itself, as inside a collective
    };

    Role role{};
    std::string name; // valid UTF-8
};

// None for an event that is no call. A trace is taken below MPI's interface, so MPI_Sendrecv, for
// one, appears as its parts.
std::optional<Region> region_of(const Event& event, bool in_collective);

// It alone sends two values for the one that it fetches.
constexpr bool compares_and_swaps(const event::OneSided& access) {
    return access.kind == AccessKind::exchange && access.written > access.read;
}

// For viewers that group or colour: "compute", "collective" and so on.
std::string_view family_of(Region::Role role);

} // namespace vtime::exports
