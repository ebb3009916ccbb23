// The osc component. It lets Open MPI pick the real one for each window, and then stands between
// that and the application.
#pragma once

namespace vtime {

// While the osc framework is open and not yet queried.
void install_one_sided();

} // namespace vtime
