// The parts of Open MPI's internal interfaces that 4.1 and 5.0 share, and that 6.0 changes. No
// other file names them.
#pragma once

#include "mca_component/compat/ompi.hpp"

namespace vtime {

// 6.0 has wider types for large counts, and arrays of either width.
using ElementCount = int;
using DisplacementUnit = int;
using CountArray = const int*;
inline std::size_t count_at(CountArray counts, std::size_t place) {
    return static_cast<std::size_t>(counts[place]);
}

using IoComponent = mca_io_base_component_2_0_0_t;
using IoModule = mca_io_base_module_2_0_0_t;
using IoQuery = mca_io_base_component_file_query_2_0_0_fn_t;
inline IoQuery selected_query_of(const ompi_file_t* file) {
    return file->f_io_selected_component.v2_0_0.io_file_query;
}

// In 6.0, a communicator may have an attached buffer of its own.
inline void* take_attached_space(ompi_communicator_t* /*comm*/, std::size_t bytes) {
    return mca_pml_base_bsend_request_alloc_buf(bytes);
}
inline void free_attached_space(ompi_communicator_t* /*comm*/, void* space) {
    mca_pml_base_bsend_request_free(space);
}
inline int detach_process_buffer(void* address, int* size) {
    return mca_pml_base_bsend_detach(address, size);
}

} // namespace vtime
