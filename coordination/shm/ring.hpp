#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <type_traits>

namespace vtime {

inline constexpr std::size_t cache_line = 64;

// Starts to take a line from another core, so that a write to it soon after does not wait.
inline void claim_line(const void* address) {
#if defined(__x86_64__)
    asm volatile("prefetchw (%0)" : : "r"(address));
#else
    __builtin_prefetch(address, 1);
#endif
}

// A bounded queue from one producer to one consumer, which may be in different processes.
// Each cell carries its own stamp, so that passing an item moves one cache line.
template <class Item, std::size_t capacity> class Ring {
    static_assert(std::is_trivially_copyable_v<Item>);

public:
    // By the producer.
    [[nodiscard]] bool has_room(std::size_t items) {
        if (pushed_ + items - known_popped_ > capacity) {
            known_popped_ = popped_.load(std::memory_order_acquire);
        }
        return pushed_ + items - known_popped_ <= capacity;
    }

    [[nodiscard]] bool try_push(const Item& item) {
        if (!has_room(1)) {
            return false;
        }
        Cell& cell = cells_[pushed_ % capacity];
        cell.item = item;
        cell.stamp.store(++pushed_, std::memory_order_release);
        claim_line(&cells_[(pushed_ + 4) % capacity]);
        return true;
    }

    // By the consumer. Null if the ring is empty.
    [[nodiscard]] const Item* front() const {
        const std::uint64_t popped = popped_.load(std::memory_order_relaxed);
        const Cell& cell = cells_[popped % capacity];
        return cell.stamp.load(std::memory_order_acquire) == popped + 1 ? &cell.item : nullptr;
    }

    [[nodiscard]] bool try_pop(Item& item) {
        const Item* const first = front();
        if (first == nullptr) {
            return false;
        }
        item = *first;
        popped_.store(popped_.load(std::memory_order_relaxed) + 1, std::memory_order_release);
        return true;
    }

private:
    struct alignas(cache_line) Cell {
        std::atomic<std::uint64_t> stamp{0};
        Item item;
    };

    alignas(cache_line) std::uint64_t pushed_ = 0;
    std::uint64_t known_popped_ = 0;
    alignas(cache_line) std::atomic<std::uint64_t> popped_{0};
    std::array<Cell, capacity> cells_;
};

} // namespace vtime
