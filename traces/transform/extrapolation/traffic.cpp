#include "traces/transform/extrapolation/traffic.hpp"

#include "support/input_error.hpp"

#include <fmt/format.h>

namespace vtime::extrapolating {
namespace {

double share_in(std::uint64_t part, std::uint64_t whole) {
    return std::min(static_cast<double>(part) / static_cast<double>(std::max(whole, 1UL)), 1.0);
}

std::string percent_text(double share) {
    return share > 0 && share < 0.001 ? "under 0.1%" : fmt::format("{:.1f}%", 100 * share);
}

} // namespace

std::string JobTraffic::share_text(const Traffic& part) const {
    return fmt::format("{} of the messages and {} of the bytes",
                       percent_text(share_in(part.messages, all.messages)),
                       percent_text(share_in(part.bytes, all.bytes)));
}

double JobTraffic::share_of(const Traffic& part) const {
    return std::max(share_in(part.messages, all.messages), share_in(part.bytes, all.bytes));
}

void JobTraffic::refuse(const CallTraffic& part, std::string_view cause) const {
    throw InputError{fmt::format("{} {}. That is {}", part.call, cause, share_text(part))};
}

std::string call_name_of(Operation operation, bool blocks) {
    std::string name = fmt::format("MPI_{}{}", blocks ? "" : "i", name_of(operation));
    name[4] += 'A' - 'a';
    return name;
}

} // namespace vtime::extrapolating
