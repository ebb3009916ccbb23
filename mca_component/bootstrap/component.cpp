// The component that Open MPI loads. It is opened and closed in every job, selected or not, so
// nothing here acts before pmlm_init.
#include "mca_component/bootstrap/cluster.hpp"
#include "mca_component/bootstrap/job.hpp"
#include "mca_component/bootstrap/parameters.hpp"
#include "mca_component/bootstrap/refusals.hpp"
#include "mca_component/coll/collectives.hpp"
#include "mca_component/compat/guarded.hpp"
#include "mca_component/osc/one_sided.hpp"
#include "mca_component/pml/real_pml.hpp"
#include "support/input_error.hpp"

#include <fmt/format.h>

extern "C" {
__attribute__((visibility("default"))) extern mca_pml_base_component_t mca_pml_vtime_component;
}

namespace vtime {
namespace {

// Not a smart pointer: an exit() without MPI_Finalize must not close components.
RealPml* real_pml = nullptr;
mca_pml_base_module_t own_module;
ompi_hook_base_component_t hooks;

// The first that Open MPI calls.
int register_component() {
    if (const std::optional<std::string> difference = difference_from_build()) {
        const char* const selection = std::getenv("OMPI_MCA_pml");
        if (selection == nullptr || std::string_view{selection} != "vtime") {
            return OMPI_ERR_NOT_AVAILABLE;
        }
        const char* const rank = std::getenv("PMIX_RANK");
        end_job_at_start(rank == nullptr || std::string_view{rank} == "0",
                         fmt::format("the plugin does not fit this Open MPI: {}. Build vtime again "
                                     "with this one, or the program with that one",
                                     *difference));
    }
    register_parameters(mca_pml_vtime_component.pmlm_version);
    return OMPI_SUCCESS;
}

// Of "ob1,vtime" Open MPI would run ob1 and say nothing, and the user would read host times.
int open_component() {
    const char* const selection = ompi_pml_base_framework.framework_selection;
    const std::string_view names = selection != nullptr ? selection : "";
    if (!names.starts_with('^') && names.find(',') != std::string_view::npos) {
        end_job_at_start(own_rank() == Rank{0},
                         fmt::format("\"--mca pml {}\": select vtime alone, and name the PML that "
                                     "moves the bytes in pml_vtime_real_pml",
                                     names));
    }
    return OMPI_SUCCESS;
}

int close_component() {
    delete std::exchange(real_pml, nullptr);
    return OMPI_SUCCESS;
}

void on_init_bottom(int /*argc*/, char** /*argv*/, int /*requested*/, int* provided) {
    ompi_mpi_thread_provided = *provided = start_job(
        read_parameters(), real_pml->component().pmlm_version.mca_component_name, *provided);
}

int enable(bool enable) {
    name_component(mca_pml_vtime_component.pmlm_version);
    return real_pml->module().pml_enable(enable);
}

mca_pml_base_module_t* init_component(int* priority, bool progress_threads, bool /*threads*/) {
    refuse_unsupported_start();
    ompi_mpi_thread_multiple = false;
    try {
        real_pml = new RealPml{read_parameters().real_pml, progress_threads};
    } catch (const InputError& error) {
        end_job_at_start(own_rank() == Rank{0}, error.what());
    }
    announce_vtime();
    if (read_parameters().platform != no_platform) {
        prepare_cluster();
    }
    install_collectives();
    install_one_sided();
    hooks.hookm_mpi_init_bottom = guarded<on_init_bottom>;
    hooks.hookm_mpi_finalize_top = guarded<finish_job>;
    ompi_hook_base_register_callbacks(&hooks);

    // Open MPI publishes the selected component's name, and the real PML insists on its own.
    name_component(mca_pml_vtime_component.pmlm_version,
                   real_pml->component().pmlm_version.mca_component_name);
    // Until the end of MPI_Init, every call goes straight to the real PML.
    own_module = real_pml->module();
    own_module.pml_enable = enable;
    *priority = 100;
    return &own_module;
}

int finalize_component() {
    stop_engine();
    const auto finalize = real_pml->component().pmlm_finalize;
    return finalize != nullptr ? finalize() : OMPI_SUCCESS;
}

mca_pml_base_component_t make_component() noexcept {
    mca_pml_base_component_t component{};
    component.pmlm_version = pml_interface();
    name_component(component.pmlm_version);
    component.pmlm_version.mca_register_component_params = guarded<register_component>;
    component.pmlm_version.mca_open_component = guarded<open_component>;
    component.pmlm_version.mca_close_component = guarded<close_component>;
    component.pmlm_init = guarded<init_component>;
    component.pmlm_finalize = finalize_component;
    return component;
}

} // namespace
} // namespace vtime

mca_pml_base_component_t mca_pml_vtime_component = vtime::make_component();
