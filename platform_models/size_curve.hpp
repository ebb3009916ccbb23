// A figure that is given at some message sizes. Plain data.
#pragma once

#include "support/input_error.hpp"
#include "support/quantity.hpp"

#include <algorithm>
#include <array>

namespace vtime {

template <class Value> class SizeCurve {
public:
    struct Point {
        ByteCount bytes = 0;
        Value value{};
    };
    static constexpr std::size_t most_points = 32;

    // Throws InputError past most_points.
    void insert_or_assign(ByteCount bytes, Value value) {
        const auto place = first_from(bytes) - begin();
        if (begin() + place == end() || begin()[place].bytes != bytes) {
            if (count_ == most_points) {
                throw InputError{"is one size too many; the limit is " +
                                 std::to_string(most_points)};
            }
            std::copy_backward(begin() + place, end(), points_.begin() + count_ + 1);
            ++count_;
        }
        points_.at(place) = {bytes, value};
    }

    // In order of size.
    [[nodiscard]] const Point* begin() const { return points_.data(); }
    [[nodiscard]] const Point* end() const { return points_.data() + count_; }
    [[nodiscard]] bool empty() const { return count_ == 0; }
    [[nodiscard]] const Point& last() const { return points_.at(count_ - 1); }

    // `height` gives each point's. Straight lines join `at_zero` and the points, and the curve is
    // level after the last.
    template <class Height>
    [[nodiscard]] double interpolate(ByteCount bytes, double at_zero, Height height) const {
        const Point* const upper = first_from(bytes);
        const double low = upper == begin() ? at_zero : height(upper[-1]);
        if (upper == end()) {
            return low;
        }
        const ByteCount from = upper == begin() ? 0 : upper[-1].bytes;
        return low + (height(*upper) - low) * static_cast<double>(bytes - from) /
                         static_cast<double>(upper->bytes - from);
    }

private:
    [[nodiscard]] const Point* first_from(ByteCount bytes) const {
        return std::partition_point(begin(), end(),
                                    [&](const Point& point) { return point.bytes < bytes; });
    }

    std::size_t count_ = 0;
    std::array<Point, most_points> points_{};
};

} // namespace vtime
