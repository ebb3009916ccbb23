// The real hosts of a job: which ranks each has, and how they differ.
#pragma once

#include "support/identifiers.hpp"

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace vtime {

// In the order of their lowest ranks. The engine is on the first.
enum class HostId : std::uint32_t {};

// Plain data.
struct HostFacts {
    std::array<char, 72> name{};
    std::array<char, 64> processor{};
    double pace = 0; // of a short, fixed computation; only ratios mean anything

    static HostFacts of_this_host();
};

// For each host, how many times as fast it is as the host that node.cpu_speedup speaks of. `text`
// is "NAME=FACTOR,...". Throws InputError.
std::vector<double> parse_host_speeds(std::string_view text, std::span<const HostFacts> hosts);

// What to tell the user, if the hosts differ in ways that `speeds` does not make up for.
std::optional<std::string> describe_uneven_hosts(std::span<const HostFacts> hosts,
                                                 std::span<const double> speeds);

} // namespace vtime
