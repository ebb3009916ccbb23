#include "analysis/diagnosis/link_totals.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace vtime {
namespace {

constexpr std::size_t most_busy_links = 10;

} // namespace

LinkUse LinkTotals::use_until(Instant end) const {
    const auto use_of = [&](std::size_t link) {
        return link_bytes_[link] / capacities_[link].bytes_in(end.time_since_epoch());
    };
    LinkUse links{.busiest = {}, .by_link = std::vector<float>(link_bytes_.size())};
    std::vector<std::size_t> used;
    for (std::size_t link = 0; link < link_bytes_.size() && end > Instant{}; ++link) {
        if (link_bytes_[link] > 0) {
            for (std::size_t like = fabric_.links_like(id_at<LinkId>(link)); like-- > 0;) {
                links.by_link[link + 2 * like] = static_cast<float>(use_of(link));
            }
            used.push_back(link);
        }
    }
    links.used = used_;
    links.used.between_switches = std::ranges::any_of(
        used, [this](std::size_t link) { return joins_switches(id_at<LinkId>(link)); });
    std::vector<std::size_t> busiest(std::min(used.size(), most_busy_links));
    std::partial_sort_copy(
        used.begin(), used.end(), busiest.begin(), busiest.end(),
        [&](std::size_t one, std::size_t other) {
            return std::pair{links.by_link[other], one} < std::pair{links.by_link[one], other};
        });
    for (const std::size_t link : busiest) {
        links.busiest.push_back(
            {name_of(id_at<LinkId>(link)), capacities_[link], link_bytes_[link], use_of(link)});
    }
    return links;
}

bool LinkTotals::joins_switches(LinkId link) const {
    const Outline& outline = fabric_.topology().outline();
    if (cable_of(link) >= outline.cables) {
        return false;
    }
    const Cable cable = fabric_.topology().cable(cable_of(link));
    return outline.is_direct || index_of(std::min(cable.first, cable.second)) >= outline.ports;
}

std::string LinkTotals::name_of(LinkId link) const {
    const Topology& topology = fabric_.topology();
    const bool is_along = link == link_along(cable_of(link));
    if (const auto memory = fabric_.memory_name(link)) {
        return fmt::format("{} {}", is_along ? "from" : "to", *memory);
    }
    if (cable_of(link) >= topology.outline().cables) {
        return fmt::format("{} rank {}, within its node", is_along ? "from" : "to",
                           (cable_of(link) - topology.outline().cables) % ranks_);
    }
    const Cable cable = topology.cable(cable_of(link));
    if (cable.first == cable.second) {
        return "through " + topology.name_of(cable.first);
    }
    return fabric_.name_between_ends(link);
}

} // namespace vtime
