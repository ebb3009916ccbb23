// Where a rank leaves its operand of a small collective, and finds the result.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace vtime {

// All members of one call give it the same.
enum class CollectiveKey : std::uint64_t { none, being_combined };

struct OperandSlot {
    static constexpr std::size_t most_bytes = 248;

    std::atomic<CollectiveKey> waits_in{};
    std::array<std::byte, most_bytes> bytes{};
};

} // namespace vtime
