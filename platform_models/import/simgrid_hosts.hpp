// The hosts of a SimGrid platform: their numbers as nodes, and the keys under [node].
#pragma once

#include "platform_models/import/imported_platform.hpp"
#include "platform_models/import/simgrid_element.hpp"

#include <unordered_map>

namespace vtime {

class SimgridHosts {
public:
    // What joins two ranks of one host. This is SimGrid's, where a platform gives none.
    struct Loopback {
        Bandwidth bandwidth{10e9};
        Duration latency{};
    };

    // Each is given a host, peer, cluster or cabinet, and returns the first one's number.
    std::size_t add_one(const SimgridElement& host);
    std::size_t add_many(const SimgridElement& cluster, std::size_t count);

    [[nodiscard]] std::size_t count() const { return count_; }
    [[nodiscard]] std::optional<std::size_t> find(std::string_view name) const;

    // The first host's stands for all.
    void set_loopback(std::size_t node, Loopback loopback) {
        loopback_ = node == 0 ? loopback : loopback_;
    }

    void write(ImportedPlatform& result) const;

private:
    struct Group {
        std::size_t count;
        double speed;
    };
    // Hosts that are named by a prefix, consecutive numbers and a suffix.
    struct Run {
        std::string_view prefix;
        std::string_view suffix;
        SimgridElement::Range numbers;
        std::size_t first_node;
    };

    std::size_t add_group(const SimgridElement& element, std::size_t count);

    std::size_t count_ = 0;
    std::vector<Group> groups_;
    std::unordered_map<std::string_view, std::size_t> single_;
    std::vector<Run> runs_;
    std::uint32_t fewest_cores_ = UINT32_MAX;
    std::uint32_t most_cores_ = 0;
    Loopback loopback_;
};

} // namespace vtime
