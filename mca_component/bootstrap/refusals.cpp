#include "mca_component/bootstrap/refusals.hpp"

#include "launch/diagnostics.hpp"
#include "launch/launcher.hpp"
#include "mca_component/compat/ompi.hpp"
#include "support/short_list.hpp"

#include <fmt/format.h>

#include <vector>

namespace vtime {
namespace {

constexpr const char* version_key = "pml.vtime.version";

// Hosts exchange raw structures, and each rank applies some timing rules, so the number of the
// release is not enough.
std::string own_version() {
    constexpr const char* checksum =
#include "mca_component/sources.checksum"
        ;
    return fmt::format("{}.{}.{} from sources {}", VTIME_MAJOR_VERSION, VTIME_MINOR_VERSION,
                       VTIME_RELEASE_VERSION, checksum);
}

// The lowest rank that has vtime looks at all the others, and speaks for them.
void refuse_ranks_without_vtime(std::size_t ranks) {
    constexpr std::size_t most_named = 8;
    std::vector<std::size_t> without;
    for (std::size_t index = 0; index < ranks; ++index) {
        const Rank rank = id_at<Rank>(index);
        if (rank == own_rank()) {
            continue;
        }
        const std::optional<std::string> theirs = published_by(rank, version_key);
        if (!theirs) {
            without.push_back(index);
        } else if (rank < own_rank()) {
            return;
        } else if (*theirs != own_version()) {
            end_job(fmt::format(
                "host {} has vtime {}, and host {} has {}; install one version on all hosts",
                host_name_of(rank), *theirs, host_name_of(own_rank()), own_version()));
        }
    }
    if (!without.empty()) {
        end_job(fmt::format(
            "vtime runs on only some ranks: not on rank {}. Give \"--mca pml vtime\" once, for "
            "the whole job, and install this version on host {}.",
            short_list(without, most_named), host_name_of(id_at<Rank>(without.front()))));
    }
}

// These stand in for functions of any signature: they use no argument and do not return.
[[noreturn]] void refuse_spawn() noexcept {
    end_job("the application calls MPI_Comm_spawn, and vtime models only the ranks that mpirun "
            "started");
}

[[noreturn]] void refuse_connection() noexcept {
    end_job("the application calls MPI_Comm_connect, MPI_Comm_accept or MPI_Comm_join, and vtime "
            "models only the ranks that mpirun started");
}

constexpr std::string_view no_sessions =
    "the application uses Sessions (MPI_Session_init, or communicators from groups), and vtime "
    "models only the world of MPI_Init";

[[noreturn]] void refuse_session() noexcept {
    end_job(no_sessions);
}

[[noreturn]] void refuse_partitioned() noexcept {
    end_job("the application calls MPI_Psend_init or MPI_Precv_init, and vtime does not model "
            "partitioned communication");
}

} // namespace

void announce_vtime() {
    publish(version_key, own_version());
}

void refuse_unsupported_start() {
    if (!is_in_world_init()) {
        end_job_at_start(own_rank() == Rank{0}, no_sessions);
    }
    // Open MPI then runs each process as a job of its own.
    if (const std::optional<std::string> sign = foreign_launch();
        sign && ranks_in_job() == 1 && std::getenv("OMPI_COMM_WORLD_SIZE") == nullptr) {
        end_job(fmt::format("this process is one of several ({}), but to Open MPI it is a job of "
                            "one rank. It was started by another MPI's mpirun, or by srun without "
                            "--mpi=pmix. Use the mpirun of Open MPI {}",
                            *sign, VTIME_OMPI_VERSION));
    }
    if (has_fault_tolerance()) {
        end_job_at_start(own_rank() == Rank{0}, "vtime does not run with fault tolerance (ULFM)");
    }
}

void refuse_unsupported_job() {
    const auto ranks = static_cast<std::size_t>(ompi_comm_size(MPI_COMM_WORLD));
    const bool is_rank_zero = own_rank() == Rank{0};
    if (ompi_mpi_comm_parent != MPI_COMM_NULL) {
        end_job_at_start(is_rank_zero, "this job was started by MPI_Comm_spawn, and vtime models "
                                       "only the ranks that mpirun started");
    }
    refuse_ranks_without_vtime(ranks);
}

void refuse_unsupported_calls() {
    for (const char* symbol : {"PMPI_Comm_spawn", "PMPI_Comm_spawn_multiple"}) {
        replace_function(symbol, refuse_spawn);
    }
    for (const char* symbol : {"PMPI_Comm_connect", "PMPI_Comm_accept", "PMPI_Comm_join"}) {
        replace_function(symbol, refuse_connection);
    }
    if (has_mpi_4) {
        for (const char* symbol : {"PMPI_Session_init", "PMPI_Comm_create_from_group",
                                   "PMPI_Intercomm_create_from_groups"}) {
            replace_function(symbol, refuse_session);
        }
        replace_function("PMPI_Psend_init", refuse_partitioned);
        replace_function("PMPI_Precv_init", refuse_partitioned);
    }
}

} // namespace vtime
