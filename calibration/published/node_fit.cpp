// From benchmarks within one node to the keys of that node.
#include "calibration/figures.hpp"
#include "calibration/published/fitting.hpp"
#include "calibration/published/prediction.hpp"
#include "rank_model/algorithms/algorithms.hpp"

namespace vtime::calibration {
namespace {

// In shared memory the two ranks do nearly all the work themselves, as cache misses.
constexpr double overhead_share = 0.4;

// What is tried for mpi.cache_limit, and for the caches' bandwidth as a multiple of the memory's.
constexpr ByteCount least_cache = 128 * kibibyte;
constexpr ByteCount most_cache = 16 * mebibyte;
constexpr std::array cache_speedups{1.25, 2.0, 4.0, 8.0};

bool reduces(const Curve& curve) {
    return curve.benchmark->traffic == Traffic::collective &&
           is_reduction(curve.benchmark->operation);
}

// Fewer ranks may not reach the node's limits. Empty if no curve has `least` ranks.
Curves with_most_ranks(Curves curves, std::uint32_t least) {
    for (const Curve* const curve : curves) {
        least = std::max(least, curve->ranks());
    }
    std::erase_if(curves, [&](const Curve* curve) { return curve->ranks() < least; });
    return curves;
}

// Those that `is_clear`, if there are any.
Curves preferring(const Curves& curves, const std::function<bool(const Curve*)>& is_clear) {
    Curves clear;
    std::ranges::copy_if(curves, std::back_inserter(clear), is_clear);
    return clear.empty() ? curves : clear;
}

void fit_empty_message(const Curves& ping_pongs, Fitting& fitting) {
    if (const Points smallest = smallest_points(ping_pongs); !smallest.empty()) {
        const double whole = smallest.front().curve->seconds_at(smallest.front().bytes);
        fitting.set("node.latency", as_time((1 - 2 * overhead_share) * whole));
        fitting.solve(smallest, 0, whole, "mpi.local_overhead", as_time);
    }
}

// The bandwidth is that of the best size. The ranks copy a message themselves, so no stream could
// hide what the other sizes lose: that is overhead.
void fit_sizes(const Curves& ping_pongs, Fitting& fitting) {
    const std::vector<ByteCount> sizes = larger_sizes(ping_pongs);
    if (sizes.empty()) {
        return;
    }
    fitting.reset("mpi.local_overhead_at");
    Platform without_copies = fitting.platform();
    without_copies.node.bandwidth = {1e18};
    without_copies.node.bandwidth_within = {};
    without_copies.node.copy_bandwidth = without_copies.node.cached_copy_bandwidth = {};
    double best_rate = 0;
    for (const auto& [curve, bytes] : points_of(ping_pongs, 0, ~ByteCount{})) {
        const double rest = predict_seconds(without_copies, *curve, bytes);
        if (curve->seconds_at(bytes) > 2 * rest) {
            best_rate = std::max(best_rate, real(bytes) / (curve->seconds_at(bytes) - rest));
        }
    }
    if (best_rate > 0) {
        fitting.set("node.bandwidth", as_rate(best_rate));
    }
    for (const ByteCount bytes : sizes) {
        const Points points = points_of(ping_pongs, bytes, bytes);
        fitting.solve(points, 0, points.front().curve->seconds_at(bytes),
                      "mpi.local_overhead_at." + written(bytes), as_time);
    }
    // Still larger messages have left the caches too, and so keep the rate of the largest.
    constexpr ByteCount beyond = 1024;
    if (const auto& overhead = fitting.platform().mpi.local_overhead;
        overhead && sizes.back() >= mebibyte) {
        const double growth =
            std::max(0.0, to_seconds(overhead->of(sizes.back()) - overhead->empty));
        fitting.set("mpi.local_overhead_at." + written(beyond * sizes.back()),
                    as_time(to_seconds(overhead->empty) + beyond * growth));
    }
}

void fit_crowding(const Curves& crowds, Fitting& fitting) {
    if (const Points points = points_of(crowds, 0, 64); !points.empty()) {
        if (!fitting.platform().mpi.local_overhead) {
            fitting.set("mpi.local_overhead", "0ns");
        }
        const double whole = points.front().curve->seconds_at(points.front().bytes);
        fitting.solve(points, 0, whole, "mpi.crowd_overhead", as_time);
    }
}

Points with_working_sets(const Curves& curves, ByteCount least, ByteCount most) {
    Points points = points_of(curves, 0, ~ByteCount{});
    std::erase_if(points, [&](const MeasuredPoint& point) {
        const ByteCount bytes = working_set_at(*point.curve, point.bytes);
        return bytes < least || bytes > most;
    });
    return points;
}

// A point is in the caches or not, so its two times tell its error for every limit.
void fit_caches(const Curves& crowds, Fitting& fitting) {
    const Points points = with_working_sets(crowds, least_cache / 2, most_cache);
    if (points.empty() || !fitting.platform().node.copy_bandwidth) {
        return;
    }
    fitting.reset("node.cached_copy_bandwidth");
    fitting.reset("mpi.cache_limit");
    const auto errors = [&] {
        std::vector<double> all;
        for (const MeasuredPoint& point : points) {
            all.push_back(std::pow(fitting.error({point}), 2));
        }
        return all;
    };
    const std::vector<double> from_memory = errors();
    const double memory_rate = fitting.platform().node.copy_bandwidth->bytes_per_second;
    const auto choose = [&](ByteCount limit, double speedup) {
        fitting.set("mpi.cache_limit", written(limit));
        fitting.set("node.cached_copy_bandwidth", as_rate(speedup * memory_rate));
    };
    std::tuple best{std::numeric_limits<double>::infinity(), least_cache, 1.0};
    for (const double speedup : cache_speedups) {
        choose(most_cache, speedup);
        const std::vector<double> from_caches = errors();
        for (ByteCount limit = least_cache; limit <= most_cache; limit *= 2) {
            double sum = 0;
            for (std::size_t index = 0; index < points.size(); ++index) {
                const bool fits =
                    working_set_at(*points[index].curve, points[index].bytes) <= limit;
                sum += (fits ? from_caches : from_memory)[index];
            }
            best = std::min(best, {sum, limit, speedup});
        }
    }
    choose(std::get<1>(best), std::get<2>(best));
}

void fit_memory(const Curves& crowds, Fitting& fitting) {
    Points largest;
    for (const Curve* const curve : crowds) {
        if (const Points large = with_working_sets({curve}, most_cache / 2, ~ByteCount{});
            !large.empty()) {
            largest.push_back(large.back());
        }
    }
    if (largest.empty()) {
        return;
    }
    const double all_ranks =
        largest.front().curve->ranks() * fitting.platform().node.bandwidth.bytes_per_second;
    // By its inverse, in which the time is linear.
    fitting.solve(largest, 1 / all_ranks, 200 / all_ranks, [&](double seconds_per_byte) {
        fitting.set("node.copy_bandwidth", as_rate(1 / seconds_per_byte));
    });
}

} // namespace

void fit_node(std::span<const Curve> curves, Fitting& fitting) {
    Curves ping_pongs;
    Curves others;
    for (const Curve& curve : curves) {
        if (curve.nodes == 1 && curve.benchmark->traffic == Traffic::ping_pong &&
            curve.ranks() == 2) {
            ping_pongs.push_back(&curve);
        } else if (curve.nodes == 1) {
            others.push_back(&curve);
        }
    }
    Curves reductions;
    Curves copies;
    std::ranges::partition_copy(others, std::back_inserter(reductions), std::back_inserter(copies),
                                [](const Curve* curve) { return reduces(*curve); });
    const Curves crowds = with_most_ranks(others, 3);
    const auto sends_messages = [&](const Curve* curve) {
        return !may_use_shared_memory(*curve, fitting.platform());
    };
    if (!std::ranges::all_of(crowds, sends_messages)) {
        forget_shared_collectives(fitting);
    }
    fit_empty_message(ping_pongs, fitting);
    fit_sizes(ping_pongs, fitting);
    fit_crowding(preferring(preferring(crowds, sends_messages),
                            [](const Curve* curve) {
                                return curve->benchmark->traffic != Traffic::collective;
                            }),
                 fitting);
    copies = preferring(with_most_ranks(copies, 3), sends_messages);
    fit_memory(copies, fitting);
    fit_caches(copies, fitting);
    reductions = with_most_ranks(reductions, 2);
    if (const Points points = points_of(reductions, 4 * kibibyte, ~ByteCount{}); !points.empty()) {
        fitting.solve(points, 1e-11, 1e-8, [&](double seconds_per_byte) {
            fitting.set("mpi.reduce_bandwidth", as_rate(1 / seconds_per_byte));
        });
    }
    fit_packing(crowds, fitting);
    fit_shared_collectives(crowds, fitting);
}

} // namespace vtime::calibration
