#include "timewarp/kernel/memory_report.hpp"

#include <fmt/format.h>

#include <stdexcept>

namespace vtime {
namespace {

// With its arrivals, its transfer and its place in a queue.
constexpr ByteCount bytes_per_message = 400;

} // namespace

std::string describe_memory_shortage(const Engine& engine) {
    const std::size_t messages = engine.undelivered_messages();
    // A rank takes as much as a few dozen messages.
    const bool are_the_cause = messages > 32 * engine.ranks();
    return fmt::format("out of memory for {} ranks, and {} messages that are sent and not yet "
                       "received.{}",
                       engine.ranks(), messages, are_the_cause ? advice_on_eager_sends : "");
}

void check_memory(const Engine& engine, ByteCount usable) {
    if (engine.undelivered_messages() * bytes_per_message > usable / 2) {
        throw std::runtime_error{describe_memory_shortage(engine)};
    }
}

} // namespace vtime
