// From collectives on one node to the work that the library does in them besides its messages.
#include "calibration/figures.hpp"
#include "calibration/published/fitting.hpp"
#include "calibration/published/prediction.hpp"

namespace vtime::calibration {
namespace {

constexpr std::array shared_operations{Operation::allgather, Operation::allreduce, Operation::bcast,
                                       Operation::reduce};

std::string shared_key_of(Operation operation) {
    return fmt::format("mpi.shared_{}_at", name_of(operation));
}

Curves curves_of(Curves curves, Operation operation) {
    std::erase_if(curves, [&](const Curve* curve) {
        return curve->benchmark->traffic != Traffic::collective ||
               curve->benchmark->operation != operation;
    });
    return curves;
}

// As many as a key that ends in _at can hold.
std::vector<ByteCount> sizes_of(const Curves& curves, ByteCount least) {
    return spread_sizes(points_of(curves, least, ~ByteCount{}),
                        SharedCollectives::Times::most_points);
}

} // namespace

bool may_use_shared_memory(const Curve& curve, const Platform& platform) {
    return platform.mpi.collectives == Collectives::hierarchical &&
           curve.benchmark->traffic == Traffic::collective &&
           2 * curve.ranks() > platform.node.ranks &&
           std::ranges::count(shared_operations, curve.benchmark->operation) > 0;
}

void forget_shared_collectives(Fitting& fitting) {
    for (const Operation operation : shared_operations) {
        fitting.reset(shared_key_of(operation));
    }
}

void fit_packing(const Curves& crowds, Fitting& fitting) {
    const Curves alltoalls = curves_of(crowds, Operation::alltoall);
    bool is_smallest = true;
    for (const ByteCount bytes : sizes_of(alltoalls, 1)) {
        const Points points = points_of(alltoalls, bytes, bytes);
        const std::uint64_t blocks = packed_blocks_at(*points.front().curve, bytes);
        if (blocks == 0) {
            continue;
        }
        if (is_smallest) {
            fitting.reset("mpi.pack_overhead_at");
        }
        fitting.solve(points, 0, points.front().curve->seconds_at(bytes) / real(blocks),
                      is_smallest ? "mpi.pack_overhead" : "mpi.pack_overhead_at." + written(bytes),
                      as_time);
        is_smallest = false;
    }
}

void fit_shared_collectives(const Curves& crowds, Fitting& fitting) {
    for (const Operation operation : shared_operations) {
        const Curves curves = curves_of(crowds, operation);
        if (curves.empty() || !may_use_shared_memory(*curves.front(), fitting.platform())) {
            continue;
        }
        const std::uint32_t ranks = curves.front()->ranks();
        fitting.set("mpi.shared_ranks", written(ranks));
        for (const ByteCount bytes : sizes_of(curves, least_bytes_of(operation))) {
            const Points points = points_of(curves, bytes, bytes);
            const ByteCount result = operation == Operation::allgather ? ranks * bytes : bytes;
            const std::string key = shared_key_of(operation) + "." + written(result);
            // What is left then is the time of the flags.
            fitting.set(key, "0ns");
            const double flags = predict_seconds(fitting.platform(), *curves.front(), bytes);
            const double measured = flags / std::exp(fitting.error(points));
            fitting.set(key, as_time(std::max(0.0, measured - flags)));
        }
    }
}

} // namespace vtime::calibration
