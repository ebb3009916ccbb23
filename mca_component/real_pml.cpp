#include "mca_component/real_pml.hpp"

#include "platform_models/input_error.hpp"
#include "platform_models/spelling.hpp"

#include <fmt/core.h>

namespace vtime {
namespace {

// These wrap another PML and move nothing themselves.
constexpr std::string_view wrappers = "vtime,v,monitoring";

// "--mca pml vtime" has hidden the site's own choice, such as Debian's "^ucx".
std::string default_selection() {
    const std::string site = value_in_parameter_files("pml");
    if (site.empty() || site.find("vtime") != std::string::npos) {
        return fmt::format("^{}", wrappers);
    }
    return site.starts_with('^') ? fmt::format("{},{}", site, wrappers) : site;
}

} // namespace

RealPml::RealPml(const std::string& wanted, bool progress_threads)
    : selection_{wanted.empty() ? default_selection() : wanted}, framework_{
                                                                     ompi_pml_base_framework} {
    if (wanted.find("vtime") != std::string::npos || wanted.starts_with('^')) {
        throw InputError{fmt::format("real_pml = {} must name a PML that moves bytes, such as ob1",
                                     in_quotes(wanted))};
    }
    // A name that is not installed is ours to report, once; Open MPI would on every rank.
    std::string others = fmt::format("^{}", wrappers);
    framework_.framework_selection = wanted.empty() ? selection_.data() : others.data();
    OBJ_CONSTRUCT(&framework_.framework_components, opal_list_t);
    OBJ_CONSTRUCT(&framework_.framework_failed_components, opal_list_t);
    if (mca_base_framework_components_register(&framework_, MCA_BASE_REGISTER_DEFAULT) ==
        OPAL_SUCCESS) {
        bool installed = wanted.empty();
        for_each_component(framework_, [&](const mca_base_component_list_item_t& entry) {
            installed |= wanted == entry.cli_component->mca_component_name;
        });
        framework_.framework_selection = selection_.data();
        if (installed && mca_base_framework_components_open(&framework_, MCA_BASE_OPEN_DEFAULT) ==
                             OPAL_SUCCESS) {
            choose(progress_threads);
        }
    }
    if (module_ == nullptr) {
        throw InputError{fmt::format("no PML can move the bytes: real_pml = {} is not installed, "
                                     "or cannot run on this host",
                                     in_quotes(selection_))};
    }
    close_components(framework_, [this](std::string_view name) {
        return name != component_->pmlm_version.mca_component_name;
    });
}

void RealPml::choose(bool progress_threads) {
    int best_priority = -1;
    for_each_component(framework_, [&](const mca_base_component_list_item_t& entry) {
        const auto* other = reinterpret_cast<const mca_pml_base_component_t*>(entry.cli_component);
        int priority = best_priority;
        const mca_pml_base_module_t* module = other->pmlm_init(&priority, progress_threads, false);
        if (module == nullptr) {
            return;
        }
        if (priority > best_priority) {
            best_priority = priority;
            module_ = module;
            std::swap(component_, other);
        }
        if (other != nullptr && other->pmlm_finalize != nullptr) {
            other->pmlm_finalize();
        }
    });
}

RealPml::~RealPml() {
    mca_base_framework_components_close(&framework_, nullptr);
}

} // namespace vtime
