#include "coordination/relay/interfaces.hpp"

#include "support/input_error.hpp"
#include "support/spelling.hpp"
#include "support/text_file.hpp"

#include <arpa/inet.h>
#include <fmt/ranges.h>
#include <ifaddrs.h>
#include <net/if.h>

#include <algorithm>
#include <charconv>
#include <set>

namespace vtime {
namespace {

bool is_in_subnet(std::uint32_t address, std::string_view subnet) {
    const std::size_t slash = subnet.find('/');
    in_addr network{};
    unsigned bits = 0;
    if (slash == std::string_view::npos ||
        inet_pton(AF_INET, std::string{subnet.substr(0, slash)}.c_str(), &network) != 1 ||
        std::from_chars(subnet.data() + slash + 1, subnet.data() + subnet.size(), bits).ec !=
            std::errc{} ||
        bits > 32) {
        return false;
    }
    return std::uint64_t{address ^ ntohl(network.s_addr)} >> (32 - bits) == 0;
}

bool is_listed(const Interface& interface, const std::string& list) {
    return std::ranges::any_of(pieces_of(list, ","), [&](std::string_view item) {
        return item == interface.name || is_in_subnet(interface.address, item);
    });
}

} // namespace

std::vector<Interface> interfaces_of_this_host() {
    std::vector<Interface> interfaces;
    ifaddrs* first = nullptr;
    getifaddrs(&first);
    for (const ifaddrs* each = first; each != nullptr; each = each->ifa_next) {
        if (each->ifa_addr != nullptr && each->ifa_addr->sa_family == AF_INET &&
            (each->ifa_flags & IFF_UP) != 0) {
            const auto* const address = reinterpret_cast<const sockaddr_in*>(each->ifa_addr);
            interfaces.push_back({each->ifa_name, ntohl(address->sin_addr.s_addr),
                                  (each->ifa_flags & IFF_LOOPBACK) != 0});
        }
    }
    freeifaddrs(first);
    return interfaces;
}

std::string choose_interfaces(std::span<const Interface> all, const std::string& included,
                              const std::string& excluded) {
    std::set<std::string> chosen;
    for (const Interface& interface : all) {
        if (included.empty() ? !interface.is_loopback && !is_listed(interface, excluded)
                             : is_listed(interface, included)) {
            chosen.insert(interface.name);
        }
    }
    if (chosen.empty()) {
        throw InputError{fmt::format("the relay between hosts has no network interface: {}",
                                     included.empty() ? "all are excluded"
                                                      : "none matches " + in_quotes(included))};
    }
    return fmt::format("{}", fmt::join(chosen, ","));
}

} // namespace vtime
