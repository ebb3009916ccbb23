#include "mca_component/bootstrap/parameters.hpp"

#include "support/input_error.hpp"
#include "support/spelling.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

namespace vtime {
namespace {

// Open MPI owns the strings.
std::array<char*, option_table.size()> values{};

void refuse_unknown_parameters() {
    constexpr std::string_view prefix = "OMPI_MCA_pml_vtime_";
    std::array<std::string_view, option_table.size()> known;
    std::ranges::transform(option_table, known.begin(), &OptionInfo::name);
    for (char** variable = environ; *variable != nullptr; ++variable) {
        const std::string_view setting{*variable};
        if (!setting.starts_with(prefix)) {
            continue;
        }
        const auto name = setting.substr(0, setting.find('=')).substr(prefix.size());
        if (std::find(known.begin(), known.end(), name) == known.end()) {
            throw InputError{fmt::format("this vtime has no parameter pml_vtime_{}; the nearest is "
                                         "pml_vtime_{}",
                                         name, nearest(name, known))};
        }
    }
}

} // namespace

void register_parameters(const mca_base_component_t& component) {
    for (std::size_t i = 0; i < option_table.size(); ++i) {
        values.at(i) = nullptr;
        mca_base_component_var_register(&component, option_table.at(i).name,
                                        option_table.at(i).help, MCA_BASE_VAR_TYPE_STRING, nullptr,
                                        0, mca_base_var_flag_t{}, OPAL_INFO_LVL_1,
                                        MCA_BASE_VAR_SCOPE_READONLY, &values.at(i));
    }
}

Options read_parameters() {
    refuse_unknown_parameters();
    Options options;
    for (std::size_t i = 0; i < option_table.size(); ++i) {
        options.*option_table.at(i).value = values.at(i) != nullptr ? values.at(i) : "";
    }
    return options;
}

} // namespace vtime
