#include "mca_component/compat/ompi.hpp"

extern "C" {
#include <ompi/attribute/attribute.h>
#include <opal/mca/base/mca_base_vari.h>
#include <opal/mca/patcher/base/base.h>
#if OMPI_MAJOR_VERSION < 5
#include <opal/mca/pmix/pmix.h>
#else
#include <ompi/runtime/params.h>
#include <opal/mca/pmix/pmix-internal.h>
#endif
}

#include <fmt/format.h>

#include <memory>
#include <sstream>
#include <stdexcept>
#include <utility>

namespace vtime {
namespace {

#if OMPI_MAJOR_VERSION < 5
constexpr int pml_minor_version = 0;
constexpr int coll_minor_version = 0;
constexpr auto to_all_ranks = OPAL_PMIX_GLOBAL;
#else
constexpr int pml_minor_version = 1;
constexpr int coll_minor_version = 4;
constexpr auto to_all_ranks = PMIX_GLOBAL;
#endif

} // namespace

mca_base_component_t pml_interface() {
    return component_header("pml", 2, pml_minor_version);
}

mca_base_component_t coll_interface() {
    return component_header("coll", 2, coll_minor_version);
}

mca_base_component_t osc_interface() {
    return component_header("osc", 3, 0);
}

std::optional<std::string> difference_from_build() {
    std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
    int length = 0;
    PMPI_Get_library_version(text.data(), &length);
    const std::string_view whole = text.data();
    const std::string_view running = whole.substr(0, whole.find(", ident: "));
    const std::string built =
        fmt::format("Open MPI v{}.{}.{}{}, package: {}", OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION,
                    OMPI_RELEASE_VERSION, OMPI_GREEK_VERSION, OPAL_PACKAGE_STRING);
    if (running != built) {
        return fmt::format("it was built for \"{}\", and this program runs with \"{}\"", built,
                           running);
    }
    // Options such as --enable-debug and --with-cuda change these.
    for (const auto& [type, size] : {std::pair{OBJ_CLASS(opal_list_t), sizeof(opal_list_t)},
                                     {OBJ_CLASS(opal_convertor_t), sizeof(opal_convertor_t)},
                                     {OBJ_CLASS(ompi_communicator_t), sizeof(ompi_communicator_t)},
                                     {OBJ_CLASS(ompi_datatype_t), sizeof(ompi_datatype_t)},
                                     {OBJ_CLASS(ompi_request_t), sizeof(ompi_request_t)},
                                     {OBJ_CLASS(ompi_win_t), sizeof(ompi_win_t)}}) {
        if (type->cls_sizeof != size) {
            return fmt::format("this program's Open MPI was configured with other options than its "
                               "headers: its {} has {} bytes, and not {}",
                               type->cls_name, type->cls_sizeof, size);
        }
    }
    return {};
}

Rank own_rank() {
    return id_at<Rank>(OMPI_PROC_MY_NAME->vpid);
}

std::size_t ranks_in_job() {
    return ompi_process_info.num_procs;
}

int lowest_rank_on_this_host() {
    int rank = 0;
    while (
        id_at<Rank>(rank) != own_rank() &&
        !OPAL_PROC_ON_LOCAL_NODE(ompi_comm_peer_lookup(MPI_COMM_WORLD, rank)->super.proc_flags)) {
        ++rank;
    }
    return rank;
}

std::string host_name_of(Rank rank) {
    opal_proc_t* const process =
        &ompi_comm_peer_lookup(MPI_COMM_WORLD, static_cast<int>(rank))->super;
    return opal_get_proc_hostname(process); // on Open MPI 5 a copy, but the job is about to end
}

std::size_t ranks_on_this_host() {
    return static_cast<std::size_t>(ompi_process_info.num_local_peers) + 1;
}

bool is_creating_communicator() {
    for (int handle = 0; handle < ompi_comm_f_to_c_table.size; ++handle) {
        auto* const comm = static_cast<ompi_communicator_t*>(
            opal_pointer_array_get_item(&ompi_comm_f_to_c_table, handle));
        // Its collectives are chosen last.
        if (comm != nullptr && comm != MPI_COMM_NULL && comm->c_coll == nullptr) {
            return true;
        }
    }
    return false;
}

bool has_fault_tolerance() {
#if OMPI_MAJOR_VERSION >= 5 && OPAL_ENABLE_FT_MPI
    return ompi_ftmpi_enabled;
#else
    return false;
#endif
}

ompi_communicator_t* duplicate_without_attributes(ompi_communicator_t* comm) {
    opal_hash_table_t* const attributes = std::exchange(comm->c_keyhash, nullptr);
    ompi_communicator_t* copy = nullptr;
    const int status = ompi_comm_dup(comm, &copy);
    comm->c_keyhash = attributes;
    if (status != OMPI_SUCCESS) {
        throw std::runtime_error{"cannot duplicate a communicator: too many are in use, or the "
                                 "real PML cannot reach all ranks"};
    }
    return copy;
}

void delete_attributes(ompi_communicator_t* comm) {
    if (comm->c_keyhash != nullptr) {
        ompi_attr_delete_all(COMM_ATTR, comm, comm->c_keyhash);
        OBJ_RELEASE(comm->c_keyhash);
        comm->c_keyhash = nullptr;
    }
}

void keep_hints(ompi_communicator_t* comm, MPI_Info hints) {
    if (hints == MPI_INFO_NULL) {
        return;
    }
#if OMPI_MAJOR_VERSION >= 5
    // It hides those that nothing subscribes to.
    std::string key = "mpi_hw_resource_type";
    opal_cstring_t* value = nullptr;
    int found = 0;
    if (opal_info_get(&hints->super, key.data(), &value, &found); found != 0) {
        opal_infosubscribe_subscribe(&comm->super, key.data(), value->string,
                                     [](auto*, auto*, auto* wanted) { return wanted; });
        OBJ_RELEASE(value);
    }
#endif
    PMPI_Comm_set_info(comm, hints);
}

int select_real_osc(ompi_win_t* window, void** base, std::size_t size, int unit,
                    ompi_communicator_t* comm, int flavor, int* model) {
    std::string key = "no_locks";
    opal_info_t* const hints = window->super.s_info;
    bool no_locks = false;
    int found = 0;
    opal_info_get_bool(hints, key.data(), &no_locks, &found);
    opal_info_delete(hints, key.data());
#if OMPI_MAJOR_VERSION < 5
    // A copy, since the real component rewrites the window's own as it goes.
    auto* given = OBJ_NEW(opal_info_t);
    opal_info_dup(hints, &given);
    const int status = ompi_osc_base_select(window, base, size, unit, comm, given, flavor, model);
    OBJ_RELEASE(given);
#else
    const int status = ompi_osc_base_select(window, base, size, unit, comm, flavor, model);
#endif
    // The real component would act on a later change, with a barrier of its own.
    void* subscribers = nullptr;
    auto* const table = &window->super.s_subscriber_table;
    if (opal_hash_table_get_value_ptr(table, key.data(), key.size(), &subscribers) ==
        OPAL_SUCCESS) {
        auto* list = static_cast<opal_list_t*>(subscribers);
        opal_hash_table_remove_value_ptr(table, key.data(), key.size());
        OPAL_LIST_RELEASE(list);
    }
    std::string value = found != 0 && no_locks ? "true" : "false";
    opal_info_set(hints, key.data(), value.data());
    opal_infosubscribe_subscribe(&window->super, key.data(), value.data(),
                                 [](auto*, auto*, auto* wanted) { return wanted; });
    return status;
}

void publish(std::string key, std::string value) {
    int status = OPAL_SUCCESS;
    OPAL_MODEX_SEND_STRING(status, to_all_ranks, key.data(), value.data(), value.size());
    if (status != OPAL_SUCCESS) {
        throw std::runtime_error{"cannot publish through PMIx"};
    }
}

std::optional<std::string> published_by(Rank rank, std::string key) {
    opal_process_name_t name{OMPI_PROC_MY_NAME->jobid, static_cast<opal_vpid_t>(rank)};
    std::uint8_t* bytes = nullptr;
    std::size_t size = 0;
    int status = OPAL_SUCCESS;
    OPAL_MODEX_RECV_STRING(status, key.data(), &name, &bytes, &size);
    if (status != OPAL_SUCCESS) {
        return {};
    }
    const std::unique_ptr<std::uint8_t, void (*)(void*)> owned{bytes, std::free};
    return std::string{bytes, bytes + size};
}

std::string value_chosen_by_user(const std::string& name) {
    const char* const given = std::getenv(("OMPI_MCA_" + name).c_str());
    return given != nullptr ? given : value_in_parameter_files(name);
}

std::string value_in_parameter_files(const std::string& name) {
    const char* const* files = nullptr;
    mca_base_var_get_value(mca_base_var_find("opal", "mca", "base", "param_files"), &files, nullptr,
                           nullptr);
    std::istringstream paths{files != nullptr && *files != nullptr ? *files : ""};
    std::string value;
    // The first file that sets it wins.
    for (std::string path; value.empty() && std::getline(paths, path, ',');) {
        opal_list_t settings;
        OBJ_CONSTRUCT(&settings, opal_list_t);
        mca_base_parse_paramfile(path.c_str(), &settings);
        mca_base_var_file_value_t* setting = nullptr;
        OPAL_LIST_FOREACH(setting, &settings, mca_base_var_file_value_t) {
            if (setting->mbvfv_var == name && setting->mbvfv_value != nullptr) {
                value = setting->mbvfv_value;
            }
        }
        OPAL_LIST_DESTRUCT(&settings);
    }
    return value;
}

void replace_function(const char* symbol, std::uintptr_t replacement) {
    // The framework stays open, because closing it undoes the patches.
    static const bool have_patcher =
        mca_base_framework_open(&opal_patcher_base_framework, MCA_BASE_OPEN_DEFAULT) ==
            OPAL_SUCCESS &&
        (opal_patcher->patch_symbol != nullptr || opal_patcher_base_select() == OPAL_SUCCESS);
    if (!have_patcher || opal_patcher->patch_symbol(symbol, replacement, nullptr) != OPAL_SUCCESS) {
        throw std::runtime_error{fmt::format(
            "cannot replace {}: Open MPI's patcher framework is missing or disabled", symbol)};
    }
}

void close_components(mca_base_framework_t& framework,
                      const std::function<bool(std::string_view name)>& unwanted) {
    for_each_component(framework, [&](mca_base_component_list_item_t& entry) {
        if (unwanted(entry.cli_component->mca_component_name)) {
            opal_list_item_t* item = &entry.super;
            opal_list_remove_item(&framework.framework_components, item);
            mca_base_component_close(entry.cli_component, framework.framework_output);
            OBJ_RELEASE(item);
        }
    });
}

void add_component(mca_base_framework_t& framework, const mca_base_component_t& component,
                   Position position) {
    auto* const entry = OBJ_NEW(mca_base_component_list_item_t);
    entry->cli_component = &component;
    if (position == Position::first) {
        opal_list_prepend(&framework.framework_components, &entry->super);
    } else {
        opal_list_append(&framework.framework_components, &entry->super);
    }
}

} // namespace vtime
