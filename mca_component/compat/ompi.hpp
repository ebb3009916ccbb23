// Open MPI's internal headers, made fit for C++. Every difference between its versions lives here
// and in ompi.cpp.
#pragma once

// clang-format off
#include "vtime_config.h" // first: Open MPI's own undefines the PACKAGE_ macros
#include <ompi_config.h>
#include <mpi.h>

#if OMPI_MAJOR_VERSION < 5

// Its own assembly, which it prefers on aarch64, is hidden from C++.
#include <opal/sys/architecture.h>
#if OPAL_ASSEMBLY_BUILTIN == OPAL_BUILTIN_NO
#undef OPAL_ASSEMBLY_BUILTIN
#define OPAL_ASSEMBLY_BUILTIN OPAL_BUILTIN_GCC
#endif

extern "C" {
// These lack an extern "C" of their own, and the rest include them.
#include <opal/mca/base/mca_base_framework.h>
#include <opal/mca/base/mca_base_var.h>
#include <opal/runtime/opal_params.h>
#include <opal/threads/thread_usage.h>
#include <opal/util/info_subscriber.h>
#include <opal/util/proc.h>
}

// The original does not convert its first argument, which C++ requires.
#undef OPAL_ATOMIC_COMPARE_EXCHANGE_STRONG_PTR
#define OPAL_ATOMIC_COMPARE_EXCHANGE_STRONG_PTR(place, expected, value) \
    __atomic_compare_exchange_n((void**)(place), (void**)(expected), (void*)(value), false, \
                                __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)

#else

extern "C" {
#include <opal/mca/base/mca_base_framework.h>
#include <opal/mca/base/mca_base_var.h>
#include <opal/util/event.h>
} // event.h leaves one of its own open
#include <opal/util/info_subscriber.h>
#include <opal/util/proc.h>
}

// communicator.h passes a void* for the last argument.
#define opal_hash_table_get_value_ptr(table, key, length, value) \
    opal_hash_table_get_value_ptr(table, key, length, (void**)(value))

#endif

#include <ompi/communicator/communicator.h>
#include <ompi/datatype/ompi_datatype.h>
#include <ompi/errhandler/errhandler.h>
#include <ompi/file/file.h>
#include <ompi/mca/coll/base/base.h>
#include <ompi/mca/coll/coll.h>
#include <ompi/mca/hook/base/base.h>
#include <ompi/mca/io/base/base.h>
#include <ompi/mca/osc/base/base.h>
#include <ompi/mca/osc/osc.h>
#include <ompi/mca/pml/base/base.h>
#include <ompi/mca/pml/base/pml_base_bsend.h>
#include <ompi/mca/pml/pml.h>
#include <ompi/mca/topo/base/base.h>
#include <ompi/message/message.h>
#include <ompi/request/grequest.h>
#include <ompi/request/request.h>
#include <ompi/runtime/mpiruntime.h>
#include <ompi/win/win.h>
#include <opal/datatype/opal_convertor.h>
#include <opal/runtime/opal_progress.h>
// clang-format on

#include "timewarp/posts.hpp"

#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace vtime {

// Why the Open MPI of this process is not the one whose headers we were built with, if it is not.
// Nothing else here may be used then.
std::optional<std::string> difference_from_build();

// These three work from the opening of components on.
Rank own_rank();
std::size_t ranks_in_job();
std::size_t ranks_on_this_host();

int lowest_rank_on_this_host();
std::string host_name_of(Rank rank);

inline ContextId context_of(ompi_communicator_t* comm) {
#if OMPI_MAJOR_VERSION < 5
    return id_at<ContextId>(ompi_comm_get_cid(comm));
#else
    // It is the same on all members, except with Sessions, which are refused.
    return id_at<ContextId>(ompi_comm_get_local_cid(comm));
#endif
}

inline Rank world_rank_in(ompi_group_t* group, int member) {
    return id_at<Rank>(ompi_group_get_proc_name(group, member).vpid);
}

// `peer` is a rank in the communicator's remote group.
inline Rank world_rank_of(ompi_communicator_t* comm, int peer) {
    return world_rank_in(comm->c_remote_group, peer);
}

// Traffic on a marked communicator is the real one-sided component's, and is not timed. The bit is
// one that Open MPI does not use.
inline constexpr std::uint32_t untimed_flag = 1U << 30U;
inline bool is_untimed(const ompi_communicator_t* comm) {
    return (comm->c_flags & untimed_flag) != 0;
}

// Counts those still being created too.
inline int communicator_count() {
    return ompi_comm_f_to_c_table.size - ompi_comm_f_to_c_table.number_free;
}

// Whether an MPI_Comm_idup has yet to finish.
bool is_creating_communicator();

// Whether this is MPI_Init, and not MPI_Session_init.
inline bool is_in_world_init() {
    return ompi_mpi_state == OMPI_MPI_STATE_INIT_STARTED;
}

bool has_fault_tolerance();

// Whether Open MPI's convertor may know a buffer for a GPU's.
inline bool has_gpu_support() {
#if OMPI_MAJOR_VERSION < 5
    return opal_built_with_cuda_support;
#else
    return true; // it comes as a component, with any build
#endif
}

// Collective. The application's attribute callbacks do not hear of it.
ompi_communicator_t* duplicate_without_attributes(ompi_communicator_t* comm);

// Runs their callbacks, newest first, until one fails, as MPI_Finalize does for MPI_COMM_SELF.
void delete_attributes(ompi_communicator_t* comm);

// Lets Open MPI pick and start the window's real component. That never sees the hint "no_locks",
// since vtime holds a real lock on every window; the application can still set and read it.
int select_real_osc(ompi_win_t* window, void** base, std::size_t size, int unit,
                    ompi_communicator_t* comm, int flavor, int* model);

// Through PMIx, in MPI_Init's own exchange.
void publish(std::string key, std::string value);
std::optional<std::string> published_by(Rank rank, std::string key);

// From the command line, the environment or a parameter file. Empty if the user has set none.
std::string value_chosen_by_user(const std::string& name);

// What Open MPI's parameter files say about `name`, or nothing.
std::string value_in_parameter_files(const std::string& name);

// Every call of the function, from any language, goes to `replacement` from now on.
void replace_function(const char* symbol, std::uintptr_t replacement);

inline constexpr bool has_mpi_4 = OMPI_MAJOR_VERSION >= 5;

// Types of MPI_Comm_split_type.
#if OMPI_MAJOR_VERSION < 5
inline constexpr std::optional<int> split_guided;
inline constexpr std::optional<int> split_unguided;
#else
inline constexpr std::optional<int> split_guided = MPI_COMM_TYPE_HW_GUIDED;
inline constexpr std::optional<int> split_unguided = MPI_COMM_TYPE_HW_UNGUIDED;
#endif

// Adds `hints` to those that MPI_Comm_get_info returns. Not collective.
void keep_hints(ompi_communicator_t* comm, MPI_Info hints);

template <class Function> void replace_function(const char* symbol, Function* replacement) {
    replace_function(symbol, reinterpret_cast<std::uintptr_t>(replacement));
}

// The entries of a framework's list of open components.
template <class Visitor> void for_each_component(mca_base_framework_t& framework, Visitor visit) {
    opal_list_t* const list = &framework.framework_components;
    for (opal_list_item_t* item = opal_list_get_first(list); item != opal_list_get_end(list);) {
        auto* const entry = reinterpret_cast<mca_base_component_list_item_t*>(item);
        item = opal_list_get_next(item); // the visitor may remove the entry
        visit(*entry);
    }
}

void close_components(mca_base_framework_t& framework,
                      const std::function<bool(std::string_view name)>& unwanted);
enum class Position : bool { first, last };
void add_component(mca_base_framework_t& framework, const mca_base_component_t& component,
                   Position position);

inline mca_base_component_t component_header(std::string_view type, int major, int minor) {
    mca_base_component_t header{};
    header.mca_major_version = MCA_BASE_VERSION_MAJOR;
    header.mca_minor_version = MCA_BASE_VERSION_MINOR;
    header.mca_release_version = MCA_BASE_VERSION_RELEASE;
    std::string_view{"ompi"}.copy(header.mca_project_name, MCA_BASE_MAX_PROJECT_NAME_LEN);
    header.mca_project_major_version = OMPI_MAJOR_VERSION;
    header.mca_project_minor_version = OMPI_MINOR_VERSION;
    header.mca_project_release_version = OMPI_RELEASE_VERSION;
    type.copy(header.mca_type_name, MCA_BASE_MAX_TYPE_NAME_LEN);
    header.mca_type_major_version = major;
    header.mca_type_minor_version = minor;
    return header;
}

// A component's header, with the versions of the interface that we were compiled against.
mca_base_component_t pml_interface();
mca_base_component_t coll_interface();
mca_base_component_t osc_interface();

// Fills in the name and the version that all of vtime's components share.
inline void name_component(mca_base_component_t& component, std::string_view name = "vtime") {
    component.mca_component_name[name.copy(component.mca_component_name,
                                           MCA_BASE_MAX_COMPONENT_NAME_LEN)] = '\0';
    component.mca_component_major_version = VTIME_MAJOR_VERSION;
    component.mca_component_minor_version = VTIME_MINOR_VERSION;
    component.mca_component_release_version = VTIME_RELEASE_VERSION;
}

} // namespace vtime
