// What the report says about its platforms side by side.
#pragma once

#include "analysis/assumptions/leads.hpp"
#include "analysis/report/study.hpp"

namespace vtime {

// `plans` are those of `studies`, and must outlive the result.
Comparison compare_studies(const Trace& trace, std::span<const Study> studies,
                           std::span<const ReplayPlan> plans, bool varies_assumptions,
                           const Workers& workers);

// For two or more.
Conclusion comparison_of(std::span<const Study> studies, const Comparison& comparison);

} // namespace vtime
