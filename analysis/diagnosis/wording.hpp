// A Diagnosis, for people.
#pragma once

#include "analysis/diagnosis/diagnosis.hpp"

namespace vtime {

// To three digits: "10.3 ms", "25 GB/s", "41%".
std::string rounded_seconds(double seconds);
std::string rounded_range(const PredictedRange& range);
std::string rounded_bandwidth(Bandwidth bandwidth);
std::string rounded_percent(double share);

// With control characters and broken UTF-8 written as escapes.
std::string legible(std::string_view name);

// A few words: "bound by latency".
std::string_view label_of(Bottleneck bottleneck);

// One or two sentences on what holds the run back.
std::string verdict_of(const Diagnosis& diagnosis);

// Whole lines, in the form of summary_text().
std::string diagnosis_text(const Diagnosis& diagnosis);

} // namespace vtime
