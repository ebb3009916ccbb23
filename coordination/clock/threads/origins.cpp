#include "coordination/clock/threads/origins.hpp"

#include <algorithm>
#include <utility>

namespace vtime {

void Origins::join_some(Instant own_time, const Origins& other, Instant other_time) {
    const bool is_other_later = other_time > own_time || count_ == 0;
    const Origins earlier = is_other_later ? std::exchange(*this, other) : other;
    const Duration waited = std::chrono::abs(other_time - own_time);
    is_incomplete_ |= earlier.is_incomplete_;
    for (const Origin& origin : earlier.all()) {
        add({origin.thread, origin.events, origin.spins, origin.base + waited});
    }
}

void Origins::add(const Origin& origin) {
    const std::span known = std::span{all_}.first(count_);
    const auto same = std::ranges::find_if(known, [&origin](const Origin& each) {
        return each.thread == origin.thread && each.events == origin.events;
    });
    if (same != known.end()) {
        same->base = std::min(same->base, origin.base);
    } else if (count_ < all_.size()) {
        all_.at(count_++) = origin;
    } else if (const auto other_call =
                   std::ranges::find(known.subspan(1), origin.thread, &Origin::thread);
               other_call == known.end()) {
        is_incomplete_ = true;
    } else if (other_call->events < origin.events) {
        *other_call = origin;
    }
}

} // namespace vtime
