// A SimGrid platform file: which way it is converted, and what is left out of it.
#include "platform_models/import/formats.hpp"
#include "platform_models/import/names.hpp"
#include "platform_models/import/simgrid_cluster.hpp"
#include "platform_models/import/simgrid_zones.hpp"

#include <set>

namespace vtime {
namespace {

using Text = std::string_view;

// Visits every element of the file.
class Inventory final : public pugi::xml_tree_walker {
public:
    bool for_each(pugi::xml_node& node) override {
        const Text name = node.name();
        const Text id = node.attribute("id").value();
        if (name == "prop") {
            const bool is_option = Text{node.parent().name()} == "config";
            (is_option ? options_ : properties_).insert(id);
        } else if (name == "trace_connect") {
            varying_.insert(node.attribute("element").value());
        } else if (name == "cluster") {
            cluster_ = node;
            ++parts_;
            const Text topology = node.attribute("topology").as_string("FLAT");
            has_idle_backbone_ |= topology != "FLAT" && !node.attribute("bb_bw").empty();
        } else if (name == "disk" || name == "storage" || name == "actor" || name == "process") {
            others_.insert(name);
        } else if (node.type() == pugi::node_element && name != "zone" && name != "AS" &&
                   name != "config" && name != "argument") {
            ++parts_;
        }
        for (const pugi::xml_attribute& attribute : node.attributes()) {
            const Text key = attribute.name();
            const Text value = attribute.value();
            if ((key.ends_with("_file") && !value.empty()) || (key == "state" && value == "OFF")) {
                varying_.insert(id);
            }
            has_dash_ |= key == "radical" && value.find('\xe2') != Text::npos;
        }
        return true;
    }

    // Empty unless the file has nothing else.
    [[nodiscard]] pugi::xml_node only_cluster() const {
        return parts_ == 1 ? cluster_ : pugi::xml_node{};
    }

    void note_omissions(ImportedPlatform& result) const {
        constexpr std::size_t most_named = 12;
        if (!options_.empty()) {
            result.note(fmt::format("<config> is left out. Where it sets SimGrid's models or "
                                    "SMPI's costs, times will differ: {}.",
                                    some_of(options_, most_named)));
        }
        if (!varying_.empty()) {
            result.note(fmt::format("Profiles and failures are left out. These always work, at "
                                    "their full speed: {}.",
                                    some_of(varying_)));
        }
        if (!properties_.empty()) {
            result.note(fmt::format("Properties are left out: {}.", some_of(properties_)));
        }
        if (!others_.empty()) {
            result.note(fmt::format("These elements are left out: {}.", some_of(others_)));
        }
        if (has_dash_) {
            result.note("A radical has a dash in place of a hyphen. vtime reads the range, and "
                        "SimGrid only its first host.");
        }
        if (has_idle_backbone_) {
            result.note("The backbone is left out, as SimGrid leaves it out of this topology.");
        }
    }

private:
    pugi::xml_node cluster_;
    std::size_t parts_ = 0;
    bool has_idle_backbone_ = false;
    bool has_dash_ = false;
    std::set<Text> options_, properties_, varying_, others_;
};

ImportedPlatform convert_platform(pugi::xml_node platform, const ImportOptions& options) {
    if (Text{platform.name()} != "platform") {
        throw InputError{
            fmt::format("<{}> is not a SimGrid <platform>: {}", platform.name(), imported_kinds)};
    }
    if (platform.attribute("version").as_double(4) < 2 || !platform.next_sibling().empty()) {
        throw ElementError{platform, "a file must hold one <platform>, of version 2 or later"};
    }
    Inventory inventory;
    platform.traverse(inventory);
    ImportedPlatform result;
    result.kind = "a SimGrid platform";
    if (const pugi::xml_node cluster = inventory.only_cluster();
        !cluster.empty() && !options.keeps_simgrid_routes &&
        is_plain_cluster(cluster_element(cluster))) {
        convert_plain_cluster(cluster_element(cluster), result);
    } else {
        convert_zones(platform, result);
    }
    inventory.note_omissions(result);
    result.note(
        "Nodes are numbered in the file's order. Without a hostfile, smpirun takes hosts in "
        "the order of their names, with n10 before n2, and one rank on each.");
    result.note(
        "Links are shared equally among flows, where SimGrid gives more to those of lower latency. "
        "Its default model also loads the way back, and scales links by message size.");
    result.note("Above the eager limit, vtime's rendezvous costs a round trip that SMPI's does "
                "not. SMPI's overheads and collective algorithms are its own.");
    return result;
}

} // namespace

ImportedPlatform import_simgrid(const std::string& xml, const ImportOptions& options) {
    const auto line_at = [&](std::ptrdiff_t offset) -> std::size_t {
        return std::ranges::count(Text{xml}.substr(0, static_cast<std::size_t>(offset)), '\n') + 1;
    };
    pugi::xml_document document;
    if (const auto result = document.load_buffer(xml.data(), xml.size()); !result) {
        const Text hint = result.status == pugi::status_bad_attribute
                              ? "attributes need straight quotes, and a blank between them"
                              : imported_kinds;
        throw LineError{line_at(result.offset),
                        fmt::format("not XML: {}; {}", result.description(), hint)};
    }
    try {
        return convert_platform(document.document_element(), options);
    } catch (const ElementError& error) {
        throw LineError{line_at(error.offset), error.what()};
    }
}

} // namespace vtime
