#pragma once

#include "platform_models/identifiers.hpp"
#include "platform_models/virtual_time.hpp"

#include <limits>
#include <vector>

namespace vtime {

// At most one instant for each id, earliest first and then by id: an indexed binary heap.
template <Identifier Id> class Agenda {
public:
    [[nodiscard]] Instant earliest() const { return heap_.empty() ? never : heap_.front().at; }

    // Only if earliest() is not never.
    [[nodiscard]] Id first() const { return heap_.front().id; }

    // Adds or moves `id`. `never` removes it.
    void set(Id id, Instant at) {
        if (index_of(id) >= places_.size()) {
            places_.resize(index_of(id) + 1, absent);
        }
        const std::size_t place = places_[index_of(id)];
        if (at == never) {
            if (place != absent) {
                remove_at(place);
            }
        } else if (place == absent) {
            heap_.emplace_back();
            settle(heap_.size() - 1, {at, id});
        } else {
            settle(place, {at, id});
        }
    }

private:
    struct Entry {
        Instant at;
        Id id{};

        bool operator<(const Entry& other) const {
            return at != other.at ? at < other.at : id < other.id;
        }
    };
    static constexpr std::size_t absent = std::numeric_limits<std::size_t>::max();

    void remove_at(std::size_t place) {
        places_[index_of(heap_[place].id)] = absent;
        const Entry last = heap_.back();
        heap_.pop_back();
        if (place < heap_.size()) {
            settle(place, last);
        }
    }

    // Moves the hole at `place` up or down until `entry` fits it.
    void settle(std::size_t place, Entry entry) {
        while (place > 0 && entry < heap_[(place - 1) / 2]) {
            put(place, heap_[(place - 1) / 2]);
            place = (place - 1) / 2;
        }
        for (std::size_t child = 2 * place + 1; child < heap_.size(); child = 2 * place + 1) {
            if (child + 1 < heap_.size() && heap_[child + 1] < heap_[child]) {
                ++child;
            }
            if (!(heap_[child] < entry)) {
                break;
            }
            put(place, heap_[child]);
            place = child;
        }
        put(place, entry);
    }

    void put(std::size_t place, Entry entry) {
        heap_[place] = entry;
        places_[index_of(entry.id)] = place;
    }

    std::vector<Entry> heap_;
    std::vector<std::size_t> places_;
};

} // namespace vtime
