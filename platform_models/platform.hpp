// The modelled machine. Members mirror the keys of a platform file and hold their defaults.
#pragma once

#include "platform_models/network_spec.hpp"
#include "platform_models/rank_location.hpp"
#include "platform_models/software_spec.hpp"

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace vtime {

struct NodeSpec {
    std::uint32_t ranks = 1;
    double cpu_speedup = 1.0;
    std::optional<std::uint32_t> cores_per_rank{}; // or else one for each thread
    FlopRate flops{1e9};                           // for SimGrid's traces
    std::map<std::uint32_t, double> slowdowns{};   // by node
    Duration latency = std::chrono::nanoseconds{200};
    Bandwidth bandwidth{10e9};
    std::optional<Bandwidth> copy_bandwidth{};
    std::optional<Bandwidth> cached_copy_bandwidth{};
    std::optional<std::uint32_t> nics{};
    Duration nic_latency{};
    std::optional<std::string> hwloc{}; // a synthetic description
    std::optional<std::string> hwloc_file{};
    std::map<NodePart, Duration> latency_within{};
    std::map<NodePart, Bandwidth> bandwidth_within{};

    std::vector<NodeParts> threads{}; // what hwloc makes of either description
};

struct PlacementSpec {
    std::optional<std::string> policy;
    std::optional<std::uint32_t> seed;
    std::optional<std::string> map_file;

    std::vector<std::uint32_t> map; // read from that file: the node of each rank

    [[nodiscard]] std::string chosen_policy() const {
        return policy.value_or(map_file ? "map" : "block");
    }
};

// For compute=counters.
struct CounterSpec {
    std::optional<Frequency> frequency;
    double ipc = 1.0;
    std::string instruction_event = "PAPI_TOT_INS";
    std::optional<Bandwidth> memory_bandwidth;
    std::optional<std::string> memory_event; // CounterModel chooses one
    std::optional<ByteCount> memory_bytes;
    std::map<std::string, Duration> costs;
};

// The median errors of a platform against a real machine's benchmarks, as shares of the time.
struct KnownError {
    std::optional<std::string> against; // the machines, or "nothing"
    std::optional<double> pairs;        // of ranks on two nodes
    std::optional<double> collectives;  // across nodes
};

struct Platform {
    std::string name;
    std::optional<std::string> description;
    NodeSpec node;
    PlacementSpec placement;
    NetworkSpec network;
    LinkChanges link;
    NicSpec nic;
    MpiSpec mpi;
    NoiseSpec noise;
    CounterSpec counters;
    std::map<std::string, std::string> sources; // by key: where its figure comes from
    std::map<std::string, std::string> ranges;  // by key: how far its figure may be off
    KnownError known_error;
};

} // namespace vtime
