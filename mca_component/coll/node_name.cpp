#include "mca_component/coll/node_name.hpp"

#include "mca_component/bootstrap/job.hpp"
#include "mca_component/compat/ompi.hpp"

#include <cstdio>

namespace vtime {
namespace {

std::uint32_t own_node = 0;

int get_node_name(char* name, int* length) {
    if (name == nullptr || length == nullptr) {
        PMPI_Comm_call_errhandler(MPI_COMM_WORLD, MPI_ERR_ARG);
        return MPI_ERR_ARG;
    }
    *length = std::snprintf(name, MPI_MAX_PROCESSOR_NAME, "node%u", own_node);
    return MPI_SUCCESS;
}

} // namespace

void install_node_name() {
    own_node = location_of(own_rank()).machine_node;
    replace_function("PMPI_Get_processor_name", get_node_name);
}

} // namespace vtime
