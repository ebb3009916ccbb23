#include "mca_component/coll/split_type.hpp"

#include "mca_component/bootstrap/job.hpp"
#include "mca_component/compat/guarded.hpp"
#include "mca_component/mpi_call.hpp"

#include <strings.h>

#include <algorithm>
#include <cstring>

namespace vtime {
namespace {

constexpr const char* resource_key = "mpi_hw_resource_type";

struct Resource {
    int type;
    const char* name;
    std::optional<NodePart> part; // absent for the whole node
};

// Widest first. As in Open MPI, even a "cluster" is one node.
constexpr auto resources = std::to_array<Resource>({
    {OMPI_COMM_TYPE_CLUSTER, "cluster", {}},
    {OMPI_COMM_TYPE_CU, "cu", {}},
    {OMPI_COMM_TYPE_HOST, "host", {}},
    {MPI_COMM_TYPE_SHARED, "mpi_shared_memory", {}},
    {OMPI_COMM_TYPE_BOARD, "board", {}},
    {OMPI_COMM_TYPE_NUMA, "numanode", NodePart::numa},
    {OMPI_COMM_TYPE_SOCKET, "socket", NodePart::package},
    {OMPI_COMM_TYPE_L3CACHE, "l3cache", NodePart::l3_cache},
    {OMPI_COMM_TYPE_L2CACHE, "l2cache", NodePart::l2_cache},
    {OMPI_COMM_TYPE_L1CACHE, "l1cache", NodePart::l1_cache},
    {OMPI_COMM_TYPE_CORE, "core", NodePart::core},
    {OMPI_COMM_TYPE_HWTHREAD, "hwthread", NodePart::thread},
});

template <class Predicate> const Resource* find_resource(Predicate wanted) {
    const auto* const found = std::find_if(resources.begin(), resources.end(), wanted);
    return found == resources.end() ? nullptr : found;
}

bool is_shared_with(const Resource& resource, Rank other) {
    const RankLocation& own = location_of(own_rank());
    const RankLocation& location = location_of(other);
    return location.node == own.node &&
           (!resource.part ||
            location.parts.at(index_of(*resource.part)) == own.parts.at(index_of(*resource.part)));
}

const Resource* named_in(MPI_Info info) {
    std::array<char, MPI_MAX_INFO_VAL + 1> name{};
    int found = 0;
    if (info != MPI_INFO_NULL) {
        PMPI_Info_get(info, resource_key, MPI_MAX_INFO_VAL, name.data(), &found);
    }
    return find_resource([&](const Resource& each) {
        return strncasecmp(name.data(), each.name, std::strlen(each.name)) == 0;
    });
}

const Resource* widest_that_divides(MPI_Comm comm) {
    return find_resource([&](const Resource& each) {
        for (int member = 0; member < ompi_group_size(comm->c_remote_group); ++member) {
            if (!is_shared_with(each, world_rank_of(comm, member))) {
                return true;
            }
        }
        return false;
    });
}

// The lowest rank of the world that shares it names the new group.
int colour_of(const Resource* resource) {
    if (resource == nullptr) {
        return MPI_UNDEFINED;
    }
    int colour = 0;
    while (!is_shared_with(*resource, id_at<Rank>(colour))) {
        ++colour;
    }
    return colour;
}

void note_resource(MPI_Comm comm, const Resource& resource) {
    MPI_Info info = MPI_INFO_NULL;
    PMPI_Info_create(&info);
    PMPI_Info_set(info, resource_key, resource.name);
    keep_hints(comm, info);
    PMPI_Info_free(&info);
}

int split_type(MPI_Comm comm, int type, int key, MPI_Info info, MPI_Comm* result) {
    if (ompi_comm_invalid(comm) != 0) {
        return PMPI_Comm_split(comm, 0, key, result); // which reports it
    }
    const Resource* resource = find_resource([&](const auto& each) { return each.type == type; });
    const bool by_hardware = type == split_guided || type == split_unguided;
    if (info == nullptr || (resource == nullptr && !by_hardware && type != MPI_UNDEFINED)) {
        const int error = info == nullptr ? MPI_ERR_INFO : MPI_ERR_ARG;
        PMPI_Comm_call_errhandler(comm, error);
        return error;
    }
    if (Recording::active() != nullptr) {
        const MpiCall call;
        add_to_trace(event::SplitByNode{});
    }
    if (Recording::active() != nullptr && Recording::active()->is_real()) {
        const Resource* const guide = type == split_guided ? named_in(info) : nullptr;
        const int wanted = guide != nullptr ? guide->type : MPI_UNDEFINED;
        return ompi_comm_split_type(comm, type == split_guided ? wanted : type, key, &info->super,
                                    result);
    }
    if (by_hardware) {
        resource = type == split_guided ? named_in(info) : widest_that_divides(comm);
    }
    const int error = PMPI_Comm_split(comm, colour_of(resource), key, result);
    if (error == MPI_SUCCESS && resource != nullptr) {
        keep_hints(*result, info);
        if (by_hardware) {
            note_resource(*result, *resource);
        }
    }
    return error;
}

} // namespace

void install_split_type() {
    // Not ompi_comm_split_type, which the real one-sided components use to find the real host.
    replace_function("PMPI_Comm_split_type", guarded<split_type>);
}

} // namespace vtime
