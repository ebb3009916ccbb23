// What lies between an MPI call and the links: the library, the NIC and the system's noise. Members
// mirror the keys of a platform file and hold their defaults. All is plain data, since every rank
// gets a copy.
#pragma once

#include "platform_models/shared_collectives.hpp"
#include "platform_models/size_curve.hpp"
#include "support/identifiers.hpp"

#include <optional>

namespace vtime {

// Where a message goes, as far as its overheads depend on that.
struct Reach {
    std::uint32_t ranks_on_node = 0; // of the job, if it stays within that node

    [[nodiscard]] bool crosses_network() const { return ranks_on_node == 0; }
};
inline constexpr Reach across_network{};

// A time that depends on a message's size.
struct TimeBySize {
    Duration empty{};
    SizeCurve<Duration> by_size;

    [[nodiscard]] Duration of(ByteCount bytes) const {
        const auto picoseconds = [](const auto& point) {
            return static_cast<double>(point.value.count());
        };
        return by_size.empty() ? empty
                               : from_picoseconds(by_size.interpolate(
                                     bytes, static_cast<double>(empty.count()), picoseconds));
    }
    [[nodiscard]] bool is_free() const { return empty == Duration{} && by_size.empty(); }
};

enum class Collectives : std::uint8_t { flat, hierarchical };

constexpr std::string_view name_of(Collectives collectives) {
    return collectives == Collectives::flat ? "flat" : "hierarchical";
}

struct MpiSpec {
    ByteCount eager_limit = ByteCount{64} * 1024;
    TimeBySize send_overhead;
    TimeBySize recv_overhead;
    std::optional<TimeBySize> local_overhead; // in place of each of the two, within a node
    Duration crowd_overhead{};
    Duration poll_overhead = std::chrono::nanoseconds{100};

    TimeBySize protocol_latency; // of a payload across the network; zero for an empty one
    std::optional<ByteCount> cache_limit;

    ByteCount header = 0;
    SizeCurve<double> efficiency;

    bool async_progress = true;
    bool control_queues = false;
    ByteCount send_buffer = 0;
    std::optional<std::uint32_t> rails;

    std::optional<ByteCount> offload_limit;
    Duration offload_latency{};

    Collectives collectives{};
    std::optional<Bandwidth> reduce_bandwidth; // in bytes of one operand
    TimeBySize pack_overhead;                  // for one block of an alltoall, in one round
    SharedCollectives shared;

    [[nodiscard]] bool is_eager(ByteCount bytes) const { return bytes <= eager_limit; }

    // What a message puts on the network's links.
    [[nodiscard]] double wire_bytes(ByteCount bytes) const {
        const auto with_loss = [](const auto& point) {
            return static_cast<double>(point.bytes) / point.value;
        };
        if (efficiency.empty()) {
            return static_cast<double>(bytes + header);
        }
        return bytes > efficiency.last().bytes
                   ? static_cast<double>(bytes) / efficiency.last().value
                   : efficiency.interpolate(bytes, static_cast<double>(header), with_loss);
    }
};

struct NicSpec {
    std::optional<Frequency> message_rate;
    std::optional<Bandwidth> flow_bandwidth;

    std::optional<ByteCount> queue; // if absent, links are shared fairly
    ByteCount packet = 1500;
    ByteCount burst = 0;
    double ack_share = 0;
};

struct NoiseSpec {
    std::uint32_t seed = 0;
    std::optional<Duration> period;
    std::optional<Duration> length;
    double transfer = 0;
};

} // namespace vtime
