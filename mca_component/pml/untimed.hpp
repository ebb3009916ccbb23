// The real one-sided component may talk over the PML, and that is not the application's traffic.
#pragma once

#include "mca_component/compat/guarded.hpp"
#include "mca_component/compat/ompi.hpp"

#include <tuple>

namespace vtime {

template <auto* below, auto entry, auto wrapper, class... Arguments>
int unless_untimed(Arguments... arguments) {
    return is_untimed(std::get<ompi_communicator_t*>(std::tuple{arguments...}))
               ? (below->*entry)(arguments...)
               : guarded<wrapper>(arguments...);
}

// From now on the PML's `entry` is `wrapper`, but on untimed communicators that of `below`.
template <auto* below, auto entry, auto wrapper> void wrap_timed_traffic() {
    mca_pml.*entry = unless_untimed<below, entry, wrapper>;
}

} // namespace vtime
