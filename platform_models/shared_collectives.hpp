// What the library's collectives cost within a node, where they use shared memory and no messages.
// Plain data.
#pragma once

#include "platform_models/size_curve.hpp"
#include "support/collective.hpp"
#include "support/virtual_time.hpp"

#include <optional>

namespace vtime {

struct SharedCollectives {
    // Each rank's time, by the size of the result.
    using Times = SizeCurve<Duration>;

    std::optional<std::uint32_t> ranks; // that took part when the times were measured
    Times allgather;
    Times allreduce;
    Times bcast;
    Times reduce;

    // Null if the operation sends messages. A barrier is an allreduce of nothing.
    [[nodiscard]] const Times* times_of(Operation operation) const {
        const bool is_allreduce =
            operation == Operation::allreduce || operation == Operation::barrier;
        const Times* const times = is_allreduce                        ? &allreduce
                                   : operation == Operation::allgather ? &allgather
                                   : operation == Operation::bcast     ? &bcast
                                   : operation == Operation::reduce    ? &reduce
                                                                       : nullptr;
        return times == nullptr || times->empty() ? nullptr : times;
    }

    // The times say nothing of more ranks, or of so few that two groups could run side by side.
    [[nodiscard]] bool hold_for(std::size_t members_on_node) const {
        return ranks && members_on_node <= *ranks && 2 * members_on_node > *ranks;
    }

    // Only if times_of() has any. Smaller results take as long as the smallest, and larger ones
    // keep the rate of the largest.
    [[nodiscard]] Duration time_for(Operation operation, ByteCount result) const {
        const Times& times = *times_of(operation);
        const auto picoseconds = [](const Times::Point& point) {
            return static_cast<double>(point.value.count());
        };
        const double beyond_last =
            std::max(1.0, static_cast<double>(result) / static_cast<double>(times.last().bytes));
        return from_picoseconds(
            beyond_last * times.interpolate(result, picoseconds(*times.begin()), picoseconds));
    }
};

} // namespace vtime
