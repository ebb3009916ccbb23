// A second, tiny component: it warns of a job that has vtime's parameters and runs without vtime.
// The PML cannot, since Open MPI does not even load it where another one is named.
//
// It is opened in every job, perhaps of another Open MPI, so it uses nothing that differs.
#include "mca_component/compat/ompi.hpp"

#include <unistd.h>

#include <cstdio>

extern "C" {
__attribute__((visibility("default"))) extern ompi_hook_base_component_t mca_hook_vtime_component;
}

namespace {

// From the command line or the environment. One in a parameter file is a default for all jobs.
const char* setting_for_vtime() {
    for (char** variable = environ; *variable != nullptr; ++variable) {
        if (const std::string_view setting = *variable;
            setting.starts_with("OMPI_MCA_pml_vtime_") || setting == "OMPI_MCA_pml=vtime") {
            return *variable + std::string_view{"OMPI_MCA_"}.size();
        }
    }
    return nullptr;
}

void warn_if_unselected(int /*argc*/, char** /*argv*/, int /*requested*/, int* /*provided*/) {
    const char* const selection = ompi_pml_base_framework.framework_selection;
    const char* const setting = setting_for_vtime();
    if (setting == nullptr || (selection != nullptr && std::string_view{selection} == "vtime")) {
        return;
    }
    int rank = 0;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        static_cast<void>(std::fprintf(stderr,
                                       "vtime: warning: %s has no effect, since this job's PML is "
                                       "not vtime (--mca pml vtime). "
                                       "Its times are this host's, and no prediction.\n",
                                       setting));
    }
}

ompi_hook_base_component_t make_component() noexcept {
    ompi_hook_base_component_t component{};
    component.hookm_version = vtime::component_header("hook", 1, 0);
    vtime::name_component(component.hookm_version);
    component.hookm_mpi_init_bottom = warn_if_unselected;
    return component;
}

} // namespace

ompi_hook_base_component_t mca_hook_vtime_component = make_component();
