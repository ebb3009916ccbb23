// The keys that lay a machine out: its topology, its links, the inside of a node, and placement.
#pragma once

#include "platform_models/config/key.hpp"

namespace vtime {

std::span<const Key> layout_keys();

// Some of these keys have an effect only beside others, such as network.radix on a fat tree. One
// that has none is refused with an InputError if `asked` has it, and is otherwise unset.
void settle_idle_keys(Platform& platform, std::span<const std::string> asked);

// For the keys' values.
std::string written(const Counts& counts);
std::string written(const GraphSpec& graph);
std::string written(Routing routing);
std::string written(NodePart part);

} // namespace vtime
