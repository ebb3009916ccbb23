#pragma once

#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

namespace vtime {

// A hash table of plain data in one array, with linear probing. `Bits` turns a key into 64 bits,
// which need not be mixed. Adding or erasing invalidates pointers.
template <class Key, class Value, class Bits> class FlatMap {
public:
    [[nodiscard]] Value* find(const Key& key) {
        Slot& slot = slots_[place_of(key)];
        return slot.is_used ? &slot.value : nullptr;
    }

    // The second is whether the key was new, and so its value is Value{}.
    std::pair<Value*, bool> find_or_add(const Key& key) {
        if (size_ > mask_ / 4) {
            grow();
        }
        Slot& slot = slots_[place_of(key)];
        if (slot.is_used) {
            return {&slot.value, false};
        }
        ++size_;
        slot = {key, {}, true};
        return {&slot.value, true};
    }

    // The key must be there.
    void erase(const Key& key) {
        std::size_t hole = place_of(key);
        // What had to pass the hole moves back into it.
        for (std::size_t next = (hole + 1) & mask_; slots_[next].is_used;
             next = (next + 1) & mask_) {
            if (((next - home_of(slots_[next].key)) & mask_) >= ((next - hole) & mask_)) {
                slots_[std::exchange(hole, next)] = slots_[next];
            }
        }
        slots_[hole].is_used = false;
        --size_;
    }

private:
    struct Slot {
        Key key{};
        Value value{};
        bool is_used = false;
    };
    static constexpr std::size_t least_slots = 16;

    [[nodiscard]] std::size_t home_of(const Key& key) const {
        std::uint64_t bits = Bits{}(key)*0x9e3779b97f4a7c15U;
        bits = (bits ^ (bits >> 32U)) * 0xbf58476d1ce4e5b9U;
        return (bits >> 32U) & mask_;
    }

    // Of the key or, if it is absent, where it belongs.
    [[nodiscard]] std::size_t place_of(const Key& key) const {
        std::size_t place = home_of(key);
        while (slots_[place].is_used && !(slots_[place].key == key)) {
            place = (place + 1) & mask_;
        }
        return place;
    }

    [[gnu::noinline]] void grow() {
        const std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(2 * slots_.size()));
        mask_ = slots_.size() - 1;
        for (const Slot& slot : old) {
            if (slot.is_used) {
                slots_[place_of(slot.key)] = slot;
            }
        }
    }

    std::vector<Slot> slots_ = std::vector<Slot>(least_slots);
    std::size_t mask_ = least_slots - 1;
    std::size_t size_ = 0;
};

} // namespace vtime
