// Slurm's topology.conf, for topology/tree: which nodes and switches are under each switch.
#include "platform_models/import/formats.hpp"
#include "platform_models/import/names.hpp"
#include "platform_models/import/wiring.hpp"
#include "support/text_file.hpp"

#include <numeric>
#include <set>
#include <utility>

namespace vtime {
namespace {

using Text = std::string_view;
using NameList = std::vector<std::string>;

// Of all the lists in a file together.
constexpr std::size_t most_listed = 1'000'000;
constexpr std::size_t longest_name = 255;

[[noreturn]] void refuse_hostlist(Text list) {
    throw InputError{fmt::format("{} is not a list like n[01-16,20],gpu3", in_quotes(list))};
}

// Each of `stems` with each number of "01-16,20". A number is as wide as the first of its range.
NameList numbered(const NameList& stems, Text ranges, std::size_t room) {
    NameList names;
    for (const std::string& stem : stems) {
        for (const Text range : pieces_of(ranges, ",")) {
            const Text low = range.substr(0, range.find('-'));
            const auto first = plain_number(low);
            const auto last = plain_number(range.substr(range.find('-') + 1));
            if (!first || last < first) {
                refuse_hostlist(ranges);
            }
            if (names.size() + (*last - *first) >= room) {
                throw InputError{fmt::format("the lists have more than {} names, the limit", //
                                             most_listed)};
            }
            for (std::size_t number = *first; number <= *last; ++number) {
                names.push_back(fmt::format("{}{:0{}}", stem, number, low.size()));
            }
        }
    }
    return names;
}

NameList expanded(const Text list, std::size_t& room) {
    NameList all;
    NameList names{""};
    std::size_t length = 0;
    for (Text rest = list; !rest.empty() || length > 0;) {
        const Text plain = rest.substr(0, rest.find_first_of("[],"));
        const Text ranges = rest.starts_with('[') ? rest.substr(1, rest.find(']') - 1) : Text{};
        length += plain.size() + std::min(ranges.find_first_of(",-"), ranges.size());
        if (length > longest_name) {
            throw InputError{fmt::format("a name has more than {} letters", longest_name)};
        }
        if (!plain.empty()) {
            std::ranges::for_each(names, [&](std::string& name) { name += plain; });
            rest.remove_prefix(plain.size());
        } else if (rest.empty() || rest.starts_with(',')) {
            if (std::exchange(length, 0) > 0) {
                room -= std::min(room, names.size());
                std::ranges::move(std::exchange(names, {""}), std::back_inserter(all));
            }
            rest.remove_prefix(rest.empty() ? 0 : 1);
        } else if (ranges.empty() || ranges.starts_with(',') || ranges.size() + 2 > rest.size()) {
            refuse_hostlist(list);
        } else {
            names = numbered(names, ranges, room);
            rest.remove_prefix(ranges.size() + 2);
        }
    }
    return all;
}

class SlurmTree {
public:
    void read(Text text) {
        std::string joined;
        std::size_t start = 0;
        for (const auto& [number, whole] : every_line_of(text)) {
            const Text line = trimmed(whole.substr(0, whole.find('#')));
            start = joined.empty() ? number : start;
            joined.append(" ").append(line.substr(0, line.size() - (line.ends_with('\\') ? 1 : 0)));
            if (!line.ends_with('\\')) {
                read_line(start, std::exchange(joined, {}));
            }
        }
        read_line(start, joined);
    }

    ImportedPlatform convert(const ImportOptions& options) {
        result_.kind = "Slurm's topology.conf";
        const Bandwidth link = options.bandwidth.value_or(parse_bandwidth("100Gbps"));
        join_switches();
        Wiring wiring;
        wire_nodes(link, wiring);
        wire_switches(link, wiring);
        if (!options.bandwidth) {
            result_.set("source.network.bandwidth", "assumed: the imported file gives none");
            result_.note("The file gives no bandwidth. A node's link is assumed to have 100Gbps; "
                         "give the real one with --bandwidth.");
        }
        if (switches_.size() > 1) {
            result_.note("The file does not count cables. A switch's uplinks are assumed to be as "
                         "fast as all its downlinks; on a tapered tree, lower them in the result.");
        }
        if (has_link_speed_) {
            result_.note("LinkSpeed is left out: it has no unit, and Slurm does not use it.");
        }
        wiring.write(options.latency, result_);
        return std::move(result_);
    }

private:
    struct Switch {
        std::string name;
        std::size_t line = 0;
        NameList nodes;
        NameList children;
        std::set<std::size_t> parents;
        std::size_t unwired_children = 0;
        double downlinks = 0; // bytes a second
        Wiring::End end;
    };

    // Blanks may stand round "=" and ",", and a value may be in quotes.
    static std::vector<std::string> settings_in(Text line) {
        std::vector<std::string> settings;
        for (const Text word : pieces_of(line, " \t\"")) {
            if (settings.empty() || !(settings.back().ends_with('=') || word.starts_with('=') ||
                                      settings.back().ends_with(',') || word.starts_with(','))) {
                settings.emplace_back();
            }
            settings.back() += word;
        }
        return settings;
    }

    void read_line(std::size_t number, Text line) try {
        std::map<std::string, std::string> values;
        for (const Text setting : settings_in(line)) {
            const std::size_t equals = setting.find('=');
            const std::string key = lower_case(setting.substr(0, equals));
            const bool is_known = values.empty()
                                      ? key == "switchname"
                                      : key == "nodes" || key == "switches" || key == "linkspeed";
            if (!is_known || equals == Text::npos || equals != setting.rfind('=') ||
                !values.emplace(key, setting.substr(equals + 1)).second) {
                throw InputError{fmt::format("cannot read {}: a line has SwitchName=, and then "
                                             "Nodes=, Switches= and LinkSpeed=, each at most once",
                                             in_quotes(setting))};
            }
        }
        if (values.empty()) {
            return;
        }
        has_link_speed_ |= values.contains("linkspeed");
        Switch& added = switches_.emplace_back();
        added.name = values["switchname"];
        added.line = number;
        added.nodes = expanded(values["nodes"], room_);
        added.children = expanded(values["switches"], room_);
        if (!by_name_.emplace(added.name, switches_.size() - 1).second) {
            throw InputError{fmt::format("the switch {} is defined twice", in_quotes(added.name))};
        }
        if (added.nodes.empty() && added.children.empty()) {
            throw InputError{fmt::format("the switch {} has neither Nodes= nor Switches=",
                                         in_quotes(added.name))};
        }
    } catch (const InputError& error) {
        throw LineError{number, error.what()};
    }

    std::size_t island_of(std::size_t index) {
        while (islands_[index] != index) {
            index = islands_[index] = islands_[islands_[index]];
        }
        return index;
    }

    // A file may hold several trees, and no job spans two.
    void join_switches() {
        islands_.resize(switches_.size());
        std::iota(islands_.begin(), islands_.end(), 0);
        for (std::size_t parent = 0; parent < switches_.size(); ++parent) {
            for (const std::string& name : switches_[parent].children) {
                const auto child = by_name_.find(name);
                if (child == by_name_.end()) {
                    throw LineError{switches_[parent].line,
                                    fmt::format("no line defines the switch {}", in_quotes(name))};
                }
                if (switches_[child->second].parents.insert(parent).second) {
                    ++switches_[parent].unwired_children;
                }
                const std::size_t island = island_of(parent);
                islands_[island_of(child->second)] = island;
            }
        }
    }

    void wire_nodes(Bandwidth link, Wiring& wiring) {
        std::map<std::size_t, std::size_t> sizes;
        for (std::size_t index = 0; index < switches_.size(); ++index) {
            sizes[island_of(index)] += switches_[index].nodes.size();
        }
        largest_ = most_common(sizes);
        std::map<Text, Wiring::End> nodes;
        std::set<Text> repeated;
        NameList left_out;
        for (std::size_t index = 0; index < switches_.size(); ++index) {
            Switch& leaf = switches_[index];
            if (island_of(index) != largest_) {
                left_out.push_back(leaf.name);
                continue;
            }
            leaf.end = wiring.add_switch(leaf.name);
            for (const Text name : leaf.nodes) {
                if (nodes.contains(name)) {
                    repeated.insert(name);
                    continue;
                }
                wiring.add_cable(nodes[name] = wiring.add_node(name), leaf.end, link);
                leaf.downlinks += link.bytes_per_second;
            }
        }
        if (!left_out.empty()) {
            result_.note(fmt::format("Only the largest tree is imported. These switches are not "
                                     "joined to it, and are left out with their nodes: {}.",
                                     some_of(left_out)));
        }
        if (!repeated.empty()) {
            result_.note(fmt::format("A node that is listed twice is linked only to its first "
                                     "switch: {}.",
                                     some_of(repeated)));
        }
    }

    // From the leaves up.
    void wire_switches(Bandwidth link, Wiring& wiring) {
        std::vector<std::size_t> ready;
        for (std::size_t index = 0; index < switches_.size(); ++index) {
            if (switches_[index].children.empty() && island_of(index) == largest_) {
                ready.push_back(index);
            }
        }
        for (std::size_t done = 0; done < ready.size(); ++done) {
            const Switch& child = switches_[ready[done]];
            for (const std::size_t index : child.parents) {
                Switch& parent = switches_[index];
                const double part = child.downlinks / static_cast<double>(child.parents.size());
                wiring.add_cable(child.end, parent.end, {std::max(part, link.bytes_per_second)});
                parent.downlinks += part;
                if (--parent.unwired_children == 0) {
                    ready.push_back(index);
                }
            }
        }
        for (std::size_t index = 0; index < switches_.size(); ++index) {
            if (switches_[index].unwired_children > 0 && island_of(index) == largest_) {
                throw LineError{switches_[index].line,
                                fmt::format("the switches under {} form a loop",
                                            in_quotes(switches_[index].name))};
            }
        }
    }

    std::vector<Switch> switches_;
    std::map<std::string, std::size_t> by_name_;
    std::vector<std::size_t> islands_; // a union-find forest
    std::size_t largest_ = 0;
    std::size_t room_ = most_listed;
    bool has_link_speed_ = false;
    ImportedPlatform result_;
};

} // namespace

ImportedPlatform import_slurm_topology(std::string_view text, const ImportOptions& options) {
    SlurmTree tree;
    tree.read(text);
    return tree.convert(options);
}

} // namespace vtime
