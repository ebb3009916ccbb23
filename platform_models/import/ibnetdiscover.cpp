// The output of ibnetdiscover: a record for each switch and adapter, with a line for each port.
//
//     Ca   1 "H-0002c903000a0001"    # "n01 mlx5_0"
//     [1](2c903000a0002)  "S-0002c903000b0001"[7]    # lid 4 lmc 0 "leaf1" lid 2 4xEDR
#include "platform_models/import/formats.hpp"
#include "platform_models/import/names.hpp"
#include "platform_models/import/wiring.hpp"
#include "support/text_file.hpp"

#include <cstring>

namespace vtime {
namespace {

using Text = std::string_view;

// What stands between the first `open` and the next `close`.
Text enclosed(Text text, char open, char close) {
    const std::size_t start = text.find(open);
    const std::size_t end = start == Text::npos ? start : text.find(close, start + 1);
    return end == Text::npos ? Text{} : text.substr(start + 1, end - start - 1);
}

// From a word like "4xEDR" after the peer's description.
std::optional<Bandwidth> data_rate_in(Text line) {
    // Gbit/s on a lane, after 8b/10b or 64b/66b encoding.
    static const std::map<Text, double> lanes{
        {"SDR", 2},  {"DDR", 4},  {"QDR", 8},   {"FDR10", 10}, {"FDR", 14.0625 * 64 / 66},
        {"EDR", 25}, {"HDR", 50}, {"NDR", 100}, {"XDR", 200}};
    for (const Text word : pieces_of(line.substr(line.rfind('"')), " \t")) {
        const auto width = plain_number(word.substr(0, word.find('x')));
        const auto lane = lanes.find(word.substr(word.find('x') + 1));
        if (width.value_or(0) > 0 && lane != lanes.end()) {
            return Bandwidth{*width * lane->second * 1e9 / 8};
        }
    }
    return std::nullopt;
}

// "n9" comes before "n10".
struct NaturalOrder {
    bool operator()(const std::string& one, const std::string& other) const {
        return strverscmp(one.c_str(), other.c_str()) < 0;
    }
};

class Subnet {
public:
    explicit Subnet(const ImportOptions& options) : options_{options} {}

    void read(const Line& line) {
        const Text text = trimmed(line.text);
        const Text word = text.substr(0, text.find_first_of(" \t"));
        const Text id = enclosed(text.substr(0, text.find('#')), '"', '"');
        if (text.starts_with('[')) {
            // A warning on standard error may start with a bracket too, but not with a port.
            if (plain_number(enclosed(text, '[', ']')) && text.find("ibwarn") == Text::npos) {
                read_port(line.number, text, id);
            }
        } else if (word == "Switch" || word == "Ca" || word == "Hca" || word == "Rt") {
            const Text description =
                enclosed(text.substr(std::min(text.find('#'), text.size())), '"', '"');
            const auto [added, is_new] = devices_.try_emplace(id);
            if (id.empty() || !is_new) {
                throw LineError{line.number, "this record lacks its identifier in quotes, or "
                                             "repeats that of another"};
            }
            current_ = &added->second;
            current_->kind = word;
            current_->description = trimmed(description).empty() ? id : trimmed(description);
        }
    }

    ImportedPlatform convert() {
        result_.kind = "the output of ibnetdiscover";
        for (auto& [id, device] : devices_) {
            if (device.kind == "Switch") {
                const Wiring::End end = wiring_.add_switch(device.description);
                std::ranges::for_each(device.ports, [&](auto& port) { port.second.end = end; });
            }
        }
        add_hosts(hosts());
        for (const auto& [id, device] : devices_) {
            for (const auto& [number, port] : device.ports) {
                const Port& other = peer_of(id, number, port);
                if (port.end && other.end && port.line < other.line) {
                    wiring_.add_cable(*port.end, *other.end, port.rate);
                }
            }
        }
        result_.note("A link has the data rate of its width and speed, which an adapter's PCIe "
                     "slot may not reach. Parallel cables are one link, as fast as all of them.");
        wiring_.write(options_.latency, result_);
        return std::move(result_);
    }

private:
    struct Port {
        std::size_t line;
        Text peer;
        std::uint32_t peer_port;
        Bandwidth rate;
        std::optional<Wiring::End> end; // absent if it is left out
    };
    struct Device {
        Text kind;
        Text description;
        std::map<std::uint32_t, Port> ports;
    };
    using Hosts = std::map<std::string, std::vector<Port*>, NaturalOrder>;

    void read_port(std::size_t line, Text text, Text peer) {
        const auto peer_port = peer.empty()
                                   ? std::nullopt
                                   : plain_number(enclosed(text.substr(text.find('"')), '[', ']'));
        if (current_ == nullptr || !peer_port) {
            throw LineError{line, R"(a port is written like [1] "S-0002c903000b0001"[7], under )"
                                  "its Switch or Ca line"};
        }
        const std::optional<Bandwidth> stated = data_rate_in(text);
        if (!stated && !options_.bandwidth) {
            throw LineError{line, "this port has no width and speed that vtime knows, such as "
                                  "4xEDR; --bandwidth gives the rate of such links"};
        }
        const Port port{line, peer, *peer_port, stated ? *stated : *options_.bandwidth, {}};
        if (!current_->ports.emplace(*plain_number(enclosed(text, '[', ']')), port).second) {
            throw LineError{line, "the record has this port already"};
        }
    }

    // Each cable is listed at both its ends.
    [[nodiscard]] const Port& peer_of(Text id, std::uint32_t number, const Port& port) const {
        if (const auto device = devices_.find(port.peer); device != devices_.end()) {
            const auto other = device->second.ports.find(port.peer_port);
            if (other != device->second.ports.end() && other->second.peer == id &&
                other->second.peer_port == number) {
                return other->second;
            }
        }
        throw LineError{port.line, fmt::format("port {} of {} does not list this cable; is the "
                                               "file cut short?",
                                               port.peer_port, in_quotes(port.peer))};
    }

    // An adapter's description starts with its host's name, unless it is still the maker's.
    Hosts hosts() {
        std::multimap<std::string, std::pair<Text, Device*>, NaturalOrder> adapters;
        std::map<Text, std::size_t> alike;
        std::vector<Text> others;
        for (auto& [id, device] : devices_) {
            if (device.kind == "Rt" || device.description.find("Aggregation Node") != Text::npos) {
                others.push_back(device.description);
            } else if (device.kind != "Switch" && !device.ports.empty()) {
                adapters.emplace(device.description, std::pair{id, &device});
                ++alike[device.description];
            }
        }
        Hosts hosts;
        std::vector<Text> nameless;
        for (const auto& [description, adapter] : adapters) {
            const auto [id, device] = adapter;
            std::string host = description.substr(0, description.find_first_of(" \t"));
            if (alike[description] > 1 || description.find("Mellanox") != Text::npos ||
                host.starts_with("localhost")) {
                host = nameless.emplace_back(id);
            }
            for (auto& [number, port] : device->ports) {
                hosts[host].push_back(&port);
            }
        }
        note_about("Routers and aggregation nodes are left out", others);
        note_about("An adapter whose description names no host counts as a node", nameless);
        return hosts;
    }

    // All nodes of a platform have the same number of NICs.
    void add_hosts(const Hosts& hosts) {
        std::map<std::size_t, std::size_t> counts;
        for (const auto& [name, ports] : hosts) {
            counts[ports.size()] += ports.size();
        }
        const std::size_t nics = counts.empty() ? 1 : most_common(counts);
        std::vector<Text> fewer;
        std::vector<Text> more;
        for (const auto& [name, ports] : hosts) {
            if (ports.size() != nics) {
                (ports.size() < nics ? fewer : more).emplace_back(name);
            }
            if (ports.size() >= nics) {
                for (Wiring::End end = wiring_.add_node(name); end.nic < nics; ++end.nic) {
                    ports[end.nic]->end = end;
                }
            }
        }
        note_about(fmt::format("Hosts with fewer ports than the usual {} are left out", nics),
                   fewer);
        note_about(fmt::format("Hosts with more ports than the usual {} lose the rest", nics),
                   more);
    }

    void note_about(Text fact, const std::vector<Text>& names) {
        if (!names.empty()) {
            result_.note(fmt::format("{}: {}.", fact, some_of(names)));
        }
    }

    ImportOptions options_;
    std::map<Text, Device> devices_;
    Device* current_ = nullptr;
    Wiring wiring_;
    ImportedPlatform result_;
};

} // namespace

ImportedPlatform import_ibnetdiscover(std::string_view text, const ImportOptions& options) {
    Subnet subnet{options};
    for (const Line& line : every_line_of(text)) {
        subnet.read(line);
    }
    return subnet.convert();
}

} // namespace vtime
