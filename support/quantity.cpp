#include "support/quantity.hpp"

#include "support/input_error.hpp"
#include "support/spelling.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <span>

namespace vtime {
namespace {

struct Unit {
    std::string_view name;
    double scale;
};

// What one kind of quantity may be written in, and its range in the base unit.
struct Dimension {
    std::span<const Unit> prefixes;
    std::span<const Unit> units;
    std::string_view examples;
    double least;
    double most;
    std::string_view range;
};

constexpr auto time_prefixes = std::to_array<Unit>(
    {{"", 1e12}, {"m", 1e9}, {"u", 1e6}, {"\u00b5", 1e6}, {"\u03bc", 1e6}, {"n", 1e3}, {"p", 1}});
constexpr auto time_units = std::to_array<Unit>({{"s", 1}, {"sec", 1}});

constexpr auto data_prefixes = std::to_array<Unit>({{"", 1},
                                                    {"k", 1e3},
                                                    {"K", 1e3},
                                                    {"M", 1e6},
                                                    {"G", 1e9},
                                                    {"T", 1e12},
                                                    {"Ki", 0x1p10},
                                                    {"ki", 0x1p10},
                                                    {"Mi", 0x1p20},
                                                    {"Gi", 0x1p30},
                                                    {"Ti", 0x1p40}});
constexpr auto size_units = std::to_array<Unit>({{"B", 1}, {"byte", 1}, {"bytes", 1}});
constexpr auto rate_units = std::to_array<Unit>({{"B/s", 1},
                                                 {"Bps", 1},
                                                 {"byte/s", 1},
                                                 {"bytes/s", 1},
                                                 {"b/s", 0.125},
                                                 {"bps", 0.125},
                                                 {"bit/s", 0.125},
                                                 {"bits/s", 0.125},
                                                 // All in small letters, but clearly bits.
                                                 {"mbps", 0.125e6},
                                                 {"gbps", 0.125e9},
                                                 {"mbit/s", 0.125e6},
                                                 {"gbit/s", 0.125e9}});

constexpr auto frequency_units = std::to_array<Unit>({{"Hz", 1}, {"hz", 1}});

constexpr auto flop_units = std::to_array<Unit>({{"flop/s", 1},
                                                 {"Flop/s", 1},
                                                 {"FLOP/s", 1},
                                                 {"flops", 1},
                                                 {"Flops", 1},
                                                 {"FLOPS", 1},
                                                 {"f", 1}});

constexpr Dimension flop_rates{
    data_prefixes, flop_units, R"("1Gflop/s")", 1, 1e21, "1 flop/s to 1e21 flop/s"};
constexpr Dimension frequencies{data_prefixes, frequency_units,  R"("2.5GHz")", 1,
                                1e15,          "1 Hz to 1e15 Hz"};
constexpr Dimension times{time_prefixes, time_units,      R"("50us", "1.5ms" or "200ns")", 1,
                          3600e12,       "1 ps to 3600 s"};
constexpr Dimension byte_sizes{data_prefixes, size_units,     R"("64KiB", "1MB" or "512B")", 1,
                               1e18,          "1 B to 1e18 B"};
constexpr Dimension rates{
    data_prefixes, rate_units,         R"("100Gbps" (bits) or "12.5GB/s" (bytes))", 1,
    1e21,          "1 B/s to 1e21 B/s"};

struct Reading {
    double number;
    std::string_view unit;
};

Reading read_number(std::string_view text, Zero zero) {
    text = trimmed(text);
    text.remove_prefix(text.starts_with('+') ? 1 : 0);
    double number = 0;
    const char* const end = text.data() + text.size();
    const auto [rest, error] = std::from_chars(text.data(), end, number);
    if (error != std::errc{} || !std::isfinite(number)) {
        throw InputError{"does not start with a finite number"};
    }
    const std::string_view unit = trimmed({rest, end});
    if (unit.starts_with(',')) {
        throw InputError{"has a comma; write decimals with a point, and no thousands separators"};
    }
    if (number < 0) {
        throw InputError{"is negative"};
    }
    if (number == 0 && zero == Zero::refused) {
        throw InputError{"is zero; it must be positive"};
    }
    return {number, unit};
}

double scale_of(std::string_view written, const Dimension& dimension) {
    if (written.empty()) {
        throw InputError{fmt::format("has no unit; write it like {}", dimension.examples)};
    }
    for (const Unit& prefix : dimension.prefixes) {
        for (const Unit& unit : dimension.units) {
            if (written.starts_with(prefix.name) &&
                written.substr(prefix.name.size()) == unit.name) {
                return prefix.scale * unit.scale;
            }
        }
    }
    throw InputError{fmt::format("has the unknown unit {} (case matters); write it like {}",
                                 in_quotes(written), dimension.examples)};
}

double parse_quantity(std::string_view text, const Dimension& dimension, Zero zero) {
    const Reading reading = read_number(text, zero);
    const double value = reading.number * scale_of(reading.unit, dimension);
    if (value != 0 && (value < dimension.least || value > dimension.most)) {
        throw InputError{fmt::format("is out of range ({})", dimension.range)};
    }
    return value;
}

constexpr auto decimal_prefixes =
    std::to_array<Unit>({{"T", 1e12}, {"G", 1e9}, {"M", 1e6}, {"k", 1e3}, {"", 1}});

// `prefixes` fall in size, and the last is the default.
std::string with_prefix(double value, std::span<const Unit> prefixes, int digits,
                        std::string_view gap, std::string_view unit) {
    const Unit& prefix = *std::find_if(prefixes.begin(), prefixes.end() - 1,
                                       [&](const Unit& each) { return value >= each.scale; });
    return fmt::format("{:.{}g}{}{}{}", value / prefix.scale, digits, gap, prefix.name, unit);
}

constexpr int all_digits = 15;

std::uint32_t parse_whole(std::string_view text, Zero zero) {
    constexpr std::uint32_t most = 100'000'000;
    const Reading reading = read_number(text, zero);
    if (!reading.unit.empty() || reading.number != std::floor(reading.number) ||
        reading.number > most) {
        throw InputError{fmt::format("must be a whole number from {} to {}",
                                     zero == Zero::allowed ? 0 : 1, most)};
    }
    return static_cast<std::uint32_t>(reading.number);
}

} // namespace

Duration parse_duration(std::string_view text, Zero zero) {
    return from_picoseconds(parse_quantity(text, times, zero));
}

Bandwidth parse_bandwidth(std::string_view text) {
    return {parse_quantity(text, rates, Zero::refused)};
}

FlopRate parse_flop_rate(std::string_view text) {
    return {parse_quantity(text, flop_rates, Zero::refused)};
}

Frequency parse_frequency(std::string_view text) {
    return {parse_quantity(text, frequencies, Zero::refused)};
}

ByteCount parse_size(std::string_view text, Zero zero) {
    return static_cast<ByteCount>(std::llround(parse_quantity(text, byte_sizes, zero)));
}

double parse_factor(std::string_view text) {
    const Reading reading = read_number(text, Zero::refused);
    if (!reading.unit.empty()) {
        throw InputError{"must be a plain number"};
    }
    return reading.number;
}

std::uint32_t parse_count(std::string_view text) {
    return parse_whole(text, Zero::refused);
}

std::uint32_t parse_index(std::string_view text) {
    return parse_whole(text, Zero::allowed);
}

bool parse_switch(std::string_view text) {
    text = trimmed(text);
    if (text != "true" && text != "on" && text != "false" && text != "off") {
        throw InputError{"must be true or false"};
    }
    return text == "true" || text == "on";
}

std::string written(Duration duration) {
    constexpr auto prefixes = std::to_array<Unit>({{"", 1e12}, {"m", 1e9}, {"u", 1e6}, {"n", 1e3}});
    return with_prefix(static_cast<double>(duration.count()), prefixes, all_digits, "", "s");
}

std::string written(Bandwidth bandwidth) {
    return with_prefix(8 * bandwidth.bytes_per_second, decimal_prefixes, all_digits, "", "bps");
}

std::string written(Frequency frequency) {
    return with_prefix(frequency.hertz, decimal_prefixes, all_digits, "", "Hz");
}

std::string written(FlopRate rate) {
    return with_prefix(rate.per_second, decimal_prefixes, all_digits, "", "flop/s");
}

std::string written(ByteCount bytes) {
    for (const auto& [prefix, shift] : {std::pair{"Gi", 30U}, {"Mi", 20U}, {"Ki", 10U}}) {
        if (bytes > 0 && bytes % (ByteCount{1} << shift) == 0) {
            return fmt::format("{}{}B", bytes >> shift, prefix);
        }
    }
    return fmt::format("{}B", bytes);
}

std::string written(double factor) {
    return fmt::format("{}", factor);
}

std::string written(std::uint32_t count) {
    return std::to_string(count);
}

std::string written(bool is_on) {
    return is_on ? "true" : "false";
}

std::string format_bandwidth(Bandwidth bandwidth) {
    return with_prefix(bandwidth.bytes_per_second, decimal_prefixes, 4, " ", "B/s");
}

std::string format_size(ByteCount bytes) {
    return with_prefix(static_cast<double>(bytes), decimal_prefixes, 4, " ", "B");
}

} // namespace vtime
