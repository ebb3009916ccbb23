// The sections [network] and [link] of a platform. docs/topologies.md explains each member.
#pragma once

#include "support/quantity.hpp"

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace vtime {

// One number for each level or dimension, written "4x4x2".
struct Counts {
    static constexpr std::uint32_t automatic = 0;

    std::vector<std::uint32_t> values;
};

struct Zones;

struct GraphSpec {
    struct End {
        bool is_node = false;
        std::uint32_t index = 0;          // of the node, or into `switches`
        std::optional<std::uint32_t> nic; // if absent, each of the node's
    };
    struct Link {
        End first;
        End second;
        std::optional<Bandwidth> bandwidth;
        std::optional<Duration> latency;
    };

    std::string text;
    std::uint32_t nodes = 0;
    std::vector<std::string> switches;
    std::vector<Link> links;
    std::shared_ptr<const Zones> zones; // from network.zones, whose links have no ends
};

// docs/routing.md explains each. The dragonfly's static routes are called minimal.
enum class Routing : std::uint8_t { fixed, ecmp, spray, adaptive, minimal, valiant };

inline constexpr auto routing_names =
    std::to_array<std::string_view>({"static", "ecmp", "spray", "adaptive", "minimal", "valiant"});

struct NetworkSpec {
    std::string topology = "star";
    Bandwidth bandwidth;
    Duration latency{};
    std::optional<std::uint32_t> nodes; // if absent, as many as the job needs

    // Each of the rest is for some topologies only.
    std::optional<Bandwidth> backbone_bandwidth;
    std::optional<Duration> backbone_latency;
    std::optional<Bandwidth> switch_bandwidth;
    std::optional<Duration> switch_latency;
    std::optional<std::uint32_t> radix;
    std::optional<double> taper;
    std::optional<Counts> children;
    std::optional<Counts> parents;
    std::optional<Counts> parallel_links;
    std::optional<Counts> dimensions;
    std::optional<Counts> widths;
    std::optional<std::uint32_t> nics_per_switch;
    std::optional<Counts> group;
    std::optional<std::uint32_t> groups;
    std::optional<std::uint32_t> min_groups;
    std::optional<std::uint32_t> global_links;
    std::optional<std::uint32_t> links_between_groups;
    std::optional<Bandwidth> global_bandwidth;
    std::optional<Duration> global_latency;
    std::optional<Routing> routing;
    std::optional<std::uint32_t> seed;
    std::optional<GraphSpec> links;
};

// By the link's name, such as "node3-switch".
struct LinkChanges {
    std::map<std::string, Bandwidth> bandwidths;
    std::map<std::string, Duration> latencies;
    std::map<std::string, bool> removed;

    [[nodiscard]] bool empty() const {
        return bandwidths.empty() && latencies.empty() && removed.empty();
    }
};

} // namespace vtime
