// What is known of the most recently used locks, or semaphores, by their addresses.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <mutex>

namespace vtime {

inline std::size_t hash_of_address(const void* address) {
    constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    return reinterpret_cast<std::uintptr_t>(address) * golden_ratio >> 40U;
}

// It never allocates, since an allocator has locks too. A static one takes memory only as far as it
// is used, if a new Value is all zeros.
template <class Value> class AddressTable {
public:
    // Returns `visitor(value)`. A value that is new to the table has been clear()ed.
    template <class Visitor> auto visit(const void* address, Visitor visitor) {
        Set& set = sets_.at(hash_of_address(address) % sets_.size());
        const std::lock_guard lock{set.mutex};
        Entry* entry = std::ranges::find(set.entries, address, &Entry::address);
        if (entry == set.entries.end()) {
            entry = std::ranges::min_element(set.entries, {}, &Entry::last_use);
            entry->address = address;
            set.value_of(entry).clear();
        }
        entry->last_use = ++set.uses;
        return visitor(set.value_of(entry));
    }

private:
    static constexpr std::size_t ways = 8;

    struct Entry {
        const void* address = nullptr;
        std::uint64_t last_use = 0;
    };
    struct Set {
        std::mutex mutex;
        std::uint64_t uses = 0;
        std::array<Entry, ways> entries{};
        std::array<Value, ways> values{};

        Value& value_of(const Entry* entry) {
            return values.at(static_cast<std::size_t>(entry - entries.data()));
        }
    };

    std::array<Set, 16> sets_{};
};

} // namespace vtime
