// Says when a comparison could not show anything, because what differs was not used.
#pragma once

#include "analysis/sweep/sweep.hpp"

namespace vtime {

// For a job on that many nodes that sends nothing between them.
std::string idle_network_sentence(std::size_t nodes);

// A sentence, unless all of them send messages between nodes.
std::optional<std::string> idle_network_note(std::span<const Contender> contenders,
                                             std::size_t most_nodes);

// That, if the sweep is about the network; and a sentence for each key that changes no time.
std::vector<std::string> idle_link_notes(const Sweep& sweep);

} // namespace vtime
