// Results of the OSU and Intel MPI benchmarks, as someone measured them on a real machine.
#pragma once

#include "support/collective.hpp"

#include <map>
#include <string>

namespace vtime::calibration {

// What a benchmark's ranks do. Rank r's partner is in the other half of the ranks.
enum class Traffic : std::uint8_t {
    ping_pong,      // the result is half a round trip
    ping_ping,      // partners send to each other at once
    stream,         // a window of messages to the partner, and then an answer
    two_way_stream, // a window of messages each way
    ring,           // each rank sends to the next
    two_way_ring,   // and to the one before
    collective,
};

struct Benchmark {
    std::string_view name; // "osu_bw", "imb_pingpong"
    Traffic traffic{};
    Operation operation{};    // of a collective
    bool is_one_pair = false; // further ranks do not take part

    // Whether its results are bytes a second, and not seconds.
    [[nodiscard]] bool gives_rate() const {
        return traffic == Traffic::stream || traffic == Traffic::two_way_stream;
    }
};

// Null if vtime has no model of it.
const Benchmark* benchmark_named(std::string_view name);

// One benchmark on one set of ranks, at several message sizes.
struct Curve {
    const Benchmark* benchmark = nullptr;
    std::uint32_t nodes = 1;
    std::uint32_t ranks_per_node = 1;
    std::uint32_t window = 64; // of a stream
    // By the size that the benchmark prints: seconds, or bytes a second of all pairs together.
    std::map<ByteCount, double> values{};

    [[nodiscard]] std::uint32_t ranks() const { return nodes * ranks_per_node; }
    // "osu_allreduce 2x32"
    [[nodiscard]] std::string name() const;
    // The bytes of one window of all pairs.
    [[nodiscard]] double streamed_bytes(ByteCount bytes) const;
    // What was measured, as a time even for a stream: that of one window.
    [[nodiscard]] double seconds_at(ByteCount bytes) const;
};

} // namespace vtime::calibration
