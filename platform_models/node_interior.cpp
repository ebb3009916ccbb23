#include "platform_models/node_interior.hpp"

#include "support/input_error.hpp"
#include "support/spelling.hpp"

#include <fmt/format.h>
#include <hwloc.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <limits>
#include <memory>
#include <set>

namespace vtime {
namespace {

constexpr std::uint32_t absent = std::numeric_limits<std::uint32_t>::max();
constexpr std::size_t most_threads = 4096;

// By NodePart.
constexpr std::array<hwloc_obj_type_t, node_part_count> hwloc_types{
    HWLOC_OBJ_PACKAGE, HWLOC_OBJ_NUMANODE, HWLOC_OBJ_L3CACHE, HWLOC_OBJ_L2CACHE,
    HWLOC_OBJ_L1CACHE, HWLOC_OBJ_CORE,     HWLOC_OBJ_PU};

// NUMA nodes hang beside the tree, perhaps below a memory cache. The nearest one counts.
std::uint32_t part_holding(hwloc_obj_t thread, hwloc_obj_type_t type) {
    for (hwloc_obj_t holder = thread; holder != nullptr; holder = holder->parent) {
        for (hwloc_obj_t part = holder; part != nullptr; part = part->memory_first_child) {
            if (part->type == type) {
                return part->logical_index;
            }
        }
    }
    return absent;
}

// Empty if hwloc refuses the description.
template <class Describe> std::vector<NodeParts> threads_described_by(Describe describe) {
    hwloc_topology_t topology = nullptr;
    if (hwloc_topology_init(&topology) != 0) {
        throw std::bad_alloc{};
    }
    const std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)> owner{topology,
                                                                            hwloc_topology_destroy};
    // The whole machine, whatever share of it the job that described it was given.
    hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    std::vector<NodeParts> threads;
    if (describe(topology) != 0 || hwloc_topology_load(topology) != 0) {
        return threads;
    }
    hwloc_obj_t thread = nullptr;
    while ((thread = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_PU, thread)) != nullptr) {
        std::ranges::transform(hwloc_types, threads.emplace_back().begin(),
                               [&](auto type) { return part_holding(thread, type); });
    }
    return threads;
}

// hwloc would build a description of any size, however long that takes.
double threads_asked_for(const std::string& description) {
    double threads = 1;
    int depth = 0;
    char before = ' ';
    for (const char& letter : description) {
        depth += letter == '(' || letter == '[' ? 1 : 0;
        depth -= letter == ')' || letter == ']' ? 1 : 0;
        if (depth == 0 && std::isdigit(static_cast<unsigned char>(letter)) != 0 &&
            std::isalnum(static_cast<unsigned char>(before)) == 0) {
            threads *= static_cast<double>(std::strtoull(&letter, nullptr, 0));
        }
        before = letter;
    }
    return threads;
}

std::size_t count_of(NodePart part, const std::vector<NodeParts>& threads) {
    std::set<std::uint32_t> different;
    for (const NodeParts& thread : threads) {
        different.insert(thread.at(index_of(part)));
    }
    different.erase(absent);
    return different.size();
}

std::vector<NodeParts> places_in(const NodeSpec& spec) {
    std::vector<NodeParts> threads = spec.threads;
    if (threads.empty()) {
        return {};
    }
    if (spec.ranks > threads.size()) {
        throw InputError{fmt::format("node.ranks = {}, but the node's hwloc description has {} "
                                     "hardware threads",
                                     spec.ranks, threads.size())};
    }
    // A missing package is the whole node. A missing cache or core is shared with nobody.
    for (NodeParts& thread : threads) {
        thread.front() = thread.front() == absent ? 0 : thread.front();
        std::ranges::replace(thread, absent, absent - 1 - thread.back());
    }
    std::vector<NodeParts> cores;
    std::ranges::unique_copy(threads, std::back_inserter(cores), {}, [](const NodeParts& thread) {
        return thread[index_of(NodePart::core)];
    });
    const std::vector<NodeParts>& usable = spec.ranks <= cores.size() ? cores : threads;
    std::vector<NodeParts> places;
    for (std::size_t place = 0; place < spec.ranks; ++place) {
        places.push_back(usable[place * usable.size() / spec.ranks]);
    }
    return places;
}

// By how many of each the node has: a NUMA node may hold several L3 caches, or part of one.
template <class Value>
std::vector<std::pair<NodePart, Value>> smallest_first(const std::map<NodePart, Value>& values,
                                                       std::string_view key, const NodeSpec& spec) {
    std::vector<std::pair<NodePart, Value>> sorted{values.rbegin(), values.rend()};
    for (const auto& [part, value] : sorted) {
        if (count_of(part, spec.threads) == 0) {
            throw InputError{fmt::format("{0}.{1} has no effect: it needs node.hwloc or "
                                         "node.hwloc_file to describe a node with some {1}",
                                         key, node_part_names.at(index_of(part)))};
        }
    }
    std::ranges::stable_sort(sorted, std::greater{}, [&](const auto& entry) {
        return count_of(entry.first, spec.threads);
    });
    return sorted;
}

} // namespace

NodeInterior::NodeInterior(const NodeSpec& spec)
    : places_{places_in(spec)}, latencies_{smallest_first(spec.latency_within,
                                                          "node.latency_within", spec),
                                           spec.latency},
      bandwidths_{smallest_first(spec.bandwidth_within, "node.bandwidth_within", spec),
                  spec.bandwidth},
      tiers_{spec.bandwidth} {
    for (const auto& [part, bandwidth] : bandwidths_.within) {
        if (std::ranges::count(tiers_, bandwidth) == 0) {
            tiers_.push_back(bandwidth);
        }
    }
    std::ranges::sort(tiers_, std::greater{}, &Bandwidth::bytes_per_second);
}

NodeParts NodeInterior::parts_at(std::uint32_t place) const {
    return places_.empty() ? NodeParts{0, 0, 0, place, place, place, place} : places_[place];
}

template <class Value>
Value NodeInterior::between(std::uint32_t from, std::uint32_t to,
                            const ByPart<Value>& values) const {
    for (const auto& [part, value] : values.within) {
        if (places_[from].at(index_of(part)) == places_[to].at(index_of(part))) {
            return value;
        }
    }
    return values.otherwise;
}

Duration NodeInterior::latency(std::uint32_t from, std::uint32_t to) const {
    return between(from, to, latencies_);
}

Duration NodeInterior::least_latency() const {
    Duration least = latencies_.otherwise;
    for (const auto& [part, latency] : latencies_.within) {
        least = count_of(part, places_) < places_.size() ? std::min(least, latency) : least;
    }
    return least;
}

std::size_t NodeInterior::tier(std::uint32_t from, std::uint32_t to) const {
    return static_cast<std::size_t>(std::ranges::find(tiers_, between(from, to, bandwidths_)) -
                                    tiers_.begin());
}

std::vector<NodeParts> threads_from_synthetic(const std::string& description) {
    std::vector<NodeParts> threads;
    if (threads_asked_for(description) <= most_threads) {
        threads = threads_described_by([&](hwloc_topology_t topology) {
            return hwloc_topology_set_synthetic(topology, description.c_str());
        });
    }
    if (threads.empty()) {
        throw InputError{fmt::format("node.hwloc = {} is not a synthetic description of at most {} "
                                     "threads, such as \"package:2 l3:4 core:8 pu:2\"; an XML file "
                                     "goes in node.hwloc_file",
                                     in_quotes(description), most_threads)};
    }
    return threads;
}

std::vector<NodeParts> threads_from_xml(const std::string& xml, const std::string& origin) {
    std::vector<NodeParts> threads = threads_described_by([&](hwloc_topology_t topology) {
        return hwloc_topology_set_xmlbuffer(topology, xml.c_str(),
                                            static_cast<int>(xml.size() + 1));
    });
    if (threads.empty()) {
        throw InputError{fmt::format("{}: hwloc " HWLOC_VERSION " cannot read this; write it with "
                                     "\"lstopo node.xml\" on a node of the target",
                                     origin)};
    }
    return threads;
}

} // namespace vtime
