// The nodes, switches and cables of a real cluster, to be written as a graph.
#pragma once

#include "platform_models/import/imported_platform.hpp"

#include <compare>

namespace vtime {

class Wiring {
public:
    struct End {
        bool is_switch = false;
        std::size_t index = 0;
        std::size_t nic = 0;

        auto operator<=>(const End&) const = default;
    };

    // What a platform file of 16 MiB has room for.
    static constexpr std::size_t most_nodes = 250'000;

    // Nodes are numbered in the order in which they are added.
    End add_node(std::string_view name);
    End add_switch(std::string_view name);
    // Parallel cables become one link, as fast as all of them.
    void add_cable(End first, End second, Bandwidth bandwidth);

    // A latency that is not given is marked as assumed.
    void write(std::optional<Duration> latency, ImportedPlatform& result) const;

private:
    [[nodiscard]] std::vector<bool> dead_ends() const;

    std::vector<std::string> nodes_;
    std::vector<std::string> switches_;
    std::map<std::pair<End, End>, double> links_; // bytes a second
};

} // namespace vtime
