// Where a rank leaves its operand of a small collective, and finds the result.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

namespace vtime {

// All members of one call give it the same.
enum class CollectiveKey : std::uint64_t { none, being_combined };

struct OperandSlot {
    static constexpr std::size_t most_bytes = 248;

    std::atomic<CollectiveKey> waits_in{};
    std::array<std::byte, most_bytes> bytes{};
};

// One for each of the rank's threads that is in such a collective.
class OperandSlots {
public:
    static constexpr std::size_t most = 64;

    // By the rank. Null if all are taken.
    OperandSlot* take() {
        const auto place =
            static_cast<std::size_t>(std::ranges::find(is_taken_, false) - is_taken_.begin());
        if (place == most) {
            return nullptr;
        }
        is_taken_.at(place) = true;
        if (place == ever_used_.load(std::memory_order_relaxed)) {
            ever_used_.store(place + 1);
        }
        return &slots_.at(place);
    }
    void give_back(const OperandSlot& slot) {
        is_taken_.at(static_cast<std::size_t>(&slot - slots_.data())) = false;
    }

    // By anyone. Null if the rank is not in that call.
    OperandSlot* find(CollectiveKey key) {
        const std::span used = std::span{slots_}.first(ever_used_.load());
        const auto found = std::ranges::find_if(
            used, [key](const OperandSlot& slot) { return slot.waits_in.load() == key; });
        return found != used.end() ? &*found : nullptr;
    }

private:
    std::array<bool, most> is_taken_{};
    std::atomic<std::size_t> ever_used_{0};
    std::array<OperandSlot, most> slots_{};
};

} // namespace vtime
