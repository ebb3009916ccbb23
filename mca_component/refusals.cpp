#include "mca_component/refusals.hpp"

#include "coordination/diagnostics.hpp"
#include "mca_component/ompi.hpp"

#include <fmt/format.h>

#include <span>
#include <vector>

namespace vtime {
namespace {

// The lowest rank that has vtime looks at all the others, and speaks for them.
void refuse_ranks_without_vtime(std::size_t ranks) {
    constexpr std::size_t most_named = 8;
    std::vector<std::size_t> without;
    for (std::size_t index = 0; index < ranks; ++index) {
        const Rank rank = id_at<Rank>(index);
        if (rank == own_rank()) {
            continue;
        }
        if (!has_announced_vtime(rank)) {
            without.push_back(index);
        } else if (rank < own_rank()) {
            return;
        }
    }
    if (!without.empty()) {
        end_job(fmt::format(
            "vtime runs on only some ranks: not on rank {}{}. Give \"--mca pml "
            "vtime\" once, for the whole job.",
            fmt::join(std::span{without}.first(std::min(without.size(), most_named)), ", "),
            without.size() > most_named ? ", ..." : ""));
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

} // namespace

void refuse_unsupported_job() {
    const auto ranks = static_cast<std::size_t>(ompi_comm_size(MPI_COMM_WORLD));
    const bool is_rank_zero = own_rank() == Rank{0};
    if (ompi_mpi_comm_parent != MPI_COMM_NULL) {
        end_job_at_start(is_rank_zero, "this job was started by MPI_Comm_spawn, and vtime models "
                                       "only the ranks that mpirun started");
    }
    if (ranks_on_this_host() != ranks) {
        end_job_at_start(is_rank_zero,
                         fmt::format("the job spans more than one host ({} of its {} ranks are on "
                                     "this one), and vtime runs on one. Use --oversubscribe.",
                                     ranks_on_this_host(), ranks));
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
}

} // namespace vtime
