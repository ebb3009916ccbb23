// The replacements that each file of this folder brings.
#pragma once

#include "mca_component/clocks/rebinding.hpp"

#include <vector>

namespace vtime {

std::vector<Rebinding> mutex_rebindings();
std::vector<Rebinding> condition_rebindings();
std::vector<Rebinding> semaphore_rebindings();

// Its threads never call MPI.
bool is_math_library(std::string_view path);
bool is_openmp_runtime(std::string_view path);
// Only the first runtime is followed.
void follow_openmp(std::string_view path);

} // namespace vtime
