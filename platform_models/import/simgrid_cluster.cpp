#include "platform_models/import/simgrid_cluster.hpp"

#include "platform_models/topologies/sizing.hpp"
#include "support/input_error.hpp"
#include "support/spelling.hpp"
#include "support/text_file.hpp"

#include <fmt/format.h>
#include <pugixml.hpp>

#include <algorithm>
#include <cctype>
#include <set>

namespace vtime {
namespace {

using Text = std::string_view;

// Zones only hold the cluster. Anything else is a second part of the machine, or changes the model.
pugi::xml_node only_cluster(const pugi::xml_document& document) {
    pugi::xml_node cluster;
    for (const pugi::xpath_node& found : document.select_nodes("//*")) {
        const Text name = found.node().name();
        if (name == "cluster" && cluster.empty()) {
            cluster = found.node();
        } else if (name != "platform" && name != "zone" && name != "AS" && name != "prop") {
            throw InputError{fmt::format("{}<{}> cannot be carried over: vtime imports one "
                                         "<cluster> and nothing else",
                                         name == "cluster" ? "a second " : "", name)};
        }
    }
    if (cluster.empty()) {
        throw InputError{"there is no <cluster>"};
    }
    return cluster;
}

class ClusterReader {
public:
    explicit ClusterReader(pugi::xml_node cluster) : cluster_{cluster} {}

    ImportedCluster read() {
        check_attributes();
        set("name", std::string{text("id")});
        bandwidth_ = bandwidth("bw");
        latency_ = time("lat");
        if (latency_ == Duration{}) {
            refuse("lat", "cannot be carried over: a link's latency must be positive");
        }
        read_topology();
        set("network.bandwidth", written(bandwidth_));
        set("network.latency", written(latency_));
        read_nodes();
        note("These are the links as written. SMPI's default model also scales them by message "
             "size, and has overheads and an eager limit of its own.");
        return std::move(result_);
    }

private:
    [[nodiscard]] Text text(const char* name) const {
        return trimmed(cluster_.attribute(name).value());
    }
    [[nodiscard]] bool has(const char* name) const { return !text(name).empty(); }

    [[noreturn]] void refuse(const char* name, Text reason) const {
        throw InputError{has(name) ? fmt::format("{}={} {}", name, in_quotes(text(name)), reason)
                                   : fmt::format("the cluster lacks {}", name)};
    }

    void set(std::string key, std::string value) {
        result_.settings.push_back({std::move(key), std::move(value)});
    }
    void note(std::string text) { result_.notes.push_back(std::move(text)); }

    // SimGrid reads a bare number in the base unit.
    template <class Value>
    Value quantity(const char* name, Text given, Text base_unit, Value (*parse)(Text)) const {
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
    [[nodiscard]] Bandwidth bandwidth(const char* name) const;
    [[nodiscard]] Duration time(const char* name) const;

    void check_attributes() const {
        std::set<Text> unseen{"id",           "prefix",
                              "suffix",       "radical",
                              "speed",        "core",
                              "bw",           "lat",
                              "topology",     "topo_parameters",
                              "bb_bw",        "bb_lat",
                              "router_id",    "sharing_policy",
                              "limiter_link", "bb_sharing_policy",
                              "loopback_bw",  "loopback_lat"};
        for (const pugi::xml_attribute& attribute : cluster_.attributes()) {
            if (unseen.erase(attribute.name()) == 0) {
                throw InputError{fmt::format("the attribute {} is repeated, or is not one of a "
                                             "<cluster> of version 4",
                                             in_quotes(attribute.name()))};
            }
        }
        if (const Text policy = text("sharing_policy");
            !policy.empty() && policy != "SPLITDUPLEX" && policy != "FULLDUPLEX") {
            refuse("sharing_policy", "cannot be carried over: vtime's links are SPLITDUPLEX");
        }
        if (has("limiter_link")) {
            refuse("limiter_link", "cannot be carried over: vtime has no limit on both directions "
                                   "together; remove it to import the rest");
        }
    }

    // "0-99,200" is 101 hosts.
    [[nodiscard]] std::size_t hosts() const {
        std::size_t hosts = 0;
        for (const Text range : pieces_of(text("radical"), ",")) {
            const auto first = plain_number(trimmed(range.substr(0, range.find('-'))));
            const auto last = plain_number(trimmed(range.substr(range.find('-') + 1)));
            if (!first || !last || *last < *first) {
                refuse("radical", "is not a list of ranges, like \"0-99,200\"");
            }
            hosts = bounded(hosts + (*last - *first) + 1);
        }
        if (hosts == 0) {
            refuse("radical", "names no host");
        }
        return hosts;
    }

    // topo_parameters: `count` lists of numbers, with semicolons between them.
    [[nodiscard]] std::vector<Sizes> parameters(std::size_t count, Text form) const {
        std::vector<Sizes> lists;
        for (const Text list : pieces_of(text("topo_parameters"), ";")) {
            lists.emplace_back();
            for (const Text number : pieces_of(list, ",")) {
                lists.back().push_back(plain_number(number).value_or(0));
            }
            require(!lists.back().empty() && std::ranges::count(lists.back(), 0) == 0, form);
        }
        require(lists.size() == count, form);
        return lists;
    }

    void require(bool is_well_formed, Text form) const {
        if (!is_well_formed) {
            refuse("topo_parameters", fmt::format("is not {}, in positive numbers", form));
        }
    }

    void read_topology() {
        const Text topology = has("topology") ? text("topology") : "FLAT";
        std::size_t nodes = hosts();
        if (topology == "FLAT") {
            read_flat();
        } else if (topology == "TORUS") {
            nodes = read_torus();
        } else if (topology == "FAT_TREE") {
            nodes = read_fat_tree();
        } else if (topology == "DRAGONFLY") {
            nodes = read_dragonfly();
        } else {
            refuse("topology", "is not FLAT, TORUS, FAT_TREE or DRAGONFLY");
        }
        if (nodes > hosts()) {
            refuse("radical", fmt::format("names fewer hosts than the topology's {}", nodes));
        }
        set("network.nodes", std::to_string(nodes));
        if (topology != "FLAT" && (has("bb_bw") || has("bb_lat"))) {
            note("The backbone is left out, as SimGrid leaves it out of this topology.");
        }
    }

    void read_flat() {
        set("network.topology", "star");
        const Duration latency = has("bb_lat") ? time("bb_lat") : Duration{};
        if (!has("bb_bw") && latency == Duration{}) {
            return;
        }
        const Bandwidth backbone = bandwidth("bb_bw");
        if (const Text policy = text("bb_sharing_policy"); policy.empty() || policy == "SHARED") {
            set("network.backbone_bandwidth", written(backbone));
            set("network.backbone_latency", written(latency));
        } else if (policy == "FATPIPE") {
            // Such a backbone is never shared. It delays each flow, and caps it.
            latency_ += latency / 2;
            note("Half of the FATPIPE backbone's latency is added to each link's.");
            if (backbone.bytes_per_second < bandwidth_.bytes_per_second) {
                set("nic.flow_bandwidth", written(backbone));
            }
        } else {
            refuse("bb_sharing_policy", "is not SHARED or FATPIPE");
        }
    }

    std::size_t read_torus() {
        const Sizes sizes = parameters(1, "X,Y,...").front();
        set("network.topology", "torus");
        set("network.dimensions", written_sizes(sizes));
        if (std::ranges::any_of(sizes,
                                [](std::size_t size) { return size > 2 && size % 2 == 0; })) {
            note("To a node halfway round a ring, vtime may go the other way than SimGrid.");
        }
        return product_of(sizes);
    }

    std::size_t read_fat_tree() {
        constexpr Text form = "LEVELS;CHILDREN,...;PARENTS,...;PARALLEL,...";
        const std::vector<Sizes> lists = parameters(4, form);
        set("network.topology", "fat_tree");
        std::size_t list = 0;
        for (const char* key : {"network.children", "network.parents", "network.parallel_links"}) {
            require(lists[0] == Sizes{lists[++list].size()}, form);
            set(key, written_sizes(lists[list]));
        }
        if (product_of(lists[3]) > 1) {
            note("Among parallel links downwards, vtime chooses by the destination and SimGrid by "
                 "the source.");
        }
        return product_of(lists[1]);
    }

    std::size_t read_dragonfly() {
        constexpr Text form = "GROUPS,LINKS;CHASSIS,LINKS;ROUTERS,LINKS;NODES";
        const std::vector<Sizes> lists = parameters(4, form);
        const Sizes& groups = lists[0];
        const Sizes& chassis = lists[1];
        const Sizes& routers = lists[2];
        require(groups.size() == 2 && chassis.size() == 2 && routers.size() == 2 &&
                    lists[3].size() == 1,
                form);
        if (groups[0] > routers[0]) {
            refuse("topo_parameters", "has more groups than a chassis has routers, which SimGrid "
                                      "cannot route");
        }
        set("network.topology", "dragonfly");
        set("network.groups", std::to_string(groups[0]));
        set("network.group", written_sizes(Sizes{routers[0], chassis[0]}));
        set("network.widths", written_sizes(Sizes{routers[1], chassis[1]}));
        set("network.nics_per_switch", std::to_string(lists[3][0]));
        set("network.links_between_groups", "1");
        if (groups[1] > 1) {
            set("network.global_bandwidth",
                written(Bandwidth{bandwidth_.bytes_per_second * static_cast<double>(groups[1])}));
        }
        if (chassis[0] > 1) {
            note("Within a group, SimGrid goes on from the first chassis after it changes router, "
                 "so some of its routes there are a hop longer or shorter than the wiring gives.");
        }
        return product_of(Sizes{groups[0], chassis[0], routers[0], lists[3][0]});
    }

    void read_nodes() {
        const auto cores = has("core") ? plain_number(text("core")) : 1;
        if (cores.value_or(0) == 0) {
            refuse("core", "is not a positive number");
        }
        set("node.ranks", written(*cores));
        if (has("loopback_bw")) {
            set("node.bandwidth", written(bandwidth("loopback_bw")));
        }
        const Duration loopback = has("loopback_lat") ? time("loopback_lat") : Duration{};
        if (loopback > Duration{}) {
            set("node.latency", written(loopback));
        }
        if (*cores > 1) {
            if (!has("loopback_bw") || loopback == Duration{}) {
                refuse("core", "cannot be carried over without a positive loopback_bw and "
                               "loopback_lat, for the ranks of one node");
            }
            note("Ranks fill each node's cores in turn. Within a node, a rank's flows share "
                 "loopback_bw, where SimGrid gives it to each.");
        }
        if (has("speed")) {
            read_speed();
        }
        for (const pugi::xpath_node& property : cluster_.select_nodes("//prop")) {
            note(fmt::format("The property {} is left out.",
                             in_quotes(property.node().attribute("id").value())));
        }
    }

    // A list gives the speeds of a host's power states. SimGrid starts in the first.
    void read_speed() {
        const std::vector<Text> speeds = pieces_of(text("speed"), ",");
        const FlopRate speed =
            quantity("speed", speeds.empty() ? "" : speeds.front(), "f", parse_flop_rate);
        set("node.flops", written(speed));
        note(fmt::format("speed={}{} prices the flops of SimGrid's traces. A program's own compute "
                         "is measured on the host, and scaled by node.cpu_speedup.",
                         written(speed), speeds.size() > 1 ? ", the first of the list," : ""));
    }

    pugi::xml_node cluster_;
    Bandwidth bandwidth_;
    Duration latency_{};
    ImportedCluster result_;
};

Bandwidth ClusterReader::bandwidth(const char* name) const {
    return quantity(name, text(name), "Bps", parse_bandwidth);
}

Duration ClusterReader::time(const char* name) const {
    return quantity(name, text(name), "s", any_time);
}

} // namespace

ImportedCluster import_simgrid_cluster(const std::string& xml, const std::string& origin) {
    pugi::xml_document document;
    if (const auto result = document.load_buffer(xml.data(), xml.size()); !result) {
        const Text before = Text{xml}.substr(0, static_cast<std::size_t>(result.offset));
        throw InputError{fmt::format("{}:{}: not XML: {}", origin,
                                     std::ranges::count(before, '\n') + 1, result.description())};
    }
    try {
        return ClusterReader{only_cluster(document)}.read();
    } catch (const InputError& error) {
        throw InputError{fmt::format("{}: {}", origin, error.what())};
    }
}

} // namespace vtime
