// With thousands of ranks, the engine would spend most of its time waiting for memory.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

namespace vtime {

// With fewer ranks, asking costs more than it saves.
inline constexpr std::size_t ranks_that_fit_the_cache = 1024;

// Asks for the first few cache lines of `items`, and does not wait for them.
template <class Item> void prefetch(std::span<const Item> items) {
    constexpr std::size_t line = 64;
    const std::span<const std::byte> bytes = std::as_bytes(items);
    const std::size_t size = std::min(bytes.size(), 24 * line);
    for (std::size_t offset = 0; offset < size; offset += line) {
        __builtin_prefetch(bytes.data() + offset);
    }
    if (size > 0) {
        __builtin_prefetch(bytes.data() + size - 1);
    }
    // GCC otherwise takes this function for one without effect, and drops the call.
    asm volatile("");
}

// For an object whose size is not known. To ask for more than it has does no harm.
inline void prefetch_lines(const void* start, std::size_t lines) {
    prefetch(std::span{static_cast<const std::byte*>(start), 64 * lines});
}

template <class Item> void prefetch(const Item* item) {
    prefetch(std::span{item, 1});
}

} // namespace vtime
