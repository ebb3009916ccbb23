// The chain of causes that leads up to an instant, as totals only.
#pragma once

#include "support/identifiers.hpp"
#include "support/virtual_time.hpp"

#include <array>
#include <numeric>
#include <string_view>

namespace vtime {

enum class Cost : std::uint8_t { compute, latency, bandwidth, contention, overhead };

inline constexpr auto cost_names =
    std::to_array<std::string_view>({"compute", "latency", "bandwidth", "contention", "overhead"});

// It starts at zero, so its parts add up to its end.
class Path {
public:
    [[nodiscard]] Instant end() const { return end_; }
    [[nodiscard]] Duration part(Cost cost) const {
        return cost != Cost::overhead
                   ? parts_[index_of(cost)]
                   : end_.time_since_epoch() - std::reduce(parts_.begin(), parts_.end());
    }
    // From 0 to 1.
    [[nodiscard]] double share(Cost cost) const {
        return end_ == Instant{} ? 0 : to_seconds(part(cost)) / to_seconds(end_);
    }

    // The part, other than compute, that exceeds that of `baseline` by the most.
    [[nodiscard]] Cost largest_network_cost(const Path& baseline) const {
        Cost largest = Cost::latency;
        for (const Cost cost : {Cost::bandwidth, Cost::contention, Cost::overhead}) {
            if (part(cost) - baseline.part(cost) > part(largest) - baseline.part(largest)) {
                largest = cost;
            }
        }
        return largest;
    }

    void add(Cost cost, Duration length) {
        if (cost != Cost::overhead) {
            parts_[index_of(cost)] += length;
        }
        end_ += length;
    }
    void extend(Cost cost, Instant until) {
        if (until > end_) {
            add(cost, until - end_);
        }
    }

    // What needs both is caused by the later.
    void wait_for(const Path& other) {
        if (other.end_ > end_) {
            *this = other;
        }
    }
    // The same, unless `other` ends too late to have caused what happened at `effect`.
    void wait_for(const Path& other, Instant effect) {
        if (other.end_ <= effect) {
            wait_for(other);
        }
    }

    // For an observer that wants to find its way back: see report/path_trail.hpp.
    [[nodiscard]] std::size_t mark() const { return mark_; }
    void set_mark(std::size_t mark) { mark_ = mark; }

private:
    std::array<Duration, index_of(Cost::overhead)> parts_{}; // overhead is the rest
    Instant end_;
    std::size_t mark_ = 0;
};

} // namespace vtime
