#include "mca_component/pml/real_pml.hpp"

#include "launch/diagnostics.hpp"
#include "launch/launcher.hpp"
#include "support/input_error.hpp"
#include "support/spelling.hpp"
#include "support/text_file.hpp"

#include <fmt/format.h>

namespace vtime {
namespace {

// These wrap another PML and move nothing themselves.
constexpr std::string_view wrappers = "vtime,v,monitoring";

bool selects_vtime(std::string_view selection) {
    return !selection.starts_with('^') && selection.find("vtime") != std::string_view::npos;
}

// "--mca pml vtime" has hidden the site's own choice: in mpirun's environment, or in a file such as
// Debian's, with its "^ucx".
std::string site_selection() {
    std::string inherited = launcher_variable("OMPI_MCA_pml").value_or("");
    if (!inherited.empty() && !selects_vtime(inherited)) {
        if (ranks_on_this_host() >= ranks_in_job()) {
            return inherited;
        }
        // All ranks must choose alike, and the other hosts cannot see it.
        if (own_rank() == Rank{0}) {
            warn(fmt::format("\"--mca pml vtime\" has replaced OMPI_MCA_pml={0}. On several hosts, "
                             "add \"--mca pml_vtime_real_pml {0}\", or use \"vtime run\".",
                             inherited));
        }
    }
    const std::string in_files = value_in_parameter_files("pml");
    return selects_vtime(in_files) ? "" : in_files;
}

std::string without_wrappers(const std::string& selection) {
    if (selection.empty()) {
        return fmt::format("^{}", wrappers);
    }
    return selection.starts_with('^') ? fmt::format("{},{}", selection, wrappers) : selection;
}

} // namespace

RealPml::RealPml(const std::string& wanted, bool progress_threads)
    : selection_{without_wrappers(wanted.empty() ? site_selection() : wanted)},
      framework_{ompi_pml_base_framework} {
    if (selects_vtime(wanted)) {
        throw InputError{fmt::format("real_pml = {} must name a PML that moves bytes, such as ob1",
                                     in_quotes(wanted))};
    }
    // A name that is not installed is ours to report, once; Open MPI would on every rank.
    const bool excludes = selection_.starts_with('^');
    std::string others = without_wrappers("");
    framework_.framework_selection = excludes ? selection_.data() : others.data();
    OBJ_CONSTRUCT(&framework_.framework_components, opal_list_t);
    OBJ_CONSTRUCT(&framework_.framework_failed_components, opal_list_t);
    if (mca_base_framework_components_register(&framework_, MCA_BASE_REGISTER_DEFAULT) ==
        OPAL_SUCCESS) {
        std::vector<std::string_view> missing = pieces_of(selection_, ",");
        for_each_component(framework_, [&](const mca_base_component_list_item_t& entry) {
            std::erase(missing, entry.cli_component->mca_component_name);
        });
        const bool installed = excludes || missing.empty();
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
