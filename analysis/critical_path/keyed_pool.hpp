// A pool whose values are also found by a rank and a number, with no allocation for each.
#pragma once

#include "support/identifiers.hpp"

#include <limits>
#include <vector>

namespace vtime {

// add() invalidates references, but not ids.
template <Identifier Id, class Value> class KeyedPool {
public:
    static constexpr Id none{std::numeric_limits<std::uint32_t>::max()};

    [[nodiscard]] Id find(Rank rank, std::uint64_t number) const {
        Id id = heads_[bucket(rank, number)];
        while (id != none && (entry(id).number != number || entry(id).rank != rank)) {
            id = entry(id).next;
        }
        return id;
    }

    // The key must be new. The value is whatever was last there.
    Id add(Rank rank, std::uint64_t number) {
        if (free_ == none) {
            grow();
        }
        const Id id = free_;
        free_ = entry(id).next;
        entry(id).rank = rank;
        entry(id).number = number;
        link(id);
        ++size_;
        return id;
    }

    void remove(Id id) {
        Id* place = &heads_[bucket(entry(id).rank, entry(id).number)];
        while (*place != id) {
            place = &entry(*place).next;
        }
        *place = entry(id).next;
        entry(id).next = free_;
        free_ = id;
        --size_;
    }

    Value& operator[](Id id) { return entry(id).value; }
    [[nodiscard]] std::size_t size() const { return size_; }

    template <class Visit> void for_each(Visit visit) {
        for (const Id head : heads_) {
            for (Id id = head; id != none; id = entry(id).next) {
                visit(entry(id).value);
            }
        }
    }

private:
    struct Entry {
        std::uint64_t number = 0;
        Rank rank{};
        Id next = none;
        Value value{};
    };

    Entry& entry(Id id) { return entries_[index_of(id)]; }
    [[nodiscard]] const Entry& entry(Id id) const { return entries_[index_of(id)]; }

    // One rank's successive numbers stay side by side.
    [[nodiscard]] std::size_t bucket(Rank rank, std::uint64_t number) const {
        return ((index_of(rank) * 0x9e3779b97f4a7c15U >> 32U) + number) & (heads_.size() - 1);
    }
    void link(Id id) {
        Id& head = heads_[bucket(entry(id).rank, entry(id).number)];
        entry(id).next = head;
        head = id;
    }

    // Only when every entry is in use.
    void grow() {
        free_ = id_at<Id>(entries_.size());
        if (2 * entries_.size() >= heads_.size()) {
            heads_.assign(2 * heads_.size(), none);
            for (std::size_t index = 0; index < entries_.size(); ++index) {
                link(id_at<Id>(index));
            }
        }
        entries_.emplace_back();
    }

    std::vector<Id> heads_ = std::vector<Id>(64, none);
    std::vector<Entry> entries_;
    Id free_ = none;
    std::size_t size_ = 0;
};

} // namespace vtime
