// What platforms assume and how far they are known to be off, for people.
#pragma once

#include "analysis/assumptions/leads.hpp"

namespace vtime {

// "never compared with hardware", or its errors and what they are against. Empty if it states none.
std::string known_error_text(const Platform& platform);

// The same for a replay, whose overrides it does not cover.
std::string known_error_text(const ReplayPlan& plan);

// Adds "NAME: " and that, if there is any.
void add_known_error(std::vector<std::string>& lines, std::string_view name,
                     const ReplayPlan& plan);

// To three digits, with its unit.
std::string figure_text(FigureUnit unit, double value);

// The keys that are assumed, with one name for all the sizes of a table.
std::vector<std::string> assumed_keys(const Figure& figure);

// The same for all its figures and choices.
std::vector<std::string> assumed_keys(const Platform& platform);

// The first is a heading. None if nothing that is assumed bears on a lead.
std::vector<std::string> assumption_sentences(const Comparison& comparison);

} // namespace vtime
