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

struct LinkUse {
    std::vector<BusyLink> busiest;
    std::vector<float> by_link; // each one's `use`, by LinkId
};

class LinkTotals {
public:
    // `fabric` must outlive it.
    LinkTotals(const Fabric& fabric, std::size_t ranks)
        : fabric_{fabric}, ranks_{ranks}, capacities_{fabric.capacities()},
          link_bytes_(capacities_.size()) {}

    void add(const FlowInterval& interval) {
        for (const auto [link, share] : interval.links) {
            link_bytes_[index_of(link)] += share * interval.bytes;
        }
    }
    [[nodiscard]] LinkUse use_until(Instant end) const;

private:
    [[nodiscard]] std::string name_of(LinkId link) const;

    const Fabric& fabric_;
    std::size_t ranks_;
    std::vector<Bandwidth> capacities_;
    std::vector<double> link_bytes_;
};

} // namespace vtime
