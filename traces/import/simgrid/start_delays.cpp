#include "traces/import/simgrid/start_delays.hpp"

#include "support/input_error.hpp"
#include "support/quantity.hpp"
#include "support/spelling.hpp"
#include "support/text_file.hpp"

#include <fmt/format.h>
#include <pugixml.hpp>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace vtime::simgrid {
namespace {

// These throw InputError, with a text that goes on from the item.

double delay_amount(std::string_view text) {
    text = trimmed(text);
    double value = 0;
    const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc{} || rest != text.data() + text.size() || !std::isfinite(value) ||
        value < 0) {
        throw InputError{fmt::format("has {}, which is not a number from 0 up", in_quotes(text))};
    }
    return value;
}

std::size_t delayed_rank(std::string_view text, std::size_t ranks) {
    const std::optional<std::uint32_t> rank = plain_number(trimmed(text));
    if (!rank || *rank >= ranks) {
        throw InputError{
            fmt::format("has {}, which is not a rank from 0 to {}", in_quotes(text), ranks - 1)};
    }
    return *rank;
}

void apply_item(std::string_view item, std::vector<StartDelay>& delays) {
    std::size_t first = 0;
    std::size_t last = delays.size() - 1;
    if (const auto equals = item.find('='); equals != std::string_view::npos) {
        const std::string_view range = item.substr(0, equals);
        first = delayed_rank(range.substr(0, range.find('-')), delays.size());
        last = delayed_rank(range.substr(range.find('-') + 1), delays.size());
        item = trimmed(item.substr(equals + 1));
    }
    if (last < first) {
        throw InputError{"has a range that runs backwards"};
    }
    constexpr std::string_view unit = "flops";
    const StartDelay delay =
        item.ends_with(unit)
            ? StartDelay{.flops = delay_amount(item.substr(0, item.size() - unit.size()))}
            : StartDelay{.time = parse_duration(item, Zero::allowed)};
    std::fill_n(&delays[first], last - first + 1, delay);
}

// Its arguments are the trace and a delay in flops. In older files the instance and the rank come
// before them; now those are properties.
void apply_actor(const pugi::xml_node& actor, std::vector<StartDelay>& delays,
                 std::vector<bool>& is_deployed) {
    std::vector<std::string_view> arguments;
    for (const pugi::xml_node& argument : actor.children("argument")) {
        arguments.emplace_back(argument.attribute("value").value());
    }
    const pugi::xml_node property = actor.find_child_by_attribute("prop", "id", "rank");
    if (property.empty() && arguments.size() < 2) {
        throw InputError{"has no rank, neither as a property nor as its second argument"};
    }
    const std::size_t rank = delayed_rank(
        property.empty() ? arguments[1] : property.attribute("value").value(), delays.size());
    if (is_deployed[rank]) {
        throw InputError{fmt::format("is a second rank {}; a replay has one instance", rank)};
    }
    is_deployed[rank] = true;
    if (const std::size_t at = property.empty() ? 3 : 1; at < arguments.size()) {
        delays[rank].flops = delay_amount(arguments[at]);
    }
    const double start_time = actor.attribute("start_time").as_double();
    delays[rank].time = from_seconds(std::max(0.0, start_time));
}

void apply_deployment(const std::string& path, std::vector<StartDelay>& delays) {
    const std::string text = read_text_file(path, "deployment file");
    const auto refuse = [&](std::ptrdiff_t offset, std::string_view reason) {
        const auto before = std::string_view{text}.substr(0, static_cast<std::size_t>(offset));
        throw InputError{
            fmt::format("{}, line {}: {}", path, std::ranges::count(before, '\n') + 1, reason)};
    };
    pugi::xml_document document;
    if (const auto result = document.load_buffer(text.data(), text.size()); !result) {
        refuse(result.offset, result.description());
    }
    pugi::xpath_node_set actors = document.select_nodes("/platform/actor|/platform/process");
    if (actors.empty()) {
        throw InputError{path + " has no <actor> or <process>, so it is not a deployment file"};
    }
    actors.sort();
    std::vector<bool> is_deployed(delays.size());
    for (const pugi::xpath_node& actor : actors) {
        try {
            apply_actor(actor.node(), delays, is_deployed);
        } catch (const InputError& error) {
            refuse(actor.node().offset_debug(), fmt::format("the actor {}", error.what()));
        }
    }
}

} // namespace

std::vector<StartDelay> start_delays_of(const std::string& text, std::size_t ranks) {
    std::vector<StartDelay> delays(ranks);
    if (text.ends_with(".xml")) {
        apply_deployment(text, delays);
        return delays;
    }
    for (const std::string_view item : pieces_of(text, ",")) {
        try {
            apply_item(item, delays);
        } catch (const InputError& error) {
            throw InputError{fmt::format("--start-delay: {} {}. The form is 1ms,4-7=2ms,9=5e8flops",
                                         in_quotes(item), error.what())};
        }
    }
    return delays;
}

} // namespace vtime::simgrid
