// Standings, assumptions and known errors, as JSON. docs/assumptions.md lists the fields.
#pragma once

#include "analysis/assumptions/leads.hpp"

#include <nlohmann/json_fwd.hpp>

namespace vtime {

// Null if the platform states none.
nlohmann::ordered_json known_error_json(const Platform& platform);

// The fields to add to those of one contender.
nlohmann::ordered_json contender_json(const Comparison& comparison, std::size_t index);

// Null if they were not varied.
nlohmann::ordered_json assumptions_json(const Comparison& comparison);

// For the report's table: each assumed key with its value, its range and its reason, as text.
nlohmann::ordered_json assumed_rows_json(const Platform& platform);

// The same for every key: its value, and where that is from.
nlohmann::ordered_json figure_rows_json(const ReplayPlan& plan);

} // namespace vtime
