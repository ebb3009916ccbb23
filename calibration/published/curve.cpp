#include "calibration/published/curve.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace vtime::calibration {
namespace {

constexpr auto benchmarks = std::to_array<Benchmark>({
    {"osu_latency", Traffic::ping_pong, {}, true},
    {"osu_multi_lat", Traffic::ping_pong},
    {"osu_bw", Traffic::stream, {}, true},
    {"osu_bibw", Traffic::two_way_stream, {}, true},
    {"osu_mbw_mr", Traffic::stream},
    {"osu_allgather", Traffic::collective, Operation::allgather},
    {"osu_allreduce", Traffic::collective, Operation::allreduce},
    {"osu_alltoall", Traffic::collective, Operation::alltoall},
    {"osu_barrier", Traffic::collective, Operation::barrier},
    {"osu_bcast", Traffic::collective, Operation::bcast},
    {"osu_gather", Traffic::collective, Operation::gather},
    {"osu_reduce", Traffic::collective, Operation::reduce},
    {"osu_scatter", Traffic::collective, Operation::scatter},
    {"imb_pingpong", Traffic::ping_pong, {}, true},
    {"imb_pingping", Traffic::ping_ping, {}, true},
    {"imb_sendrecv", Traffic::ring},
    {"imb_exchange", Traffic::two_way_ring},
    {"imb_allgather", Traffic::collective, Operation::allgather},
    {"imb_allreduce", Traffic::collective, Operation::allreduce},
    {"imb_alltoall", Traffic::collective, Operation::alltoall},
    {"imb_barrier", Traffic::collective, Operation::barrier},
    {"imb_bcast", Traffic::collective, Operation::bcast},
    {"imb_gather", Traffic::collective, Operation::gather},
    {"imb_reduce", Traffic::collective, Operation::reduce},
    {"imb_scatter", Traffic::collective, Operation::scatter},
});

} // namespace

const Benchmark* benchmark_named(std::string_view name) {
    const auto* const found = std::ranges::find(benchmarks, name, &Benchmark::name);
    return found == benchmarks.end() ? nullptr : found;
}

std::string Curve::name() const {
    return fmt::format("{} {}x{}", benchmark->name, nodes, ranks_per_node);
}

double Curve::streamed_bytes(ByteCount bytes) const {
    const std::uint32_t senders =
        benchmark->traffic == Traffic::two_way_stream ? ranks() : ranks() / 2;
    return static_cast<double>(bytes) * window * senders;
}

double Curve::seconds_at(ByteCount bytes) const {
    return benchmark->gives_rate() ? streamed_bytes(bytes) / values.at(bytes) : values.at(bytes);
}

} // namespace vtime::calibration
