// What a benchmark would print on a platform. Its ranks are simulated, so no MPI is needed.
#pragma once

#include "calibration/published/curve.hpp"
#include "platform_models/platform.hpp"

namespace vtime::calibration {

// As Curve::seconds_at(). Throws InputError if the platform does not hold the curve's ranks.
double predict_seconds(const Platform& platform, const Curve& curve, ByteCount bytes);

// Whether one repeat has at most that many messages.
bool has_few_messages(const Platform& platform, const Curve& curve, ByteCount bytes,
                      std::uint64_t most);

// A smaller call has no elements, and does nothing.
ByteCount least_bytes_of(Operation operation);

// What mpi.pack_overhead is paid for.
std::uint64_t packed_blocks_at(const Curve& curve, ByteCount bytes);

// What mpi.cache_limit is compared with.
ByteCount working_set_at(const Curve& curve, ByteCount bytes);

} // namespace vtime::calibration
