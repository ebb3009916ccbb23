#include "coordination/clock/threads/resource_schedule.hpp"

#include <algorithm>

namespace vtime {

std::size_t ResourceSchedule::split_at(Instant time) {
    Step* const first = steps_.data();
    Step* const next = std::ranges::lower_bound(first, first + size_, time, {}, &Step::from);
    if (next == first + size_ || next->from != time) {
        std::copy_backward(next, first + size_, first + size_ + 1);
        *next = {time, next == first ? 0 : (next - 1)->users};
        ++size_;
    }
    return static_cast<std::size_t>(next - first);
}

Instant ResourceSchedule::first_idle(Instant time) const {
    const Step* const first = steps_.data();
    const Step* const next = std::ranges::upper_bound(first, first + size_, time, {}, &Step::from);
    if (next == first || (next - 1)->users == 0) {
        return time;
    }
    return std::ranges::find(next, first + size_, 0U, &Step::users)->from;
}

Instant ResourceSchedule::book(Instant start, Duration length, std::uint32_t capacity) {
    if (length <= Duration{}) {
        return start;
    }
    Step* const first = steps_.data();
    if (size_ + 2 > steps_.size()) {
        const std::size_t dropped = size_ / 4;
        std::copy(first + dropped, first + size_, first);
        size_ -= dropped;
        forgotten_until_ = std::max(forgotten_until_, first->from);
    }
    const std::size_t begin = split_at(start);
    std::size_t step = begin;
    for (Duration left = length; left > Duration{}; ++step) {
        if (first[step].users >= capacity) {
            continue;
        }
        if (step + 1 == size_ || first[step + 1].from - first[step].from > left) {
            split_at(first[step].from + left);
        }
        left -= first[step + 1].from - first[step].from;
        ++first[step].users;
    }
    const Instant end = first[step].from;
    Step* const untouched = first + step + 1;
    Step* const kept =
        std::unique(first + begin - (begin > 0 ? 1 : 0), untouched,
                    [](const Step& one, const Step& other) { return one.users == other.users; });
    if (kept != untouched) {
        size_ = static_cast<std::size_t>(std::copy(untouched, first + size_, kept) - first);
    }
    return end;
}

} // namespace vtime
