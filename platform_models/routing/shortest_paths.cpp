#include "platform_models/routing/shortest_paths.hpp"

#include "support/seeded.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

namespace vtime {
namespace {

constexpr std::uint32_t unreachable = std::numeric_limits<std::uint32_t>::max();
// 256 MiB. Past this they are forgotten and found again, which changes no route.
constexpr std::size_t most_distances = std::size_t{1} << 25U;
constexpr std::uint32_t most_counted = std::uint32_t{1} << 30U;

} // namespace

// Settles each fork of one route.
class ShortestPaths::Choice {
public:
    Choice(Vertex destination, Draw draw)
        : number_{draw.value_or(index_of(destination))}, is_drawn_{draw.has_value()} {}

    // A draw numbers the paths, first those by way of the first option.
    template <class Option, class Count> Option take(std::span<const Option> options, Count paths) {
        if (!is_drawn_) {
            return options[std::exchange(number_, number_ / options.size()) % options.size()];
        }
        std::uint64_t all = 0;
        for (const Option& option : options) {
            all += paths(option);
        }
        // Paths that are too many to number are drawn anew.
        number_ =
            (all < most_counted ? number_ : scrambled(number_)) % std::max<std::uint64_t>(all, 1);
        for (; number_ >= paths(options.front()); options = options.subspan(1)) {
            number_ -= paths(options.front());
        }
        return options.front();
    }

private:
    std::uint64_t number_;
    bool is_drawn_;
};

ShortestPaths::ShortestPaths(const Topology& topology)
    : first_relay_{topology.outline().is_direct ? 0 : topology.outline().ports},
      first_step_(topology.outline().vertices() + 1) {
    std::vector<std::pair<Vertex, Step>> all;
    const auto add = [&](Vertex from, Step step) {
        if (from != step.to && (is_relay(step.to) || !is_relay(from))) {
            all.emplace_back(from, step);
            ++first_step_[index_of(from) + 1];
        }
    };
    for (std::size_t index = 0; index < topology.outline().cables; ++index) {
        if (const Cable cable = topology.cable(index); !cable.is_removed()) {
            add(cable.first, {link_along(index), cable.second});
            add(cable.second, {link_against(index), cable.first});
        }
    }
    std::partial_sum(first_step_.begin(), first_step_.end(), first_step_.begin());
    steps_.resize(all.size());
    std::vector<std::size_t> next = first_step_;
    for (const auto& [from, step] : all) {
        steps_[next[index_of(from)]++] = step;
    }
}

std::span<const ShortestPaths::Step> ShortestPaths::steps_from(Vertex vertex) const {
    return {steps_.data() + first_step_[index_of(vertex)],
            steps_.data() + first_step_[index_of(vertex) + 1]};
}

const ShortestPaths::Distances& ShortestPaths::distances_to(Vertex relay) const {
    if (const auto known = distances_.find(relay); known != distances_.end()) {
        return known->second;
    }
    const std::size_t relays = first_step_.size() - 1 - first_relay_;
    if (distances_.size() * relays > most_distances) {
        distances_.clear();
    }
    Distances& distances = distances_[relay] = Distances(relays, {unreachable, 0});
    distances[index_of(relay) - first_relay_] = {0, 1};
    std::vector<Vertex> queue{relay};
    for (std::size_t done = 0; done < queue.size(); ++done) {
        const Distance nearer = distances[index_of(queue[done]) - first_relay_];
        for (const Step& step : steps_from(queue[done])) {
            Distance& next = distances[index_of(step.to) - first_relay_];
            if (next.hops == unreachable) {
                next.hops = nearer.hops + 1;
                queue.push_back(step.to);
            }
            if (next.hops == nearer.hops + 1) {
                next.paths = std::min(next.paths + nearer.paths, most_counted);
            }
        }
    }
    return distances;
}

std::span<const ShortestPaths::Ends> ShortestPaths::best_ends(Vertex from, Vertex to) const {
    ends_.clear();
    for (const Step& out : steps_from(from)) {
        if (out.to == to) {
            ends_.push_back({out, {reverse_of(out.link), from}});
        }
    }
    if (!ends_.empty()) {
        return ends_;
    }
    std::uint32_t least = unreachable - 1;
    for (const Step& in : steps_from(to)) {
        for (const Step& out : is_relay(in.to) ? steps_from(from) : std::span<const Step>{}) {
            const std::uint32_t hops =
                is_relay(out.to) ? distance(out.to, in.to).hops : unreachable;
            if (hops < least) {
                least = hops;
                ends_.clear();
            }
            if (hops == least) {
                ends_.push_back({out, in});
            }
        }
    }
    return ends_;
}

std::size_t ShortestPaths::paths_between(const Ends& ends) const {
    return is_relay(ends.out.to) ? distance(ends.out.to, ends.in.to).paths : 1;
}

std::size_t ShortestPaths::count(Vertex from, Vertex to) const {
    std::size_t paths = 0;
    for (const Ends& ends : best_ends(from, to)) {
        paths += paths_between(ends);
    }
    return std::min<std::size_t>(paths, most_counted);
}

void ShortestPaths::append_between_relays(Vertex from, Vertex to, Choice choice,
                                          Route& route) const {
    const Distances& distances = distances_to(to);
    const auto left_at = [&](Vertex relay) { return distances[index_of(relay) - first_relay_]; };
    while (from != to) {
        closer_.clear();
        std::ranges::copy_if(steps_from(from), std::back_inserter(closer_), [&](const Step& step) {
            return left_at(step.to).hops < left_at(from).hops;
        });
        const Step step =
            choice.take<Step>(closer_, [&](const Step& next) { return left_at(next.to).paths; });
        route.push_back(step.link);
        from = step.to;
    }
}

void ShortestPaths::append_route(Vertex from, Vertex to, Draw draw, Route& route) const {
    Choice choice{to, draw};
    if (is_relay(from)) {
        append_between_relays(from, to, choice, route);
        return;
    }
    const Ends ends =
        choice.take(best_ends(from, to), [&](const Ends& some) { return paths_between(some); });
    route.push_back(ends.out.link);
    if (ends.out.to != to) {
        append_between_relays(ends.out.to, ends.in.to, choice, route);
        route.push_back(reverse_of(ends.in.link));
    }
}

bool ShortestPaths::reaches_relay(Vertex port, Vertex relay) const {
    const auto is_joined = [&](Vertex vertex) {
        return is_relay(vertex) && distance(vertex, relay).hops != unreachable;
    };
    return is_joined(port) || std::ranges::any_of(steps_from(port), is_joined, &Step::to);
}

std::optional<std::pair<Vertex, Vertex>>
ShortestPaths::find_separated(std::span<const Vertex> ports) const {
    // One relay that all reach settles it, without trying each pair.
    const auto is_hub = [&](Vertex vertex) {
        return is_relay(vertex) &&
               std::ranges::all_of(ports, [&](Vertex port) { return reaches_relay(port, vertex); });
    };
    if (ports.empty() || std::ranges::any_of(steps_from(ports.front()), is_hub, &Step::to)) {
        return std::nullopt;
    }
    for (const Vertex to : ports) {
        for (const Vertex from : ports) {
            if (from != to &&
                (is_relay(to) ? !reaches_relay(from, to) : best_ends(from, to).empty())) {
                return std::pair{to, from};
            }
        }
    }
    return std::nullopt;
}

} // namespace vtime
