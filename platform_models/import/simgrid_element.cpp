#include "platform_models/import/simgrid_element.hpp"

#include "platform_models/config/key.hpp"
#include "platform_models/import/names.hpp"
#include "support/text_file.hpp"

namespace vtime {

using Text = std::string_view;

SimgridElement::SimgridElement(pugi::xml_node node, Text known) : node_{node} {
    std::vector<Text> unseen = pieces_of(known, " ");
    for (const pugi::xml_attribute& attribute : node.attributes()) {
        if (std::erase(unseen, attribute.name()) == 0) {
            throw ElementError{node,
                               fmt::format("the attribute {} is repeated, or is not one of a <{}>",
                                           in_quotes(attribute.name()), node.name())};
        }
    }
}

Text SimgridElement::text(const char* name) const {
    return trimmed(node_.attribute(name).value());
}

Text SimgridElement::required(const char* name) const {
    if (!has(name)) {
        refuse(name, "");
    }
    return text(name);
}

void SimgridElement::refuse(const char* name, Text reason) const {
    throw ElementError{node_, has(name)
                                  ? fmt::format("{}={} {}", name, in_quotes(text(name)), reason)
                                  : fmt::format("the {} lacks {}", node_.name(), name)};
}

// SimGrid reads a bare number in the base unit.
template <class Value>
Value SimgridElement::quantity(const char* name, Text given, Text base_unit,
                               Value (*parse)(Text)) const {
    std::string value{given};
    if (!value.empty() && std::isalpha(static_cast<unsigned char>(value.back())) == 0) {
        value += base_unit;
    }
    try {
        return parse(value);
    } catch (const InputError& error) {
        refuse(name, error.what());
    }
}

Bandwidth SimgridElement::bandwidth(const char* name) const {
    return quantity(name, text(name), "Bps", parse_bandwidth);
}

std::optional<Bandwidth> SimgridElement::any_bandwidth(const char* name) const {
    const Text number = text(name).substr(0, text(name).find_first_not_of("0123456789."));
    return !has(name) || number_in<double>(number) == 0.0 ? std::nullopt
                                                          : std::optional{bandwidth(name)};
}

Duration SimgridElement::time(const char* name) const {
    return has(name) ? quantity(name, text(name), "s", any_time) : Duration{};
}

FlopRate SimgridElement::speed() const {
    const char* const name = has("power") ? "power" : "speed"; // before version 4
    const std::vector<Text> speeds = pieces_of(required(name), ",");
    const auto state = has("pstate") ? number_in<double>(text("pstate")) : 0;
    if (!(state >= 0 && state < static_cast<double>(speeds.size()))) {
        refuse(has("pstate") ? "pstate" : name, "selects none of the speeds");
    }
    // Batsim gives such speeds to hosts that sleep or only coordinate.
    const Text speed = speeds[static_cast<std::size_t>(*state)];
    const auto flops =
        number_in<double>(speed.substr(0, speed.size() - (speed.ends_with('f') ? 1 : 0)));
    return flops >= 0 && flops < least_speed.per_second
               ? least_speed
               : quantity(name, speed, "f", parse_flop_rate);
}

std::uint32_t SimgridElement::cores() const {
    const auto cores = has("core") ? plain_number(text("core")) : 1;
    if (cores.value_or(0) == 0) {
        refuse("core", "is not a positive number");
    }
    return *cores;
}

std::vector<SimgridElement::Range> SimgridElement::radical() const {
    std::vector<Range> ranges;
    // A file that was copied from a typeset page has dashes or minus signs.
    for (const Text range : pieces_of(text("radical"), ",")) {
        const std::size_t start = range.find_first_of("-\xe2");
        const Text rest = range.substr(std::min(start, range.size()));
        const std::size_t dash = rest.starts_with("\u2212") || rest.starts_with("\u2013") ? 3 : 1;
        const auto first = plain_number(trimmed(range.substr(0, start)));
        const auto last = rest.empty() ? first : plain_number(trimmed(rest.substr(dash)));
        if (!first || last < first) {
            refuse("radical", "is not a list of ranges, like \"0-99,200\"");
        }
        ranges.push_back({*first, *last});
    }
    if (ranges.empty()) {
        refuse("radical", "names no host");
    }
    return ranges;
}

std::size_t SimgridElement::hosts() const {
    std::size_t hosts = 0;
    for (const auto [first, last] : radical()) {
        hosts = bounded(hosts + (last - first) + 1);
    }
    return hosts;
}

std::string SimgridElement::topology() const {
    std::string name = has("topology") ? lower_case(text("topology")) : "flat";
    if (name != "flat" && name != "torus" && name != "fat_tree" && name != "dragonfly") {
        refuse("topology", "is not FLAT, TORUS, FAT_TREE or DRAGONFLY");
    }
    return name;
}

std::optional<ZoneCluster> SimgridElement::shape() const {
    const std::string name = topology();
    std::optional<ZoneCluster> shape;
    try {
        if (name != "flat") {
            shape.emplace(name, text("topo_parameters"));
        }
    } catch (const InputError& error) {
        refuse("topo_parameters", error.what());
    }
    if (shape && shape->nodes() > hosts()) {
        refuse("radical", fmt::format("names fewer hosts than the topology's {}", shape->nodes()));
    }
    return shape;
}

} // namespace vtime
