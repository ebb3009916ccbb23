// Any topology, with some cables slowed or removed. A static route that would cross a removed cable
// takes a shortest path instead. All other routes stay as they were.
#include "platform_models/routing/shortest_paths.hpp"
#include "support/input_error.hpp"
#include "support/spelling.hpp"
#include "support/text_file.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

namespace vtime {
namespace {

// Finds cables by name: "A-B" is all between A and B, and "A-B-1" the second of them.
class CableIndex {
public:
    CableIndex(const Topology& topology, const std::vector<std::string_view>& names)
        : topology_{topology} {
        std::set<std::string_view> ends;
        for (const std::string_view name : names) {
            std::ranges::copy(pieces_of(name, "-"), std::inserter(ends, ends.end()));
        }
        for (std::size_t index = 0; index < topology.outline().vertices(); ++index) {
            if (const auto end = ends.find(topology.name_of(id_at<Vertex>(index)));
                end != ends.end()) {
                vertices_[*end] = id_at<Vertex>(index);
                cables_at_[id_at<Vertex>(index)];
            }
        }
        for (std::size_t index = 0; index < topology.outline().cables; ++index) {
            const Cable cable = topology.cable(index);
            note(cable.first, {cable.second, index});
            if (cable.first != cable.second) {
                note(cable.second, {cable.first, index});
            }
        }
    }

    [[nodiscard]] std::vector<std::size_t> find(std::string_view name) const {
        const std::vector<std::string_view> parts = pieces_of(name, "-");
        const Vertex from = vertex_named(parts.at(0));
        const Vertex to = vertex_named(parts.at(1));
        std::vector<std::size_t> cables;
        for (const auto& [end, cable] : cables_at_.at(from)) {
            if (end == to) {
                cables.push_back(cable);
            }
        }
        if (cables.empty()) {
            throw InputError{fmt::format("there is no such link; {} is joined to {}", parts[0],
                                         some_neighbours(from))};
        }
        if (parts.size() == 2) {
            return cables;
        }
        const std::size_t copy = plain_number(parts[2]).value();
        if (copy >= cables.size()) {
            throw InputError{
                fmt::format("the links between these are numbered 0 to {}", cables.size() - 1)};
        }
        return {cables[copy]};
    }

private:
    using Neighbour = std::pair<Vertex, std::size_t>;

    void note(Vertex vertex, Neighbour neighbour) {
        if (const auto wanted = cables_at_.find(vertex); wanted != cables_at_.end()) {
            wanted->second.push_back(neighbour);
        }
    }

    [[nodiscard]] Vertex vertex_named(std::string_view name) const {
        const auto known = vertices_.find(name);
        if (known == vertices_.end()) {
            const Outline& outline = topology_.outline();
            const auto at = [&](std::size_t i) { return topology_.name_of(id_at<Vertex>(i)); };
            throw InputError{
                fmt::format("the network ({}) has no {}; it has {} to {}{}", outline.description,
                            in_quotes(name), at(0), at(outline.ports - 1),
                            outline.switches == 0 ? ""
                                                  : fmt::format(", and {} to {}", at(outline.ports),
                                                                at(outline.vertices() - 1)))};
        }
        return known->second;
    }

    [[nodiscard]] std::string some_neighbours(Vertex vertex) const {
        constexpr std::size_t most = 64;
        std::vector<std::string> names;
        for (const auto& [end, cable] : cables_at_.at(vertex)) {
            if (names.size() == most) {
                names.emplace_back("...");
                break;
            }
            names.push_back(topology_.name_of(end));
        }
        return fmt::format("{}", fmt::join(names, ", "));
    }

    const Topology& topology_;
    std::map<std::string_view, Vertex> vertices_;
    std::unordered_map<Vertex, std::vector<Neighbour>> cables_at_;
};

class ChangedLinks final : public Topology {
public:
    ChangedLinks(TopologyPointer whole, const LinkChanges& changes)
        : whole_{std::move(whole)}, is_changed_(whole_->outline().cables) {
        outline_ = whole_->outline();
        std::vector<std::string_view> names;
        const auto add_names = [&](const auto& values) {
            for (const auto& entry : values) {
                names.emplace_back(entry.first);
            }
        };
        add_names(changes.bandwidths);
        add_names(changes.latencies);
        add_names(changes.removed);
        const CableIndex index{*whole_, names};
        change(index, "bandwidth", changes.bandwidths,
               [](Cable& cable, Bandwidth bandwidth) { cable.bandwidth = bandwidth; });
        change(index, "latency", changes.latencies, [&](Cable& cable, Duration latency) {
            if (latency < cable.latency) {
                outline_.least_latency = std::min(outline_.least_latency, latency);
            }
            cable.latency = latency;
        });
        change(index, "removed", changes.removed, [&](Cable& cable, bool removed) {
            if (removed && cable.first == cable.second) {
                throw InputError{"it is inside a switch, so no route can avoid it"};
            }
            cable.bandwidth = removed ? Bandwidth{} : cable.bandwidth;
        });
        if (std::ranges::any_of(changes.removed, [](const auto& entry) { return entry.second; })) {
            detours_.emplace(*this);
            outline_.most_hops.reset();
        }
        for (const auto& entry : changed_) {
            outline_.has_bundles &=
                bundle_of(entry.first).cables == 1 || part_left(entry.first) == 1;
        }
    }

    void require_connected(std::span<const Vertex> ports) const {
        if (const auto apart = detours_ ? detours_->find_separated(ports) : std::nullopt) {
            throw InputError{fmt::format("link.removed disconnects the job: no route joins {} "
                                         "and {}",
                                         name_of(apart->first), name_of(apart->second))};
        }
    }

    [[nodiscard]] Cable cable(std::size_t index) const override {
        return is_changed_[index] ? changed_.at(index) : whole_->cable(index);
    }

    [[nodiscard]] Bundle bundle_of(std::size_t cable) const override {
        return whole_->bundle_of(cable);
    }

    [[nodiscard]] std::size_t paths(Vertex from, Vertex to) const override {
        return whole_->paths(from, to);
    }

    void append_route(Vertex from, Vertex to, Draw draw, Route& route) const override {
        const std::size_t start = route.size();
        whole_->append_route(from, to, draw, route);
        if (draw || std::ranges::none_of(std::span{route}.subspan(start), [&](LinkId link) {
                return is_changed_[cable_of(link)] && cable(cable_of(link)).is_removed();
            })) {
            return;
        }
        // The limits of a direct network's NICs hold on the detour too.
        const LinkId last = route.back();
        const bool has_nics = cable(cable_of(last)).first == cable(cable_of(last)).second;
        route.resize(start + (has_nics ? 1 : 0));
        detours_->append_route(from, to, {}, route);
        if (has_nics) {
            route.push_back(last);
        }
    }

    void append_detour(Vertex from, Vertex to, std::uint64_t chance, Route& route) const override {
        whole_->append_detour(from, to, chance, route);
    }

    [[nodiscard]] double health(const Route& route) const override {
        double health = 1;
        for (const LinkId link : route) {
            health *= is_changed_[cable_of(link)] ? std::min(part_left(cable_of(link)), 1.0) : 1;
        }
        return health;
    }

    [[nodiscard]] std::string switch_name(std::size_t index) const override {
        return whole_->switch_name(index);
    }

private:
    [[nodiscard]] double part_left(std::size_t index) const {
        return cable(index).bandwidth.bytes_per_second /
               whole_->cable(index).bandwidth.bytes_per_second;
    }

    template <class Value, class Apply>
    void change(const CableIndex& index, std::string_view what,
                const std::map<std::string, Value>& values, Apply apply) {
        std::map<std::size_t, std::string_view> changed_by;
        for (const auto& [name, value] : values) {
            try {
                for (const std::size_t cable : index.find(name)) {
                    if (const auto [other, is_new] = changed_by.emplace(cable, name); !is_new) {
                        throw InputError{fmt::format("{} names the same link", other->second)};
                    }
                    apply(changed_.try_emplace(cable, whole_->cable(cable)).first->second, value);
                    is_changed_[cable] = true;
                }
            } catch (const InputError& error) {
                throw InputError{fmt::format("link.{}.{}: {}", what, name, error.what())};
            }
        }
    }

    TopologyPointer whole_;
    std::vector<bool> is_changed_;
    std::unordered_map<std::size_t, Cable> changed_;
    std::optional<ShortestPaths> detours_;
};

} // namespace

TopologyPointer with_changes(TopologyPointer whole, const LinkChanges& changes,
                             std::span<const Vertex> ports_in_use) {
    auto changed = std::make_unique<ChangedLinks>(std::move(whole), changes);
    changed->require_connected(ports_in_use);
    return changed;
}

} // namespace vtime
