// vtime platform: lists the presets, shows what a platform comes to, and imports other tools'.
#include "analysis/report/network_picture.hpp"
#include "platform_models/config/platform_file.hpp"
#include "platform_models/config/platform_keys.hpp"
#include "platform_models/import/imported_platform.hpp"
#include "platform_models/routing/network_metrics.hpp"
#include "support/input_error.hpp"
#include "support/output_file.hpp"
#include "support/spelling.hpp"
#include "support/text_file.hpp"
#include "tools/commands.hpp"
#include "tools/output_files.hpp"
#include "tools/results.hpp"

#include <CLI/CLI.hpp>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>

namespace vtime {
namespace {

constexpr std::size_t usual_nodes = 64;

// To standard output, if `path` is empty.
void write_text(const std::string& text, const std::string& path = {},
                const std::string& input = {}) {
    if (std::error_code absent; std::filesystem::equivalent(path, input, absent)) {
        throw InputError{fmt::format("the output would overwrite the input {}", in_quotes(input))};
    }
    path.empty() ? print_output(text) : write_file(path, text, "output");
}

void list() {
    constexpr std::string_view row = "{:<22}{:<11}{:<11}{}\n";
    std::string text = fmt::format(row, "NAME", "TOPOLOGY", "LINK", "DESCRIPTION");
    for (const Preset& preset : presets()) {
        const Platform platform = parse_platform(preset.toml_text, std::string{preset.name});
        text += fmt::format(row, preset.name, platform.network.topology,
                            format_bandwidth(platform.network.bandwidth),
                            platform.description.value_or(""));
    }
    write_text(text);
}

struct ShowArguments {
    std::string source;
    std::vector<std::string> overrides;
    std::string nodes;
    std::string ranks;
    std::string picture;
};

template <class Value>
Value option_value(std::string_view option, const std::string& text,
                   Value (*parse)(std::string_view)) {
    try {
        return parse(text);
    } catch (const InputError& error) {
        throw InputError{fmt::format("{} {} {}", option, in_quotes(text), error.what())};
    }
}

std::size_t count_in(std::string_view option, const std::string& text) {
    return option_value(option, text, parse_count);
}

std::size_t ranks_to_show(const ShowArguments& arguments, const Platform& platform) {
    if (!arguments.ranks.empty()) {
        return count_in("--ranks", arguments.ranks);
    }
    if (!arguments.nodes.empty()) {
        return count_in("--nodes", arguments.nodes) * platform.node.ranks;
    }
    return ranks_that_fill(platform).value_or(usual_nodes * platform.node.ranks);
}

std::string figures_of(const Platform& platform, const Fabric& fabric, std::size_t ranks) {
    const Outline& outline = fabric.topology().outline();
    std::string text;
    const auto line = [&text](std::string_view label, const std::string& content) {
        text += fmt::format("# {:<10} {}\n", label, content);
    };
    line("job", fmt::format("ranks: {}, nodes: {}", ranks, fabric.nodes_in_use()));
    line("network", outline.description);
    line("size", outline.has_stated_routes
                     ? fmt::format("nodes: {}", outline.nodes())
                     : fmt::format("nodes: {}, switches: {}, links: {}", outline.nodes(),
                                   outline.switches, outline.cables));
    if (fabric.nodes_in_use() > 1) {
        const Extent extent = extent_of(fabric);
        const Duration longest = extent.longest_latency + 2 * platform.node.nic_latency;
        line("diameter", fmt::format("{}{} hop{}", extent.is_diameter_exact ? "" : "at least ",
                                     extent.diameter, extent.diameter == 1 ? "" : "s"));
        line("latency",
             fmt::format("{} on the longest route{}", format_seconds(to_seconds(longest)),
                         extent.is_latency_exact ? "" : " of a sample"));
    }
    if (fabric.nodes_in_use() > 1 && !outline.has_stated_routes) {
        const Bandwidth bisection = bisection_of(fabric);
        const bool is_regular = platform.link.empty() && !platform.network.links &&
                                (fabric.nodes_in_use() == outline.nodes() || outline.switches == 1);
        line("bisection", fmt::format("{}{} ({}) each way", is_regular ? "" : "at most ",
                                      format_bandwidth(bisection), written(bisection)));
    }
    if (!platform.node.threads.empty()) {
        line("node", fmt::format("hardware threads: {}", platform.node.threads.size()));
    }
    return text;
}

void show(const ShowArguments& arguments) {
    const Platform platform =
        load_platform(arguments.source, fmt::format("{}", fmt::join(arguments.overrides, ",")));
    const std::size_t ranks = ranks_to_show(arguments, platform);
    const Fabric fabric{platform, ranks};
    if (!arguments.picture.empty()) {
        if (fabric.topology().outline().has_stated_routes) {
            throw InputError{"--picture cannot draw network.zones, whose links have no ends"};
        }
        write_text(picture_of(platform, fabric), arguments.picture, arguments.source);
    }
    write_text(figures_of(platform, fabric, ranks) + '\n' + text_of(platform));
}

struct ImportArguments {
    std::string input;
    std::string output;
    std::string bandwidth;
    std::string latency;
    bool keeps_simgrid_routes = false;
};

// Tries the routes from the first two nodes and the last.
void note_missing_route(const Topology& topology, ImportedPlatform& imported) {
    const std::size_t nodes = topology.outline().has_stated_routes ? topology.outline().ports : 0;
    for (const std::size_t from : {std::size_t{0}, std::size_t{1}, nodes - 1}) {
        for (std::size_t to = 0; to < nodes && from < nodes; ++to) {
            if (from != to && topology.paths(id_at<Vertex>(from), id_at<Vertex>(to)) == 0) {
                imported.note(fmt::format("Some hosts have no route, such as node{} to node{}. A "
                                          "job that sends between those is stopped.",
                                          from, to));
                return;
            }
        }
    }
}

void import_file(const ImportArguments& arguments) {
    ImportOptions options;
    options.keeps_simgrid_routes = arguments.keeps_simgrid_routes;
    if (!arguments.bandwidth.empty()) {
        options.bandwidth = option_value("--bandwidth", arguments.bandwidth, parse_bandwidth);
    }
    if (!arguments.latency.empty()) {
        options.latency = option_value("--latency", arguments.latency, positive_time);
    }
    ImportedPlatform imported = import_platform(read_text_file(arguments.input, "file to import"),
                                                arguments.input, options);
    std::string keys = "version = 1\n";
    for (const auto& [key, value] : imported.settings) {
        keys += toml_line(key, value) + '\n';
    }
    const auto whole_text = [&] {
        return fmt::format("# Imported from {}.\n# {}\n\n{}", imported.kind,
                           fmt::join(imported.notes, "\n# "), keys);
    };
    // What could not run is refused now, and not written.
    const std::string origin = arguments.input + ", once imported";
    if (constexpr std::size_t most_mebibytes = 15; keys.size() > most_mebibytes << 20U) {
        throw InputError{fmt::format("{}: larger than {} MiB, the limit", origin, most_mebibytes)};
    }
    const Fabric trial{parse_platform(whole_text(), origin), 1};
    note_missing_route(trial.topology(), imported);
    write_text(whole_text(), arguments.output, arguments.input);
    for (const std::string& note : imported.notes) {
        fmt::print(stderr, "vtime: note: {}\n", note);
    }
}

void add_show(CLI::App& parent) {
    const auto arguments = std::make_shared<ShowArguments>();
    CLI::App* const command = parent.add_subcommand(
        "show", "Print a platform's values, diameter and bisection bandwidth, as a platform file");
    command->add_option("PLATFORM", arguments->source, "A preset's name, or a file")
        ->required()
        ->type_name("");
    command->add_option("--set", arguments->overrides, "Overrides of platform keys")
        ->allow_extra_args(false)
        ->type_name("KEY=VALUE,...");
    CLI::Option* const nodes =
        command
            ->add_option("--nodes", arguments->nodes,
                         "The job's size (default: the whole machine, or 64 if it has no size)")
            ->type_name("N");
    command->add_option("--ranks", arguments->ranks, "The job's size in ranks")
        ->excludes(nodes)
        ->type_name("N");
    command
        ->add_option("--picture", arguments->picture,
                     "Also draw the network, up to 2,048 NICs and switches")
        ->type_name("FILE.svg");
    command->footer("Example:\n  vtime platform show infiniband-hdr --set network.taper=3 "
                    "--nodes 120 --picture tree.svg");
    command->callback([arguments] { show(*arguments); });
}

void add_import(CLI::App& parent) {
    const auto arguments = std::make_shared<ImportArguments>();
    CLI::App* const command =
        parent.add_subcommand("import", "Turn another tool's description into a platform file");
    command
        ->add_option("FILE", arguments->input,
                     "A SimGrid platform, Slurm's topology.conf, or ibnetdiscover's output")
        ->required()
        ->type_name("");
    command->add_option("--output", arguments->output, "Where to write (default: standard output)")
        ->type_name("FILE.toml");
    command
        ->add_option("--bandwidth", arguments->bandwidth, "Of links for which the file gives none")
        ->type_name("RATE");
    command->add_option("--latency", arguments->latency, "Of each link, if the file gives none")
        ->type_name("TIME");
    command->add_flag("--simgrid-routes", arguments->keeps_simgrid_routes,
                      "Keep SimGrid's routes on a single <cluster> too");
    command->footer("Example:\n  vtime platform import cluster.xml --output cluster.toml");
    command->callback([arguments] { import_file(*arguments); });
}

} // namespace

void add_platform_command(CLI::App& app) {
    CLI::App* const command =
        app.add_subcommand("platform", "List, show, check and import platforms");
    command->require_subcommand(1);
    command->add_subcommand("list", "List the built-in platforms")
        ->footer("Example:\n  vtime platform list")
        ->callback(list);
    add_show(*command);
    add_check_command(*command);
    add_import(*command);
    command->footer("Example:\n  vtime platform show slingshot-11 --nodes 1024");
}

} // namespace vtime
