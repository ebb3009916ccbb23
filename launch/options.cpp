#include "launch/options.hpp"

#include "hwcounters/papi_counters.hpp"
#include "platform_models/config/platform_file.hpp"
#include "support/input_error.hpp"
#include "support/output_file.hpp"
#include "support/spelling.hpp"
#include "support/text_file.hpp"
#include "traces/format/folder.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <system_error>

namespace vtime {
namespace {

// In the order of each enumeration, whose first is the default.
constexpr std::array meters{"best", "ebpf", "perf", "proc"};
constexpr std::array clock_sets{"all", "mpi"};

template <class Choice>
Choice choose(std::string_view option, const std::string& text,
              std::span<const char* const> names) {
    const auto name = text.empty() ? names.begin() : std::find(names.begin(), names.end(), text);
    if (name == names.end()) {
        throw InputError{fmt::format("{} = {} is not one of: {}", option, in_quotes(text),
                                     fmt::join(names, ", "))};
    }
    return static_cast<Choice>(name - names.begin());
}

// A whole number, with or without "s".
int seconds_in(std::string_view option, std::string_view text, int least) {
    try {
        const auto seconds = static_cast<int>(
            parse_index(text.substr(0, text.size() - (text.ends_with('s') ? 1 : 0))));
        if (seconds < least) {
            throw InputError{fmt::format("must be {} or more", least)};
        }
        return seconds;
    } catch (const InputError& error) {
        throw InputError{
            fmt::format("{} = {}, in seconds, {}", option, in_quotes(text), error.what())};
    }
}

bool is_on(std::string_view option, const std::string& text, bool by_default) {
    try {
        return text.empty() ? by_default : text != "0" && (text == "1" || parse_switch(text));
    } catch (const InputError& error) {
        throw InputError{fmt::format("{} = {} {}", option, in_quotes(text), error.what())};
    }
}

RankSettings settings_for(const Platform& platform, const Options& options) {
    RankSettings settings{.mpi = platform.mpi,
                          .noise = platform.noise,
                          .compute = parse_compute_model(options.compute),
                          .meter = choose<Meter>("meter", options.meter, meters),
                          .clocks = choose<Clocks>("clocks", options.clocks, clock_sets)};
    if (const int interval =
            options.progress.empty() ? 0 : seconds_in("progress", options.progress, 0);
        interval > 0) {
        settings.progress_interval = std::chrono::seconds{interval};
    }
    if (!options.host_timeout.empty()) {
        settings.host_timeout_ticks = seconds_in("host_timeout", options.host_timeout, 2);
    }
    if (!options.frames.empty()) {
        constexpr std::uint32_t most_frames = 8;
        settings.frames = plain_number(options.frames).value_or(0);
        if (settings.frames < 1 || settings.frames > most_frames) {
            throw InputError{fmt::format("frames = {} is not from 1 to {}",
                                         in_quotes(options.frames), most_frames)};
        }
    }
    // Interruptions and the recorder need the true time at every call.
    settings.runs_ahead = is_on("run_ahead", options.run_ahead, true) && options.record.empty() &&
                          !platform.noise.length;
    settings.names_nodes = is_on("node_names", options.node_names, false);
    settings.cores_per_rank = platform.node.cores_per_rank;
    if (settings.compute == ComputeModel::counters) {
        if (!options.host_speed.empty()) {
            throw InputError{"host_speed would have no effect with compute=counters"};
        }
        if (!platform.node.slowdowns.empty()) {
            throw InputError{"node.slowdown would have no effect: compute=counters prices the "
                             "events of all nodes alike"};
        }
        if (platform.node.cores_per_rank) {
            throw InputError{"node.cores_per_rank would have no effect: compute=counters counts "
                             "one thread of each rank"};
        }
        settings.counters = CounterModel{platform.counters, PapiCounters::can_count};
    }
    return settings;
}

void refuse_what_needs_model(const Options& options) {
    if (options.record.empty()) {
        throw InputError{"platform = none only records, and needs a folder to record into: "
                         "--record (pml_vtime_record)"};
    }
    const auto refuse_if = [](bool is_set, std::string_view what) {
        if (is_set) {
            throw InputError{
                fmt::format("{} needs a modelled machine, and platform = none only records", what)};
        }
    };
    refuse_if(!options.summary.empty(), "summary");
    refuse_if(!options.run_ahead.empty(), "run_ahead");
    refuse_if(is_on("node_names", options.node_names, false), "node_names");
    refuse_if(!options.progress.empty(), "progress");
    refuse_if(!options.host_speed.empty(), "host_speed");
    refuse_if(options.meter == "ebpf", "meter = ebpf");
    for (const std::string_view setting : pieces_of(options.set, ",")) {
        refuse_if(!setting.starts_with("counters."), in_quotes(setting));
    }
}

void plan_trace(const Options& options, RunPlan& plan) {
    plan.overwrites = is_on("overwrite", options.overwrite, false);
    if (options.record.empty()) {
        return;
    }
    format::check_new_trace(options.record, plan.overwrites);
    plan.trace_folder = std::filesystem::absolute(options.record);
    if (std::error_code absent;
        format::belongs_to_trace(plan.summary_file.filename()) &&
        std::filesystem::equivalent(plan.summary_file.parent_path(), plan.trace_folder, absent)) {
        throw InputError{"the summary would overwrite a file of the trace"};
    }
}

void plan_log(const Options& options, RunPlan& plan) {
    const bool writes = !options.write_log.empty();
    if (!writes && options.read_log.empty()) {
        return;
    }
    if (!plan.only_records || plan.settings.compute == ComputeModel::off ||
        (writes && !options.read_log.empty())) {
        throw InputError{"write_log and read_log are for \"vtime record --solo\" to set"};
    }
    plan.settings.log = writes ? LogUse::write : LogUse::read;
    plan.log_folder = std::filesystem::absolute(writes ? options.write_log : options.read_log);
}

} // namespace

ComputeModel parse_compute_model(const std::string& text) {
    return choose<ComputeModel>("compute", text, compute_model_names);
}

RunPlan plan_run(const Options& options) {
    const bool only_records = options.platform == no_platform;
    if (only_records) {
        refuse_what_needs_model(options);
    }
    const std::string source =
        options.platform.empty() || only_records ? std::string{default_platform} : options.platform;
    const Platform platform = load_platform(source, options.set);
    RunPlan plan{.platform = platform,
                 .overrides = options.set,
                 .host_speed = options.host_speed,
                 .settings = settings_for(platform, options),
                 .platform_file = names_preset(source) ? "" : std::filesystem::absolute(source),
                 .summary_file =
                     options.summary.empty() ? "" : writable_file(options.summary, "summary"),
                 .only_records = only_records};
    plan_trace(options, plan);
    plan_log(options, plan);
    for (const std::string& input :
         {plan.platform_file.string(), platform.node.hwloc_file.value_or(""),
          platform.placement.map_file.value_or("")}) {
        if (std::error_code absent; std::filesystem::equivalent(plan.summary_file, input, absent)) {
            throw InputError{fmt::format("the summary would overwrite the platform's file {}",
                                         in_quotes(input))};
        }
    }
    return plan;
}

} // namespace vtime
