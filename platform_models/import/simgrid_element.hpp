// An element of a SimGrid platform, and the values of its attributes.
#pragma once

#include "platform_models/topologies/zone_cluster.hpp"
#include "support/input_error.hpp"

#include <pugixml.hpp>

namespace vtime {

class ElementError : public InputError {
public:
    ElementError(pugi::xml_node element, const std::string& text)
        : InputError{text}, offset{element.offset_debug()} {}

    std::ptrdiff_t offset; // in the file
};

// Each of its functions may throw ElementError.
class SimgridElement {
public:
    struct Range {
        std::size_t first;
        std::size_t last;
    };

    static constexpr FlopRate least_speed{1};

    // Refuses an attribute that is not among `known`, which has blanks between the names.
    SimgridElement(pugi::xml_node node, std::string_view known);

    [[nodiscard]] pugi::xml_node node() const { return node_; }
    [[nodiscard]] std::string_view text(const char* name) const;
    [[nodiscard]] bool has(const char* name) const { return !text(name).empty(); }
    [[nodiscard]] std::string_view required(const char* name) const;
    [[noreturn]] void refuse(const char* name, std::string_view reason) const;

    [[nodiscard]] Bandwidth bandwidth(const char* name) const;
    // Absent if the attribute is, or is zero.
    [[nodiscard]] std::optional<Bandwidth> any_bandwidth(const char* name) const;
    // Zero if the attribute is absent.
    [[nodiscard]] Duration time(const char* name) const;
    // That of the power state that a host starts in, and at least least_speed.
    [[nodiscard]] FlopRate speed() const;
    [[nodiscard]] std::uint32_t cores() const;

    // Of a cluster or cabinet: "0-99,200" is 101 hosts.
    [[nodiscard]] std::vector<Range> radical() const;
    [[nodiscard]] std::size_t hosts() const;
    // A cluster's, as we name it: "flat", "torus", "fat_tree" or "dragonfly".
    [[nodiscard]] std::string topology() const;
    // Absent if it is flat.
    [[nodiscard]] std::optional<ZoneCluster> shape() const;

private:
    template <class Value>
    Value quantity(const char* name, std::string_view given, std::string_view base_unit,
                   Value (*parse)(std::string_view)) const;

    pugi::xml_node node_;
};

inline SimgridElement cluster_element(pugi::xml_node node) {
    return {node, "id prefix suffix radical speed power core bw lat topology topo_parameters bb_bw "
                  "bb_lat router_id sharing_policy limiter_link bb_sharing_policy loopback_bw "
                  "loopback_lat state_file availability_file"};
}

} // namespace vtime
