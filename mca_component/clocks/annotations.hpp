// MPI_Pcontrol, and the annotations of vtime.h that arrive through it.
#pragma once

namespace vtime {

void install_annotations();

} // namespace vtime
