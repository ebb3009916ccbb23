// What the report says about its platforms side by side.
#pragma once

#include "analysis/assumptions/leads.hpp"
#include "analysis/report/study.hpp"

namespace vtime {

// "20% more", "18% to 21% more", or "at least 2.5 times as long".
std::string excess_of(const Gap& gap, std::string_view multiple = "times as long");

// Whether none is noticeably behind the best.
bool hardly_matters(std::span<const Standing> standings);

// Through one assumed figure that is off.
bool can_lose_first_place(const Comparison& comparison);

// `plans` are those of `studies`, and must outlive the result.
Comparison compare_studies(const Trace& trace, std::span<const Study> studies,
                           std::span<const ReplayPlan> plans, bool varies_assumptions,
                           const Workers& workers);

// For two or more.
Conclusion comparison_of(std::span<const Study> studies, const Comparison& comparison);

} // namespace vtime
