// What a run has put on each link.
#pragma once

#include "platform_models/routing/fabric.hpp"
#include "timewarp/message_observer.hpp"

namespace vtime {

struct BusyLink {
    std::string name;
    Bandwidth bandwidth;
    double bytes = 0;
    double use = 0; // the share of the run that it needs for them
};

// Which links have carried anything.
struct UsedLinks {
    bool within_nodes = false;
    bool between_nodes = false;
    bool between_switches = false; // here an empty message does not count
};

struct LinkUse {
    std::vector<BusyLink> busiest;
    std::vector<float> by_link; // each one's `use`, by LinkId
    UsedLinks used{};
};

class LinkTotals {
public:
    // `fabric` must outlive it.
    LinkTotals(const Fabric& fabric, std::size_t ranks)
        : fabric_{fabric}, ranks_{ranks}, capacities_{fabric.capacities()},
          link_bytes_(capacities_.size()) {}

    void add(const FlowInterval& interval, std::size_t times = 1) {
        const double bytes = static_cast<double>(times) * interval.bytes;
        for (const auto [link, share] : interval.links) {
            link_bytes_[index_of(link)] += share * bytes;
        }
    }
    // A message, even an empty one.
    void add(Rank from, Rank to) {
        if (from != to) {
            (fabric_.node_of(from) == fabric_.node_of(to) ? used_.within_nodes
                                                          : used_.between_nodes) = true;
        }
    }
    [[nodiscard]] LinkUse use_until(Instant end) const;

private:
    [[nodiscard]] bool joins_switches(LinkId link) const;
    [[nodiscard]] std::string name_of(LinkId link) const;

    const Fabric& fabric_;
    std::size_t ranks_;
    std::vector<Bandwidth> capacities_;
    std::vector<double> link_bytes_;
    UsedLinks used_;
};

} // namespace vtime
