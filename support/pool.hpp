#pragma once

#include "support/identifiers.hpp"
#include "support/prefetch.hpp"

#include <memory>
#include <utility>
#include <vector>

namespace vtime {

// The value under `id`, which the vector grows to hold. That invalidates references.
template <class Value> Value& grown_to(std::vector<Value>& values, Identifier auto id) {
    if (index_of(id) >= values.size()) [[unlikely]] {
        values.resize(index_of(id) + 1);
    }
    return values[index_of(id)];
}

// Values under dense ids, which are reused. Adding invalidates references.
template <Identifier Id, class Value> class Pool {
public:
    Id add(Value value) {
        return add_made([&] { return std::move(value); });
    }

    // Builds it in place: copying what has just been written field by field stalls the processor.
    template <class Make> Id add_made(Make make) {
        if (free_.empty()) {
            grow();
        }
        const Id id = free_.back();
        free_.pop_back();
        Value* const place = &values_[index_of(id)];
        std::destroy_at(place);
        ::new (place) Value(make());
        return id;
    }

    void remove(Id id) { free_.push_back(id); }

    Value& operator[](Id id) { return values_[index_of(id)]; }
    const Value& operator[](Id id) const { return values_[index_of(id)]; }

    void prefetch_first() const {
        prefetch(std::span{values_});
        prefetch(free_.data());
    }

    [[nodiscard]] std::size_t size() const { return values_.size() - free_.size(); }

private:
    [[gnu::noinline]] void grow() {
        free_.push_back(id_at<Id>(values_.size()));
        values_.emplace_back();
    }

    std::vector<Value> values_;
    std::vector<Id> free_;
};

} // namespace vtime
