#include "coordination/hosts.hpp"

#include "hwcounters/burst.hpp"
#include "support/input_error.hpp"
#include "support/quantity.hpp"
#include "support/short_list.hpp"
#include "support/spelling.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <sstream>

namespace vtime {
namespace {

constexpr double tolerance = 1.15;
constexpr std::size_t most_named = 8;

// The quickest of many short tries, so that other work on the host does not show.
double measure_pace() {
    constexpr int steps = 20'000;
    static volatile double result = 1;
    HostDuration quickest = HostDuration::max();
    for (int trial = 0; trial < 100; ++trial) {
        const HostTime start = HostClock::now();
        double value = result;
        for (int step = 0; step < steps; ++step) {
            value = value * 0.999 + 1e-3;
        }
        result = value;
        quickest = std::min(quickest, HostClock::now() - start);
    }
    return steps / static_cast<double>(quickest.count());
}

std::string processor_name() {
    std::ifstream file{"/proc/cpuinfo"};
    for (std::string line; std::getline(file, line);) {
        if (line.starts_with("model name") || line.starts_with("CPU part")) {
            return std::string{trimmed(std::string_view{line}.substr(line.find(':') + 1))};
        }
    }
    return "unknown";
}

std::string_view without_domain(std::string_view name) {
    return name.substr(0, name.find('.'));
}

} // namespace

HostFacts HostFacts::of_this_host() {
    HostFacts facts{.pace = measure_pace()};
    gethostname(facts.name.data(), facts.name.size() - 1);
    processor_name().copy(facts.processor.data(), facts.processor.size() - 1);
    return facts;
}

std::vector<double> parse_host_speeds(std::string_view text, std::span<const HostFacts> hosts) {
    std::vector<double> speeds(hosts.size(), 1.0);
    std::vector<std::string_view> names(hosts.size());
    std::transform(hosts.begin(), hosts.end(), names.begin(),
                   [](const HostFacts& host) { return without_domain(host.name.data()); });
    std::istringstream items{std::string{text}};
    for (std::string item; std::getline(items, item, ',');) {
        const std::size_t equals = item.find('=');
        try {
            if (equals == std::string::npos) {
                throw InputError{"is not HOST=FACTOR"};
            }
            const std::string_view name =
                without_domain(trimmed(std::string_view{item}.substr(0, equals)));
            const double speed = parse_factor(std::string_view{item}.substr(equals + 1));
            if (std::count(names.begin(), names.end(), name) == 0) {
                throw InputError{fmt::format("names no host of this job; the nearest is {}",
                                             nearest(name, names))};
            }
            for (std::size_t host = 0; host < hosts.size(); ++host) {
                speeds[host] = names[host] == name ? speed : speeds[host];
            }
        } catch (const InputError& error) {
            throw InputError{fmt::format("host_speed: {} {}", in_quotes(item), error.what())};
        }
    }
    return speeds;
}

std::optional<std::string> describe_uneven_hosts(std::span<const HostFacts> hosts,
                                                 std::span<const double> speeds) {
    std::vector<std::string> uneven;
    for (std::size_t host = 1; host < hosts.size(); ++host) {
        const double measured = hosts[host].pace / hosts.front().pace;
        const double given = speeds[host] / speeds.front();
        const bool is_other_kind = hosts[host].processor != hosts.front().processor;
        if (given == 1 && (is_other_kind || std::abs(std::log(measured)) > std::log(tolerance))) {
            uneven.push_back(fmt::format(
                "{}={:.2f}{}", hosts[host].name.data(), measured,
                is_other_kind ? fmt::format(" ({})", hosts[host].processor.data()) : ""));
        }
    }
    if (uneven.empty()) {
        return {};
    }
    return fmt::format("The hosts differ, and so will their ranks' compute times. In a short test, "
                       "against {} ({}): {}. pml_vtime_host_speed evens that out.",
                       hosts.front().name.data(), hosts.front().processor.data(),
                       short_list(uneven, most_named));
}

} // namespace vtime
