#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>

namespace vtime {

// A vector of plain data whose first few items need no allocation, and so no further cache miss.
template <class Item, std::uint32_t inline_items> class SmallVector {
    static_assert(std::is_trivially_copyable_v<Item>);

public:
    SmallVector() = default;
    SmallVector(SmallVector&& other) noexcept
        : size_{std::exchange(other.size_, 0)}, room_{std::exchange(other.room_, inline_items)},
          inline_{other.inline_} {
        if (room_ > inline_items) {
            items_ = std::exchange(other.items_, other.inline_.data());
        }
    }
    SmallVector& operator=(SmallVector&&) = delete;
    ~SmallVector() { deallocate(); }

    [[nodiscard]] std::uint32_t size() const { return size_; }
    [[nodiscard]] bool empty() const { return size_ == 0; }

    Item* begin() { return items_; }
    Item* end() { return items_ + size_; }
    [[nodiscard]] const Item* begin() const { return items_; }
    [[nodiscard]] const Item* end() const { return items_ + size_; }
    Item& operator[](std::size_t index) { return items_[index]; }
    const Item& operator[](std::size_t index) const { return items_[index]; }

    void push_back(Item item) {
        if (size_ == room_) {
            grow();
        }
        items_[size_++] = item;
    }
    Item take_back() { return items_[--size_]; }
    // Keeps the order of the rest.
    void erase(Item* place) {
        // Swapped, since a copy becomes a call of memmove.
        for (--size_; place != end(); ++place) {
            std::swap(place[0], place[1]);
        }
    }
    void truncate(const Item* new_end) { size_ = static_cast<std::uint32_t>(new_end - items_); }
    void clear() { size_ = 0; }

private:
    [[gnu::noinline]] void grow() {
        Item* const larger = std::allocator<Item>{}.allocate(std::size_t{2} * room_);
        std::uninitialized_copy(begin(), end(), larger);
        deallocate();
        items_ = larger;
        room_ *= 2;
    }
    void deallocate() {
        if (room_ > inline_items) {
            std::allocator<Item>{}.deallocate(items_, room_);
        }
    }

    Item* items_ = inline_.data();
    std::uint32_t size_ = 0;
    std::uint32_t room_ = inline_items;
    std::array<Item, inline_items> inline_{};
};

} // namespace vtime
