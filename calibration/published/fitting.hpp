// A platform while its keys are being fitted to measured points.
#pragma once

#include "calibration/published/curve.hpp"
#include "platform_models/platform.hpp"

#include <functional>
#include <set>
#include <span>

namespace vtime::calibration {

struct MeasuredPoint {
    const Curve* curve = nullptr;
    ByteCount bytes = 0;
};
using Points = std::vector<MeasuredPoint>;
using Curves = std::vector<const Curve*>;

// Those of a size from `least` to `most`.
Points points_of(const Curves& curves, ByteCount least, ByteCount most);
// Those that stand for an empty message.
Points smallest_points(const Curves& curves);
// Their sizes in order, thinned evenly to at most `most`.
std::vector<ByteCount> spread_sizes(const Points& points, std::size_t most);
// The larger sizes, in order, and few enough for a key that ends in _at.
std::vector<ByteCount> larger_sizes(const Curves& curves);

class Fitting {
public:
    // Nothing changes the keys in `held`, or the sizes of such a key.
    Fitting(Platform base, std::set<std::string> held)
        : platform_{std::move(base)}, held_{std::move(held)} {}

    [[nodiscard]] const Platform& platform() const { return platform_; }
    // Held, or fitted.
    [[nodiscard]] bool is_settled(std::string_view key) const;

    // A value goes through its text, so the model is exactly what the file will say.
    void set(const std::string& key, const std::string& value);
    // Back to its default. So are the sizes of that key.
    void reset(std::string_view key);
    // Drops the entries of a key that ends in _at, from the first of `sizes` to the last.
    void reset_sizes(std::string_view table, std::span<const ByteCount> sizes);

    // The median logarithm of the model's time over the measured one.
    [[nodiscard]] double error(const Points& points) const;

    // Calls `apply` last with the value from `low` to `high` that brings error() nearest to zero.
    // The error must only rise, or only fall, with the value. If it does neither, nothing changes.
    void solve(const Points& points, double low, double high,
               const std::function<void(double)>& apply);
    // The same for one key, whose text `as_text` writes.
    void solve(const Points& points, double low, double high, const std::string& key,
               std::string (*as_text)(double));

private:
    [[nodiscard]] bool is_held(std::string_view key) const;

    Platform platform_;
    std::set<std::string> held_;
    std::set<std::string> fitted_;
};

// Each fits what its curves can tell, and leaves the other keys alone. The first takes only pairs
// on different nodes, and the second only curves of one node.
void fit_network(std::span<const Curve> curves, Fitting& fitting);
void fit_node(std::span<const Curve> curves, Fitting& fitting);

// Parts of fit_node(). `crowds` are curves of one node, all with the same number of ranks.
bool may_use_shared_memory(const Curve& curve, const Platform& platform);
void forget_shared_collectives(Fitting& fitting);
void fit_packing(const Curves& crowds, Fitting& fitting);
void fit_shared_collectives(const Curves& crowds, Fitting& fitting);

} // namespace vtime::calibration
