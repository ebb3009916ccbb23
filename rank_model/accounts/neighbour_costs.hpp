// What a job and its neighbours on the machine cost each other.
#pragma once

#include "support/virtual_time.hpp"

#include <nlohmann/json_fwd.hpp>

#include <string>
#include <vector>

namespace vtime {

// A time `alone` is on the same nodes of the same machine, with all other jobs idle.
struct NeighbourResult {
    std::string name;
    std::size_t ranks = 0;
    std::string placement;
    Instant time{};
    Instant alone{};
};

struct NeighbourCosts {
    Instant alone{}; // the predicted job
    std::vector<NeighbourResult> jobs{};
    double background_asked = 0; // as shares of a link
    double background_sent = 0;
};

// One for the predicted job, and one for each neighbour.
std::vector<std::string> sentences_of(const NeighbourCosts& costs, Instant predicted);
nlohmann::ordered_json neighbours_json(const NeighbourCosts& costs);

} // namespace vtime
