#include "platform_models/import/simgrid_zones.hpp"

#include "platform_models/import/names.hpp"
#include "platform_models/import/simgrid_hosts.hpp"
#include "support/text_file.hpp"

#include <fmt/ranges.h>

#include <deque>
#include <set>

namespace vtime {
namespace {

using Text = std::string_view;
using Element = SimgridElement;

bool is_one_of(Text word, Text words) {
    return std::ranges::count(pieces_of(words, " "), word) > 0;
}

class ZonesWriter {
public:
    explicit ZonesWriter(ImportedPlatform& result) : result_{result} {}

    void convert(pugi::xml_node platform) {
        // Routes were one-way before version 3.
        is_symmetrical_ = platform.attribute("version").as_double(4) >= 3;
        Scope top{"full", 0};
        add_members(platform, top);
        if (hosts_.count() == 0) {
            throw InputError{"there is no host or cluster; a deployment file is not a platform"};
        }
        write_network();
        hosts_.write(result_);
    }

private:
    struct Link {
        std::string name;
        Text sharing; // with its blank, or empty if each direction has its own bandwidth
        Bandwidth bandwidth;
        Duration latency;
    };
    struct Crossing {
        const Link* link;
        bool backwards = false; // only if the link is duplex

        bool operator==(const Crossing&) const = default;
    };
    struct Way {
        std::string from;
        std::string to;
        std::vector<Crossing> crossings;

        bool operator==(const Way&) const = default;
    };
    // The zone that is being written.
    struct Scope {
        Text kind;
        std::size_t depth;
        const Link* backbone = nullptr;
        std::vector<std::string> members{}; // or their gateways
        std::set<std::string> linked{};     // to a star's hub
        std::set<Text> children{};
        std::map<std::pair<Text, Text>, Way> routed{};
    };

    const Link& add_link(Text name, Text sharing, Bandwidth bandwidth, Duration latency) {
        return links_.emplace_back(Link{link_names_.add(name), sharing, bandwidth, latency});
    }

    static Text sharing_in(const Element& element, const char* name, Text otherwise) {
        const Text policy = element.has(name) ? element.text(name) : otherwise;
        if (!is_one_of(policy, "SHARED FATPIPE SPLITDUPLEX FULLDUPLEX")) {
            element.refuse(name, "cannot be carried over: vtime has SHARED, SPLITDUPLEX and "
                                 "FATPIPE links");
        }
        if (policy.ends_with("DUPLEX")) {
            return "";
        }
        return policy == "SHARED" ? " shared" : " fatpipe";
    }

    const Link& read_link(pugi::xml_node node) {
        const Element link{node, "id bandwidth latency sharing_policy bandwidth_file latency_file "
                                 "state state_file"};
        const Text sharing = sharing_in(link, "sharing_policy", "SHARED");
        const Link& added = add_link(link.required("id"), sharing, link.bandwidth("bandwidth"),
                                     link.time("latency"));
        if (!by_id_.emplace(link.text("id"), &added).second) {
            link.refuse("id", "is the name of an earlier link");
        }
        return added;
    }

    // The halves of a SPLITDUPLEX link "L" are also called "L_UP" and "L_DOWN".
    [[nodiscard]] Crossing link_in(const Element& element, const char* name) const {
        const Text id = element.required(name);
        if (const auto whole = by_id_.find(id); whole != by_id_.end()) {
            const Text direction = element.text("direction");
            if (whole->second->sharing.empty() && !is_one_of(direction, "UP DOWN")) {
                element.refuse(name, R"(is SPLITDUPLEX, and needs direction="UP" or "DOWN")");
            }
            return {whole->second, whole->second->sharing.empty() && direction == "DOWN"};
        }
        const auto half = by_id_.find(id.substr(0, id.rfind('_')));
        if (half == by_id_.end() || !half->second->sharing.empty() ||
            !(id.ends_with("_UP") || id.ends_with("_DOWN"))) {
            element.refuse(name, "is the name of no link");
        }
        return {half->second, id.ends_with("_DOWN")};
    }

    [[nodiscard]] std::string point_in(const Element& element, const char* name) const {
        if (const auto router = routers_.find(element.required(name)); router != routers_.end()) {
            return router->second;
        }
        const auto node = hosts_.find(element.text(name));
        if (!node) {
            element.refuse(name, "is the name of no host or router");
        }
        return fmt::format("node{}", *node);
    }

    static std::string position_in(const Scope& scope, Text coordinates) {
        return scope.kind == "vivaldi" && !coordinates.empty()
                   ? fmt::format(" at={}", fmt::join(pieces_of(coordinates, " "), ","))
                   : "";
    }

    void add_route(Text verb, Text from, Text to, const std::vector<Crossing>& crossings) {
        text_ += fmt::format("{} {} {}", verb, from, to);
        for (const auto [link, backwards] : crossings) {
            if (link != nullptr) {
                text_.append(backwards ? " ~" : " ").append(link->name);
            }
        }
        text_ += '\n';
    }

    void link_to_hub(const std::string& member, Crossing up, Crossing down, Scope& scope) {
        add_route("oneway", member, "*", {up, {scope.backbone}});
        add_route("oneway", "*", member, {{scope.backbone}, down});
        scope.linked.insert(member);
    }

    std::string add_host(const Element& host, Scope& scope) {
        const std::size_t node = hosts_.add_one(host);
        text_ +=
            fmt::format("nodes {}{} # {}\n", node, position_in(scope, host.text("coordinates")),
                        plain_name(host.text("id")));
        return scope.members.emplace_back(fmt::format("node{}", node));
    }

    std::size_t add_hosts(const Element& cluster, std::size_t count) {
        const std::size_t first = hosts_.add_many(cluster, count);
        text_ += fmt::format("nodes {}-{} # from {}{}\n", first, first + count - 1,
                             plain_name(cluster.text("prefix")), cluster.radical()[0].first);
        return first;
    }

    std::string add_router(const Element& element, const std::string& id, Text position) {
        const auto [router, is_new] = routers_.emplace(id, point_names_.add(id));
        if (!is_new) {
            throw ElementError{element.node(),
                               fmt::format("two routers are called {}", in_quotes(id))};
        }
        text_ += fmt::format("router {}{}\n", router->second, position);
        return router->second;
    }

    void add_peer(pugi::xml_node node, Scope& scope) {
        const Element peer{node, "id speed power bw_in bw_out lat coordinates speed_file "
                                 "availability_file state_file"};
        const std::string name = add_host(peer, scope);
        const Link& up = add_link(name + "_up", " shared", peer.bandwidth("bw_out"), {});
        const Link& down = add_link(name + "_down", " shared", peer.bandwidth("bw_in"), {});
        link_to_hub(name, {&up}, {&down}, scope);
    }

    void add_cabinet(pugi::xml_node node, Scope& scope) {
        const Element cabinet{node, "id prefix suffix radical speed power bw lat"};
        constexpr std::size_t most_hosts = 100'000;
        if (hosts_.count() + cabinet.hosts() > most_hosts) {
            cabinet.refuse("radical",
                           fmt::format("passes the limit of {} hosts with cabinets", most_hosts));
        }
        for (std::size_t each = add_hosts(cabinet, cabinet.hosts()); each < hosts_.count();
             ++each) {
            const Link& link = add_link(fmt::format("link_node{}", each), "",
                                        cabinet.bandwidth("bw"), cabinet.time("lat"));
            link_to_hub(fmt::format("node{}", each), {&link}, {&link, true}, scope);
        }
    }

    void add_cluster(pugi::xml_node node) {
        const Element cluster = cluster_element(node);
        const std::optional<ZoneCluster> shape = cluster.shape();
        const std::string id{cluster.required("id")};
        // SimGrid takes FATPIPE for SHARED here.
        const bool is_duplex = sharing_in(cluster, "sharing_policy", "SPLITDUPLEX").empty();
        const Link& link = add_link(id + "_link", is_duplex ? "" : " shared",
                                    cluster.bandwidth("bw"), cluster.time("lat"));
        std::string sizes{shape ? cluster.text("topo_parameters") : ""};
        std::erase(sizes, ' ');
        text_ += fmt::format("zone {} {}{}{} link={}", point_names_.add(id), cluster.topology(),
                             shape ? " " : "", sizes, link.name);
        if (const auto limit = cluster.any_bandwidth("limiter_link")) {
            text_ += " limiter=" + add_link(id + "_limiter", " shared", *limit, {}).name;
        }
        SimgridHosts::Loopback loopback{link.bandwidth, 2 * link.latency};
        if (!shape && (cluster.any_bandwidth("bb_bw") || cluster.time("bb_lat") > Duration{})) {
            const Link& backbone =
                add_link(id + "_backbone", sharing_in(cluster, "bb_sharing_policy", "SHARED"),
                         cluster.bandwidth("bb_bw"), cluster.time("bb_lat"));
            text_ += " backbone=" + backbone.name;
            loopback.latency += backbone.latency;
        }
        text_ += '\n';
        if (const auto bandwidth = cluster.any_bandwidth("loopback_bw")) {
            loopback = {*bandwidth, cluster.time("loopback_lat")};
        }
        hosts_.set_loopback(add_hosts(cluster, shape ? shape->nodes() : cluster.hosts()), loopback);
        if (!shape) {
            const std::string usual =
                fmt::format("{}{}_router{}", cluster.text("prefix"), id, cluster.text("suffix"));
            add_router(cluster,
                       cluster.has("router_id") ? std::string{cluster.text("router_id")} : usual,
                       "");
        }
        text_ += "end\n";
    }

    void read_route(pugi::xml_node node, Scope& scope) {
        const Element route{node, "src dst gw_src gw_dst symmetrical"};
        const bool joins_zones = !is_one_of(node.name(), "route bypassRoute");
        const std::string from = point_in(route, joins_zones ? "gw_src" : "src");
        const std::string to = point_in(route, joins_zones ? "gw_dst" : "dst");
        std::vector<Crossing> crossings;
        SimgridHosts::Loopback whole{{1e21}, {}};
        for (const pugi::xml_node child : node.children()) {
            if (!is_one_of(child.name(), "link_ctn link:ctn")) {
                throw ElementError{child, "a route holds only <link_ctn>"};
            }
            const Link& link = *crossings.emplace_back(link_in({child, "id direction"}, "id")).link;
            whole.latency += link.latency;
            whole.bandwidth.bytes_per_second =
                std::min(whole.bandwidth.bytes_per_second, link.bandwidth.bytes_per_second);
        }
        if (crossings.empty() || (scope.kind != "full" && scope.kind != "shortest")) {
            throw ElementError{node,
                               "a route needs a link, and a zone whose routing is Full, Floyd "
                               "or Dijkstra"};
        }
        const std::string symmetrical = lower_case(route.text("symmetrical"));
        if (!symmetrical.empty() && !is_one_of(symmetrical, "yes no")) {
            route.refuse("symmetrical", "is not YES or NO");
        }
        const Text source = route.required("src");
        const Text destination = route.required("dst");
        const bool is_two_way = symmetrical.empty() ? is_symmetrical_ : symmetrical == "yes";
        if (source == destination) {
            hosts_.set_loopback(hosts_.find(source).value_or(1), whole);
        } else if (Text{node.name()}.starts_with("bypass")) {
            if (!scope.children.contains(source) || !scope.children.contains(destination)) {
                throw ElementError{node, "a bypass must join two direct members of its zone"};
            }
            add_route("bypass", from, to, crossings);
        } else {
            add_ways(node, {source, destination}, {from, to, crossings}, is_two_way, scope);
        }
    }

    void add_ways(pugi::xml_node node, std::pair<Text, Text> ends, const Way& out, bool is_two_way,
                  Scope& scope) {
        Way back{out.to, out.from, {out.crossings.rbegin(), out.crossings.rend()}};
        for (Crossing& crossing : back.crossings) {
            crossing.backwards = crossing.link->sharing.empty() && !crossing.backwards;
        }
        const bool is_new = record(node, ends, out, scope);
        const bool is_new_back = is_two_way && record(node, {ends.second, ends.first}, back, scope);
        if (is_new) {
            add_route(is_new_back ? "route" : "oneway", out.from, out.to, out.crossings);
        } else if (is_new_back) {
            add_route("oneway", back.from, back.to, back.crossings);
        }
    }

    // Whether it is new. Older files often state the way back although it is implied.
    static bool record(pugi::xml_node node, std::pair<Text, Text> ends, const Way& way,
                       Scope& scope) {
        const auto [known, is_new] = scope.routed.try_emplace(ends, way);
        if (known->second != way) {
            throw ElementError{node,
                               fmt::format("{} has another route to {} already; a route serves "
                                           "both ways unless it has symmetrical=\"NO\"",
                                           in_quotes(ends.first), in_quotes(ends.second))};
        }
        return is_new;
    }

    // NOLINTBEGIN(misc-no-recursion): no deeper than zones may nest
    void add_zone(pugi::xml_node node, Scope& outer) {
        constexpr std::size_t deepest = 31; // a cluster is one more
        static const std::map<Text, Text> kinds{
            {"full", "full"},         {"none", "full"},    {"floyd", "shortest"},
            {"dijkstra", "shortest"}, {"cluster", "star"}, {"dijkstracache", "shortest"},
            {"vivaldi", "vivaldi"}};
        const Element zone{node, "id routing"};
        const auto kind = kinds.find(lower_case(zone.text("routing")));
        if (kind == kinds.end()) {
            zone.refuse("routing", "cannot be carried over: vtime has Full, Floyd, Dijkstra, "
                                   "DijkstraCache, Cluster, Vivaldi and None");
        }
        if (outer.depth == deepest) {
            throw ElementError{node,
                               fmt::format("zones nest more than {} deep, the limit", deepest)};
        }
        Scope scope{kind->second, outer.depth + 1};
        has_shortest_ |= scope.kind == "shortest";
        text_ += fmt::format("zone {} {}", point_names_.add(zone.required("id")), scope.kind);
        if (scope.kind == "vivaldi") {
            const std::string unit = link_names_.add("distance");
            distances_ += fmt::format("link {} fatpipe bandwidth=1e18B/s latency=1ms\n", unit);
            text_ += " link=" + unit;
        }
        const pugi::xml_node position = node.find_child_by_attribute("prop", "id", "coordinates");
        text_ += position_in(outer, position.attribute("value").value()) + '\n';
        add_members(node, scope);
        text_ += "end\n";
        const auto gateway = routers_.find(fmt::format("router_{}", zone.text("id")));
        if (outer.kind == "vivaldi" && gateway != routers_.end()) {
            outer.members.push_back(gateway->second);
        }
    }

    void add_members(pugi::xml_node zone, Scope& scope) {
        if (const pugi::xml_node backbone = zone.child("backbone")) {
            scope.backbone = &read_link(backbone);
        }
        const bool has_hub = scope.kind == "star" || scope.kind == "vivaldi";
        std::vector<pugi::xml_node> routes;
        for (const pugi::xml_node child : zone.children()) {
            const Text name = child.name();
            scope.children.insert(child.attribute("id").value());
            if (name == "zone" || name == "AS") {
                add_zone(child, scope);
            } else if (name == "cluster") {
                add_cluster(child);
            } else if (name == "host") {
                add_host({child, "id speed power core pstate coordinates speed_file "
                                 "availability_file state state_file"},
                         scope);
            } else if (name == "router") {
                const Element router{child, "id coordinates"};
                scope.members.push_back(add_router(router, std::string{router.required("id")},
                                                   position_in(scope, router.text("coordinates"))));
            } else if (name == "link") {
                read_link(child);
            } else if (name == "peer" && has_hub) {
                add_peer(child, scope);
            } else if (name == "cabinet" && has_hub) {
                add_cabinet(child, scope);
            } else if (is_one_of(
                           name,
                           "route zoneRoute ASroute bypassRoute bypassZoneRoute bypassASroute") ||
                       (name == "host_link" && has_hub)) {
                routes.push_back(child);
            } else if (child.type() == pugi::node_element &&
                       !is_one_of(name, "backbone prop config trace trace_connect actor process "
                                        "storage storage_type")) {
                throw ElementError{child, fmt::format("<{}> cannot be carried over", name)};
            }
        }
        add_routes(routes, scope);
    }
    // NOLINTEND(misc-no-recursion)

    void add_routes(const std::vector<pugi::xml_node>& routes, Scope& scope) {
        for (const pugi::xml_node route : routes) {
            if (Text{route.name()} == "host_link") {
                const Element ends{route, "id up down"};
                link_to_hub(point_in(ends, "id"), link_in(ends, "up"), link_in(ends, "down"),
                            scope);
            } else {
                read_route(route, scope);
            }
        }
        // The other members of a star are at its hub.
        for (const std::string& member : scope.members) {
            if ((scope.kind == "star" || scope.kind == "vivaldi") &&
                !scope.linked.contains(member)) {
                add_route("route", member, "*", {});
            }
        }
    }

    // Links with the most common figures take them from network.bandwidth and network.latency.
    void write_network() {
        std::map<double, std::size_t> bandwidths{{1e9, 0}};
        std::map<Duration, std::size_t> latencies{{std::chrono::nanoseconds{1}, 0}};
        for (const Link& link : links_) {
            ++bandwidths[link.bandwidth.bytes_per_second];
            ++latencies[link.latency];
        }
        latencies.erase(Duration{});
        const Bandwidth bandwidth{most_common(bandwidths)};
        const Duration latency = most_common(latencies);
        std::string text;
        for (const Link& link : links_) {
            text += fmt::format(
                "link {}{}{}{}\n", link.name, link.sharing,
                link.bandwidth == bandwidth ? "" : " bandwidth=" + written(link.bandwidth),
                link.latency == latency ? "" : " latency=" + written(link.latency));
        }
        result_.set("network.topology", "graph");
        result_.set("network.nodes", std::to_string(hosts_.count()));
        result_.set("network.bandwidth", written(bandwidth));
        result_.set("network.latency", written(latency));
        result_.set("network.zones", text + distances_ + text_);
        if (has_shortest_) {
            result_.note("In a Floyd or Dijkstra zone, vtime may take another of the routes with "
                         "the fewest links than SimGrid, so other flows may collide.");
        }
    }

    ImportedPlatform& result_;
    bool is_symmetrical_ = true;
    bool has_shortest_ = false;
    std::string text_;      // all but the links, which come before it
    std::string distances_; // the links that stand for a unit of distance
    SimgridHosts hosts_;
    std::deque<Link> links_;
    std::map<Text, const Link*> by_id_;
    std::map<std::string, std::string, std::less<>> routers_;
    UniqueNames link_names_;
    UniqueNames point_names_;
};

} // namespace

void convert_zones(pugi::xml_node platform, ImportedPlatform& result) {
    ZonesWriter{result}.convert(platform);
}

} // namespace vtime
