// A SimGrid <cluster> as one of vtime's own topologies, which can be resized and rerouted.
#pragma once

#include "platform_models/import/imported_platform.hpp"
#include "platform_models/import/simgrid_element.hpp"

namespace vtime {

// Whether there is such a topology.
bool is_plain_cluster(const SimgridElement& cluster);

void convert_plain_cluster(const SimgridElement& cluster, ImportedPlatform& result);

} // namespace vtime
