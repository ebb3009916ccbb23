#include "analysis/exports/otf2/definitions.hpp"

#include "analysis/exports/text.hpp"
#include "support/input_error.hpp"

#include <algorithm>
#include <numeric>

namespace vtime::exports {
namespace {

constexpr std::uint64_t serial_of_world = 0;
constexpr std::uint64_t serial_of_self = 1;

std::pair<OTF2_RegionRole, OTF2_Paradigm> otf2_role_of(Region::Role role) {
    switch (role) {
    case Region::Role::compute:
    case Region::Role::category:
        return {OTF2_REGION_ROLE_CODE, OTF2_PARADIGM_USER};
    case Region::Role::point_to_point:
        return {OTF2_REGION_ROLE_POINT2POINT, OTF2_PARADIGM_MPI};
    case Region::Role::barrier:
        return {OTF2_REGION_ROLE_BARRIER, OTF2_PARADIGM_MPI};
    case Region::Role::one_to_all:
        return {OTF2_REGION_ROLE_COLL_ONE2ALL, OTF2_PARADIGM_MPI};
    case Region::Role::all_to_one:
        return {OTF2_REGION_ROLE_COLL_ALL2ONE, OTF2_PARADIGM_MPI};
    case Region::Role::all_to_all:
        return {OTF2_REGION_ROLE_COLL_ALL2ALL, OTF2_PARADIGM_MPI};
    case Region::Role::other_collective:
        return {OTF2_REGION_ROLE_COLL_OTHER, OTF2_PARADIGM_MPI};
    case Region::Role::one_sided:
        return {OTF2_REGION_ROLE_RMA, OTF2_PARADIGM_MPI};
    default:
        return {OTF2_REGION_ROLE_FUNCTION, OTF2_PARADIGM_MPI};
    }
}

} // namespace

class Otf2Definitions::Writer {
public:
    explicit Writer(Otf2Archive& archive)
        : archive_{archive}, writer_{
                                 archive.check(OTF2_Archive_GetGlobalDefWriter(archive.get()))} {}

    // `write` is one of the library's OTF2_GlobalDefWriter functions. Text becomes a reference.
    template <auto write, class... Fields> void define(const Fields&... fields) {
        // Braces, so that strings are numbered from left to right with any compiler.
        const std::tuple references{writer_, reference(fields)...};
        archive_.check(std::apply(write, references));
    }

    void define_machine(const Job& job) {
        constexpr OTF2_SystemTreeNodeRef machine = 0;
        const auto tree_node = [](std::size_t node) { return node + 1; };
        define<OTF2_GlobalDefWriter_WriteSystemTreeNode>(
            machine, valid_utf8(job.platform_name), "machine", OTF2_UNDEFINED_SYSTEM_TREE_NODE);
        define<OTF2_GlobalDefWriter_WriteSystemTreeNodeDomain>(machine,
                                                               OTF2_SYSTEM_TREE_DOMAIN_MACHINE);
        for (std::size_t node = 0; node < job.node_names.size(); ++node) {
            define<OTF2_GlobalDefWriter_WriteSystemTreeNode>(tree_node(node), job.node_names[node],
                                                             "node", machine);
            define<OTF2_GlobalDefWriter_WriteSystemTreeNodeDomain>(
                tree_node(node), OTF2_SYSTEM_TREE_DOMAIN_SHARED_MEMORY);
        }
        for (std::size_t rank = 0; rank < job.event_counts.size(); ++rank) {
            const std::string name = fmt::format("rank {}", rank);
            define<OTF2_GlobalDefWriter_WriteLocationGroup>(
                rank, name, OTF2_LOCATION_GROUP_TYPE_PROCESS,
                tree_node(index_of(job.fabric.node_of(id_at<Rank>(rank)))),
                OTF2_UNDEFINED_LOCATION_GROUP);
            define<OTF2_GlobalDefWriter_WriteLocation>(rank, name, OTF2_LOCATION_TYPE_CPU_THREAD,
                                                       job.event_counts[rank], rank);
        }
    }

    void define_group(OTF2_GroupRef group, OTF2_GroupType type,
                      const std::vector<std::uint64_t>& members) {
        define<OTF2_GlobalDefWriter_WriteGroup>(group, "", type, OTF2_PARADIGM_MPI,
                                                OTF2_GROUP_FLAG_NONE, members.size(),
                                                members.data());
    }

private:
    template <class Field> auto reference(const Field& field) {
        if constexpr (std::is_convertible_v<Field, std::string_view>) {
            const auto [entry, is_new] = strings_.try_emplace(std::string{field}, strings_.size());
            if (is_new) {
                archive_.check(
                    OTF2_GlobalDefWriter_WriteString(writer_, entry->second, entry->first.c_str()));
            }
            return entry->second;
        } else {
            return field;
        }
    }

    Otf2Archive& archive_;
    OTF2_GlobalDefWriter* writer_;
    std::unordered_map<std::string, OTF2_StringRef> strings_;
};

OTF2_GroupRef Otf2Definitions::group(const std::vector<Rank>& members) {
    const auto [entry, is_new] = group_refs_.try_emplace(members, first_group + groups_.size());
    if (is_new) {
        Group& group = groups_.emplace_back(Group{&entry->first, {}});
        for (const Rank member : members) {
            group.places.emplace_back(member, group.places.size());
        }
        std::ranges::sort(group.places);
    }
    return entry->second;
}

OTF2_CommRef Otf2Definitions::communicator(const Membership& membership) {
    const auto [entry, is_new] =
        communicator_refs_.try_emplace(membership.serial, communicators_.size());
    if (is_new) {
        communicators_.push_back(
            {membership.serial,
             membership.serial == serial_of_self ? self_group : group(*membership.members),
             membership.remote_members ? std::optional{group(*membership.remote_members)}
                                       : std::nullopt});
    }
    return entry->second;
}

OTF2_RmaWinRef Otf2Definitions::window(const Membership& membership) {
    const auto [entry, is_new] =
        window_refs_.try_emplace(communicator(membership), windows_.size());
    if (is_new) {
        windows_.push_back(entry->first);
    }
    return entry->second;
}

std::uint32_t Otf2Definitions::place_of(Rank rank, const Membership& membership) {
    const Communicator& sides = communicators_[communicator(membership)];
    if (sides.group == self_group) {
        return 0;
    }
    for (const OTF2_GroupRef side : {sides.group, sides.other_group.value_or(sides.group)}) {
        const auto& places = groups_[side - first_group].places;
        const auto found = std::ranges::lower_bound(places, std::pair{rank, 0U});
        if (found != places.end() && found->first == rank) {
            return found->second;
        }
    }
    throw InputError{fmt::format("the trace addresses rank {} on a communicator that it is not in",
                                 index_of(rank))};
}

void Otf2Definitions::write(Otf2Archive& archive, const Job& job) const {
    // Readers expect each rank's own definitions, of which there are none.
    archive.check(OTF2_Archive_OpenDefFiles(archive.get()));
    for (std::size_t rank = 0; rank < job.event_counts.size(); ++rank) {
        archive.check(OTF2_Archive_CloseDefWriter(
            archive.get(), archive.check(OTF2_Archive_GetDefWriter(archive.get(), rank))));
    }
    archive.check(OTF2_Archive_CloseDefFiles(archive.get()));

    Writer writer{archive};
    writer.define<OTF2_GlobalDefWriter_WriteClockProperties>(
        Duration::period::den, 0, job.end.time_since_epoch().count() + 1, OTF2_UNDEFINED_TIMESTAMP);
    writer.define<OTF2_GlobalDefWriter_WriteParadigm>(OTF2_PARADIGM_MPI, "MPI",
                                                      OTF2_PARADIGM_CLASS_PROCESS);
    writer.define_machine(job);
    for (std::size_t id = 0; id < job.regions.size(); ++id) {
        const Region& region = job.regions[id];
        const auto [role, paradigm] = otf2_role_of(region.role);
        writer.define<OTF2_GlobalDefWriter_WriteRegion>(id, region.name, region.name,
                                                        family_of(region.role), role, paradigm,
                                                        OTF2_REGION_FLAG_NONE, "", 0, 0);
    }
    write_communicators(writer, job.event_counts.size());
}

void Otf2Definitions::write_communicators(Writer& writer, std::size_t ranks) const {
    std::vector<std::uint64_t> members(ranks);
    std::iota(members.begin(), members.end(), 0);
    writer.define_group(all_locations, OTF2_GROUP_TYPE_COMM_LOCATIONS, members);
    writer.define_group(self_group, OTF2_GROUP_TYPE_COMM_SELF, {});
    for (OTF2_GroupRef index = 0; index < groups_.size(); ++index) {
        members.resize(groups_[index].members->size());
        std::ranges::transform(*groups_[index].members, members.begin(), index_of<Rank>);
        writer.define_group(first_group + index, OTF2_GROUP_TYPE_COMM_GROUP, members);
    }
    for (OTF2_CommRef id = 0; id < communicators_.size(); ++id) {
        const auto& [serial, group, other_group] = communicators_[id];
        const std::string name = serial == serial_of_world  ? "MPI_COMM_WORLD"
                                 : serial == serial_of_self ? "MPI_COMM_SELF"
                                                            : fmt::format("communicator {}", id);
        if (other_group) {
            writer.define<OTF2_GlobalDefWriter_WriteInterComm>(
                id, name, group, *other_group, OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE);
        } else {
            writer.define<OTF2_GlobalDefWriter_WriteComm>(id, name, group, OTF2_UNDEFINED_COMM,
                                                          OTF2_COMM_FLAG_NONE);
        }
    }
    for (OTF2_RmaWinRef id = 0; id < windows_.size(); ++id) {
        writer.define<OTF2_GlobalDefWriter_WriteRmaWin>(id, fmt::format("window {}", id),
                                                        windows_[id],
                                                        OTF2_RMA_WIN_FLAG_CREATE_DESTROY_EVENTS);
    }
}

} // namespace vtime::exports
