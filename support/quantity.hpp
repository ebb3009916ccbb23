// Quantities as users write them: a number, then a unit.
#pragma once

#include "support/virtual_time.hpp"

#include <cstdint>
#include <string>
#include <string_view>

namespace vtime {

using ByteCount = std::uint64_t;

struct Bandwidth {
    double bytes_per_second = 0;

    bool operator==(const Bandwidth&) const = default;

    [[nodiscard]] Duration time_for(double bytes) const {
        return from_picoseconds(bytes * std::pico::den / bytes_per_second);
    }
    [[nodiscard]] double bytes_in(Duration span) const {
        return bytes_per_second * to_seconds(span);
    }
};

struct Frequency {
    double hertz = 0;
};

struct FlopRate {
    double per_second = 0;
};

enum class Zero { refused, allowed };

// Each throws InputError, with a text that goes on from the value: "has no unit; ...".
Duration parse_duration(std::string_view text, Zero zero);
Bandwidth parse_bandwidth(std::string_view text);
Frequency parse_frequency(std::string_view text);
FlopRate parse_flop_rate(std::string_view text);
ByteCount parse_size(std::string_view text, Zero zero);
double parse_factor(std::string_view text);
std::uint32_t parse_count(std::string_view text);
std::uint32_t parse_index(std::string_view text); // a count, or zero
bool parse_switch(std::string_view text);

// As in a platform file, with no digit lost.
std::string written(Duration duration);
std::string written(Bandwidth bandwidth);
std::string written(Frequency frequency);
std::string written(FlopRate rate);
std::string written(ByteCount bytes);
std::string written(double factor);
std::string written(std::uint32_t count);
std::string written(bool is_on);

// Rounded, for people.
std::string format_bandwidth(Bandwidth bandwidth);
std::string format_size(ByteCount bytes);

} // namespace vtime
