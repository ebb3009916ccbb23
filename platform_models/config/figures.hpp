// The figures of a platform that can be varied, and how far those that are assumed may be off.
#pragma once

#include "platform_models/config/key.hpp"

#include <array>
#include <limits>

namespace vtime {

// Of all but a time, more is faster.
enum class FigureUnit : std::uint8_t { time, bandwidth, frequency, flop_rate, size, number };

enum class FigureScope : std::uint8_t {
    between_nodes,
    any_message, // belongs to the network, but a message within a node may pay it too
    within_node,
    processor,
};

struct FigureKind {
    std::array<std::string_view, 2> keys; // each stands for its sizes too
    FigureUnit unit{};
    FigureScope scope{};
    double factor = 2; // the default range is from the value over this to the value times this
    double most = std::numeric_limits<double>::max();

    [[nodiscard]] bool is_of_node() const { return scope >= FigureScope::within_node; }
};

// In seconds, bytes a second and so on. All three are the same unless it is assumed.
struct FigureValue {
    std::string key;
    double value = 0;
    double fastest = value;
    double slowest = value;

    bool operator==(const FigureValue&) const = default;
    [[nodiscard]] bool is_assumed() const { return fastest != slowest; }
};

// Keys that are varied together, such as the overheads of a send and of a receive. A position in
// their ranges goes from -1, the fastest, over 0, the platform as it is, to 1, the slowest.
struct Figure {
    const FigureKind* kind = nullptr;
    std::vector<FigureValue> values;
    bool has_stated_range = false;

    [[nodiscard]] bool is_assumed() const;
    // The time that it costs is a straight line on either side of position 0.
    [[nodiscard]] double value_at(const FigureValue& each, double position) const;
    // Only of the keys that are assumed.
    [[nodiscard]] std::vector<Setting> settings_at(double position) const;
};

// All that it has, assumed or not.
std::vector<Figure> figures_of(const Platform& platform);

// Throws InputError unless each range.KEY holds a value of that key.
void check_ranges(const Platform& platform);

// The keys that are marked as assumed but are no figure, such as network.routing.
std::vector<std::string> assumed_choices(const Platform& platform);

// range.KEY, and the section [known_error].
std::span<const Key> accuracy_keys();

} // namespace vtime
