// OTF2's global definitions: the machine, the regions, and the groups, communicators and windows.
#pragma once

#include "analysis/exports/otf2/library.hpp"
#include "analysis/exports/region.hpp"
#include "platform_models/routing/fabric.hpp"
#include "traces/group.hpp"

#include <map>
#include <unordered_map>

namespace vtime::exports {

class Otf2Definitions {
public:
    struct Job {
        std::string platform_name;
        const Fabric& fabric;
        std::vector<std::string> node_names;
        std::vector<std::uint64_t> event_counts; // by rank
        std::span<const Region> regions;
        Instant end;
    };

    // These define what they have not seen before.
    OTF2_GroupRef group(const std::vector<Rank>& members);
    OTF2_CommRef communicator(const Membership& membership);
    OTF2_RmaWinRef window(const Membership& membership);
    // As MPI numbers it: on an intercommunicator, within its own side.
    std::uint32_t place_of(Rank rank, const Membership& membership);

    void write(Otf2Archive& archive, const Job& job) const;

private:
    class Writer;

    // Before those of groups_.
    static constexpr OTF2_GroupRef all_locations = 0;
    static constexpr OTF2_GroupRef self_group = 1;
    static constexpr OTF2_GroupRef first_group = 2;

    struct Group {
        const std::vector<Rank>* members;
        std::vector<std::pair<Rank, std::uint32_t>> places; // sorted
    };

    struct Communicator {
        std::uint64_t serial;
        OTF2_GroupRef group;
        std::optional<OTF2_GroupRef> other_group;
    };

    void write_communicators(Writer& writer, std::size_t ranks) const;

    std::map<std::vector<Rank>, OTF2_GroupRef> group_refs_;
    std::vector<Group> groups_;
    std::unordered_map<std::uint64_t, OTF2_CommRef> communicator_refs_; // by serial
    std::vector<Communicator> communicators_;
    std::unordered_map<OTF2_CommRef, OTF2_RmaWinRef> window_refs_;
    std::vector<OTF2_CommRef> windows_;
};

} // namespace vtime::exports
