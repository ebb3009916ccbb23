#include "mca_component/io/files.hpp"

#include "mca_component/compat/guarded.hpp"
#include "mca_component/compat/interfaces.hpp"
#include "mca_component/mpi_call.hpp"
#include "mca_component/solo/unservable.hpp"

namespace vtime {
namespace {

// A query does not say which component it is for, so each gets a function of its own.
struct RealComponent {
    IoQuery ours;
    IoQuery query = nullptr;
    const IoModule* module = nullptr;
    IoModule as_io_call{};
};

template <std::size_t place>
const IoModule* query(ompi_file_t* file, mca_io_base_file_t** data, int* priority);

std::array components{RealComponent{query<0>}, RealComponent{query<1>}, RealComponent{query<2>}};

void count_as_io(int change) {
    if (MpiCall::is_possible()) {
        const MpiCall call;
        call.clock().count_io_calls(change);
    }
}

template <auto entry, class... Arguments>
int as_io_call(ompi_file_t* file, Arguments... arguments) {
    const auto* const real = std::find_if(components.begin(), components.end(), [file](auto& each) {
        return each.ours == selected_query_of(file);
    });
    guarded<count_as_io>(1);
    const int status = (real->module->*entry)(file, arguments...);
    guarded<count_as_io>(-1);
    return status;
}

template <auto entry> void bracket_one(IoModule& module) {
    if (module.*entry != nullptr) {
        module.*entry = as_io_call<entry>;
    }
}

template <auto... entries> void bracket(IoModule& module) {
    (bracket_one<entries>(module), ...);
}

#define VTIME_READ_AND_WRITE(suffix)                                                               \
    &IoModule::io_module_file_read##suffix, &IoModule::io_module_file_write##suffix
#define VTIME_NONBLOCKING(suffix)                                                                  \
    &IoModule::io_module_file_iread##suffix, &IoModule::io_module_file_iwrite##suffix

template <std::size_t place>
const IoModule* query(ompi_file_t* file, mca_io_base_file_t** data, int* priority) {
    guarded<solo::note_unservable>(solo::Unservable::file);
    RealComponent& real = components[place];
    const IoModule* const module = real.query(file, data, priority);
    if (module == nullptr) {
        return nullptr;
    }
    real.module = module;
    real.as_io_call = *module;
    bracket<VTIME_READ_AND_WRITE(), VTIME_READ_AND_WRITE(_all), VTIME_READ_AND_WRITE(_at),
            VTIME_READ_AND_WRITE(_at_all), VTIME_READ_AND_WRITE(_shared),
            VTIME_READ_AND_WRITE(_ordered), VTIME_READ_AND_WRITE(_all_begin),
            VTIME_READ_AND_WRITE(_at_all_begin), VTIME_READ_AND_WRITE(_ordered_begin),
            VTIME_NONBLOCKING(), VTIME_NONBLOCKING(_all), VTIME_NONBLOCKING(_at),
            VTIME_NONBLOCKING(_at_all), VTIME_NONBLOCKING(_shared), &IoModule::io_module_file_sync,
            &IoModule::io_module_file_preallocate, &IoModule::io_module_file_set_size,
            &IoModule::io_module_file_close>(real.as_io_call);
    return &real.as_io_call;
}

} // namespace

void install_file_brackets() {
    if (mca_base_framework_open(&ompi_io_base_framework, MCA_BASE_OPEN_DEFAULT) != OMPI_SUCCESS) {
        return; // MPI_File_open will report it
    }
    std::size_t place = 0;
    for_each_component(ompi_io_base_framework, [&](mca_base_component_list_item_t& entry) {
        // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): components are writable data
        auto* const header = const_cast<mca_base_component_t*>(entry.cli_component);
        RealComponent& real = components.at(place++);
        real.query =
            std::exchange(reinterpret_cast<IoComponent*>(header)->io_file_query, real.ours);
    });
}

} // namespace vtime
