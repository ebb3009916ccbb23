#include "platform_models/import/simgrid_hosts.hpp"

#include "platform_models/import/names.hpp"
#include "support/text_file.hpp"

#include <utility>

namespace vtime {

std::size_t SimgridHosts::add_group(const SimgridElement& element, std::size_t count) {
    groups_.push_back({count, element.speed().per_second});
    fewest_cores_ = std::min(fewest_cores_, element.cores());
    most_cores_ = std::max(most_cores_, element.cores());
    return std::exchange(count_, bounded(count_ + count));
}

std::size_t SimgridHosts::add_one(const SimgridElement& host) {
    if (!single_.emplace(host.required("id"), count_).second) {
        host.refuse("id", "is the name of an earlier host");
    }
    return add_group(host, 1);
}

std::size_t SimgridHosts::add_many(const SimgridElement& cluster, std::size_t count) {
    constexpr std::size_t most_runs = 10'000;
    std::size_t node = count_;
    for (auto [first, last] : cluster.radical()) {
        if (node < count_ + count) {
            last = std::min(last, first + (count_ + count - node) - 1);
            runs_.push_back({cluster.text("prefix"), cluster.text("suffix"), {first, last}, node});
            node += last - first + 1;
        }
    }
    if (runs_.size() > most_runs) {
        cluster.refuse("radical", fmt::format("passes the limit of {} ranges in all", most_runs));
    }
    return add_group(cluster, count);
}

std::optional<std::size_t> SimgridHosts::find(std::string_view name) const {
    if (const auto single = single_.find(name); single != single_.end()) {
        return single->second;
    }
    for (const auto& [prefix, suffix, numbers, first_node] : runs_) {
        if (name.size() > prefix.size() + suffix.size() && name.starts_with(prefix) &&
            name.ends_with(suffix)) {
            const std::string_view digits =
                name.substr(prefix.size(), name.size() - prefix.size() - suffix.size());
            const auto number = plain_number(digits);
            if (number >= numbers.first && number <= numbers.last && written(*number) == digits) {
                return first_node + (*number - numbers.first);
            }
        }
    }
    return std::nullopt;
}

void SimgridHosts::write(ImportedPlatform& result) const {
    constexpr std::size_t most_unusual = 250'000;
    std::map<double, std::size_t> speeds;
    for (const auto [count, speed] : groups_) {
        speeds[speed] += count;
    }
    const double usual = most_common(speeds);
    if (count_ - speeds[usual] > most_unusual) {
        throw InputError{fmt::format("more than {} hosts, the limit, have another speed than the "
                                     "most common one",
                                     most_unusual)};
    }
    result.set("node.ranks", written(fewest_cores_));
    result.set("node.flops", written(FlopRate{usual}));
    result.note(
        fmt::format("speed={} prices the flops of SimGrid's traces. A program's own compute "
                    "is measured on the host, and scaled by node.cpu_speedup{}.",
                    written(FlopRate{usual}),
                    speeds.size() > 1 ? ", and by node.slowdown on hosts of other speeds" : ""));
    if (speeds.contains(SimgridElement::least_speed.per_second)) {
        result.note("Some hosts start at 1 flop/s or less, and get 1 flop/s.");
    }
    std::size_t node = 0;
    for (const auto [count, speed] : groups_) {
        for (std::size_t each = 0; each < count && speed != usual; ++each) {
            result.set(fmt::format("node.slowdown.{}", node + each), written(usual / speed));
        }
        node += count;
    }
    if (fewest_cores_ < most_cores_) {
        result.note(
            fmt::format("Hosts have from {0} to {1} cores, and each takes {0} as node.ranks.",
                        fewest_cores_, most_cores_));
    }
    result.set("node.bandwidth", written(loopback_.bandwidth));
    result.set("node.latency",
               written(std::max<Duration>(loopback_.latency, std::chrono::nanoseconds{1})));
    if (most_cores_ > 1) {
        result.note("Ranks fill each node's cores in turn. Within any node, each rank has the "
                    "bandwidth and latency of the first host's route to itself; in SimGrid, the "
                    "links of that route are shared as they are elsewhere.");
    }
}

} // namespace vtime
