// A drawing of a network.
#pragma once

#include "platform_models/routing/fabric.hpp"

#include <complex>

namespace vtime {

// Where a picture has each vertex.
std::vector<std::complex<double>> points_of(const Topology& topology);

// As SVG. Throws InputError if the network is too large to draw.
std::string picture_of(const Platform& platform, const Fabric& fabric);

} // namespace vtime
