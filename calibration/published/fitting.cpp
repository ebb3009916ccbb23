#include "calibration/published/fitting.hpp"

#include "calibration/published/prediction.hpp"
#include "platform_models/config/platform_keys.hpp"
#include "support/median.hpp"

#include <boost/math/tools/toms748_solve.hpp>

namespace vtime::calibration {
namespace {

constexpr ByteCount nearly_empty = 8;

// "mpi.send_overhead_at.1KiB" belongs to "mpi.send_overhead" and to "mpi.send_overhead_at".
bool belongs_to(std::string_view key, std::string_view stem) {
    return key == stem || table_of(key) == stem || table_of(key) == std::string{stem} + "_at";
}

} // namespace

Points points_of(const Curves& curves, ByteCount least, ByteCount most) {
    Points points;
    for (const Curve* const curve : curves) {
        for (const auto& [bytes, value] : curve->values) {
            if (bytes >= least && bytes <= most) {
                points.push_back({curve, bytes});
            }
        }
    }
    return points;
}

Points smallest_points(const Curves& curves) {
    return points_of(curves, 0, nearly_empty);
}

std::vector<ByteCount> spread_sizes(const Points& points, std::size_t most) {
    std::set<ByteCount> all;
    for (const MeasuredPoint& point : points) {
        all.insert(point.bytes);
    }
    const std::vector<ByteCount> sorted{all.begin(), all.end()};
    const std::size_t count = std::min(sorted.size(), most);
    std::vector<ByteCount> sizes;
    for (std::size_t kept = 1; kept <= count; ++kept) {
        sizes.push_back(sorted[kept * sorted.size() / count - 1]);
    }
    return sizes;
}

std::vector<ByteCount> larger_sizes(const Curves& curves) {
    // Leaves room for the base's entries beyond these sizes.
    return spread_sizes(points_of(curves, nearly_empty + 1, ~ByteCount{}), 20);
}

bool Fitting::is_settled(std::string_view key) const {
    return is_held(key) || fitted_.contains(std::string{key});
}

bool Fitting::is_held(std::string_view key) const {
    return std::ranges::any_of(held_,
                               [&](const std::string& held) { return belongs_to(key, held); });
}

void Fitting::set(const std::string& key, const std::string& value) {
    if (!is_held(key)) {
        set_key(platform_, key, value);
        forget_source(platform_, key);
        platform_.sources[std::string{table_of(key)}] = "measured: fitted to benchmarks' results";
        fitted_.insert({key, std::string{table_of(key)}});
    }
}

void Fitting::reset(std::string_view key) {
    remove_keys(platform_,
                [&](std::string_view each) { return belongs_to(each, key) && !is_held(each); });
}

void Fitting::reset_sizes(std::string_view table, std::span<const ByteCount> sizes) {
    remove_keys(platform_, [&](std::string_view key) {
        if (sizes.empty() || key == table || table_of(key) != table || is_held(key)) {
            return false;
        }
        const ByteCount bytes = any_size(key.substr(table.size() + 1));
        return bytes >= sizes.front() && bytes <= sizes.back();
    });
}

double Fitting::error(const Points& points) const {
    std::vector<double> errors;
    for (const auto& [curve, bytes] : points) {
        errors.push_back(
            std::log(predict_seconds(platform_, *curve, bytes) / curve->seconds_at(bytes)));
    }
    return errors.empty() ? 0 : median_of(errors);
}

void Fitting::solve(const Points& points, double low, double high,
                    const std::function<void(double)>& apply) {
    constexpr double near_enough = 1e-3;
    const auto error_at = [&](double value) {
        apply(value);
        const double found = error(points);
        return std::abs(found) < near_enough ? 0 : found;
    };
    const Fitting before = *this;
    const double at_low = error_at(low);
    const double at_high = error_at(high);
    if (at_low == at_high && at_low != 0) {
        *this = before;
        return;
    }
    double best = std::abs(at_low) <= std::abs(at_high) ? low : high;
    if (at_low * at_high < 0) {
        std::uintmax_t most_steps = 16;
        const auto [one, other] = boost::math::tools::toms748_solve(
            error_at, low, high, at_low, at_high, boost::math::tools::eps_tolerance<double>{10},
            most_steps);
        best = (one + other) / 2;
    }
    apply(best);
}

void Fitting::solve(const Points& points, double low, double high, const std::string& key,
                    std::string (*as_text)(double)) {
    solve(points, low, high, [&](double value) { set(key, as_text(value)); });
}

} // namespace vtime::calibration
