// Any SimGrid platform, with its own routes, as network.zones.
#pragma once

#include "platform_models/import/imported_platform.hpp"

#include <pugixml.hpp>

namespace vtime {

// Throws InputError, or ElementError.
void convert_zones(pugi::xml_node platform, ImportedPlatform& result);

} // namespace vtime
