// Queues that allocate nothing while they are unused, and little once they have been used.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <span>
#include <utility>
#include <vector>

namespace vtime {

template <class Item> class Fifo {
    static_assert(std::is_trivially_copyable_v<Item>);

public:
    Fifo() = default;
    Fifo(Fifo&& other) noexcept
        : first_{std::exchange(other.first_, nullptr)}, end_{std::exchange(other.end_, nullptr)},
          room_{std::exchange(other.room_, nullptr)}, room_end_{std::exchange(other.room_end_,
                                                                              nullptr)} {}
    ~Fifo() { ::operator delete(room_); }

    [[nodiscard]] bool empty() const { return first_ == end_; }
    [[nodiscard]] const Item& front() const { return *first_; }
    [[nodiscard]] std::span<Item> items() const { return {first_, end_}; }

    [[nodiscard]] std::span<const Item> room() const { return {end_, room_end_}; }

    // Builds it in place, like Pool::add_made().
    template <class Make> Item& push_made(Make make) {
        if (end_ == room_end_) {
            make_room();
        }
        return *::new (end_++) Item(make());
    }

    void pop() {
        if (++first_ == end_) {
            first_ = end_ = room_;
        }
    }

    // Leaves at least one.
    void drop_last(std::size_t count) { end_ -= count; }

private:
    [[gnu::noinline]] void make_room() {
        constexpr std::size_t least_room = 4;
        const std::size_t left = items().size();
        if (2 * left < static_cast<std::size_t>(room_end_ - room_)) {
            std::copy(first_, end_, room_);
        } else {
            const std::size_t size = std::max(least_room, left < 8 ? 2 * left : left + left / 2);
            auto* const larger = static_cast<Item*>(::operator new(size * sizeof(Item)));
            std::uninitialized_copy(first_, end_, larger);
            ::operator delete(std::exchange(room_, larger));
            room_end_ = room_ + size;
        }
        first_ = room_;
        end_ = room_ + left;
    }

    Item* first_ = nullptr;
    Item* end_ = nullptr;
    Item* room_ = nullptr;
    Item* room_end_ = nullptr;
};

// Least first, by operator>. Events come nearly in order, so most are sorted in from the back of a
// queue, and only those that belong far from it go to a heap. That is put off until one is asked
// for, so that adding one waits for no memory.
template <class Item> class SortedQueue {
public:
    [[nodiscard]] bool empty() const { return queue_.empty(); }
    // In no particular order.
    [[nodiscard]] std::span<const Item> most_items() const { return queue_.items(); }

    // The item may be changed until the next call.
    template <class Make> Item& push_made(Make make) {
        ++unsorted_;
        return queue_.push_made(make);
    }

    // The reference lasts until the next change.
    const Item& top() {
        if (unsorted_ > 0) {
            sort_in();
        }
        return is_heap_first() ? heap_.front() : queue_.front();
    }

    // After top().
    void pop() {
        if (is_heap_first()) {
            pop_heap();
        } else {
            queue_.pop();
        }
    }

private:
    static constexpr std::ptrdiff_t reach = 16;

    [[nodiscard]] bool is_heap_first() const {
        return !heap_.empty() && !(heap_.front() > queue_.front());
    }

    [[gnu::noinline]] void sort_in() {
        const std::span<Item> items = queue_.items();
        Item* const begin = items.data();
        Item* const end = begin + items.size();
        Item* sorted_end = end - std::exchange(unsorted_, 0);
        sorted_end += sorted_end == begin ? 1 : 0;
        while (sorted_end != end && !(sorted_end[-1] > *sorted_end)) {
            ++sorted_end;
        }
        for (const Item* next = sorted_end; next != end; ++next) {
            const Item item = *next;
            if (sorted_end - begin >= reach && sorted_end[-reach] > item) {
                heap_.push_back(item);
                std::push_heap(heap_.begin(), heap_.end(), std::greater{});
                continue;
            }
            Item* place = sorted_end++;
            for (; place != begin && place[-1] > item; --place) {
                place[0] = place[-1];
            }
            *place = item;
        }
        if (sorted_end != end) {
            queue_.drop_last(end - sorted_end);
        }
    }

    [[gnu::noinline]] void pop_heap() {
        std::pop_heap(heap_.begin(), heap_.end(), std::greater{});
        heap_.pop_back();
    }

    Fifo<Item> queue_;
    std::size_t unsorted_ = 0; // at its back
    std::vector<Item> heap_;   // each is before some sorted item
};

} // namespace vtime
