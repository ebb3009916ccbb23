// vtime doctor: can this host run vtime, and how well?
#include "hwcounters/burst_meter.hpp"
#include "hwcounters/host_cores.hpp"
#include "hwcounters/papi_counters.hpp"
#include "platform_models/config/platform_file.hpp"
#include "platform_models/counter_model.hpp"
#include "support/text_file.hpp"
#include "tools/commands.hpp"
#include "tools/installation.hpp"
#include "tools/missing_plugin.hpp"
#include "tools/mpirun.hpp"
#include "vtime_config.h"

#include <CLI/CLI.hpp>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

namespace vtime {
namespace {

enum class Verdict { ok, note, failed };

class Findings {
public:
    void add(Verdict verdict, std::string_view subject, std::string_view text) {
        constexpr std::array labels{"ok", "note", "FAILED"};
        fmt::print("{:<7} {:<9} {}\n", labels.at(static_cast<std::size_t>(verdict)), subject, text);
        failed_ |= verdict == Verdict::failed;
    }
    [[nodiscard]] int exit_status() const { return failed_ ? EXIT_FAILURE : EXIT_SUCCESS; }

private:
    bool failed_ = false;
};

bool open_mpi_loads_plugin() {
    return output_of({VTIME_OMPI_INFO, "--parsable", "--param", "pml", "vtime"})
               .find("mca:pml:vtime:version") != std::string::npos;
}

void check_mpirun(Findings& findings) {
    const std::optional<std::string> fault = fault_of_mpirun();
    findings.add(fault ? Verdict::failed : Verdict::ok, "mpirun",
                 fault.value_or("that of Open MPI " VTIME_OMPI_VERSION));
    if (const std::optional<std::string> pinned = describe_pinned_pml()) {
        findings.add(Verdict::failed, "pml", *pinned);
    }
}

void check_plugin(Findings& findings) {
    std::filesystem::path plugin;
    try {
        plugin = find_plugin();
    } catch (const std::runtime_error& error) {
        findings.add(Verdict::failed, "plugin", error.what());
        return;
    }
    const bool found_unaided = open_mpi_loads_plugin();
    expose_plugin(plugin);
    if (!open_mpi_loads_plugin()) {
        findings.add(Verdict::failed, "plugin",
                     fmt::format("ompi_info cannot load {}", plugin.string()));
        return;
    }
    findings.add(Verdict::ok, "plugin", fmt::format("Open MPI loads {}", plugin.string()));
    if (found_unaided) {
        findings.add(Verdict::ok, "search", "plain \"mpirun --mca pml vtime\" finds a plugin");
    } else {
        findings.add(
            Verdict::note, "search",
            "only \"vtime run\" finds the plugin. For plain mpirun, run \"make "
            "install-link\" as root, or link it and mca_hook_vtime.so into ~/.openmpi/components.");
    }
}

void check_meters(Findings& findings) {
    try {
        const SchedulerTracer tracer{1};
        findings.add(Verdict::ok, "meter", "ebpf");
        return;
    } catch (const std::runtime_error& error) {
        findings.add(Verdict::note, "ebpf",
                     fmt::format("not used, which is usual without root: {}", error.what()));
    }
    const BurstMeter meter{true};
    if (meter.perf_errno() == 0) {
        findings.add(Verdict::ok, "meter", "perf");
    } else {
        findings.add(Verdict::note, "meter",
                     "the slower proc meter: " + describe_missing_perf(meter.perf_errno()));
    }
    if (!meter.sees_run_queue()) {
        findings.add(Verdict::note, "meter", missing_schedstat);
    }
}

bool is_built(std::string_view part) {
    return std::ranges::count(pieces_of(VTIME_OPTIONAL_PARTS, " "), part) > 0;
}

// Each alone, and then together as in a run. It is a failure only if the platform asks for them.
void check_counters(Findings& findings, CounterSpec spec) {
    const bool is_asked = spec.frequency || spec.memory_bandwidth || !spec.costs.empty();
    if (!is_asked) {
        if (!is_built("papi")) {
            return;
        }
        spec.frequency = Frequency{1};
        spec.memory_bandwidth = Bandwidth{1};
    }
    const Verdict if_missing = is_asked ? Verdict::failed : Verdict::note;
    const CounterModel model{spec, PapiCounters::can_count};
    const std::vector<std::string> events = model.events();
    for (const std::string& event : events) {
        const bool is_instruction = spec.frequency && event == spec.instruction_event;
        const bool is_chosen = !is_instruction && !spec.memory_event && !spec.costs.contains(event);
        if (PapiCounters::can_count(event)) {
            findings.add(Verdict::ok, "counters",
                         fmt::format("PAPI counts {}{}",
                                     is_instruction ? "instructions with "
                                     : is_chosen    ? "memory traffic with "
                                                    : "",
                                     event));
        } else if (is_chosen) {
            findings.add(if_missing, "counters",
                         "PAPI counts none of the memory events that vtime knows; "
                         "counters.memory_event names another");
        } else {
            findings.add(if_missing, "counters", fmt::format("PAPI cannot count {}", event));
        }
    }
    try {
        const PapiCounters together{events};
    } catch (const std::runtime_error& error) {
        findings.add(if_missing, "counters", error.what());
    }
    if (const std::optional<std::string> flaw = model.caveat()) {
        findings.add(Verdict::note, "counters", *flaw);
    }
}

void list_optional_parts(Findings& findings) {
    constexpr auto parts = std::to_array<std::pair<std::string_view, std::string_view>>(
        {{"chartjs", "vtime report"},
         {"otf2", "traces in OTF2"},
         {"libdw", "the lines of call sites"},
         {"ucx", "jobs on several hosts"},
         {"papi", "compute=counters"},
         {"ebpf", "the eBPF meter"},
         {"fortran", "the Fortran module"}});
    for (const auto& [name, use] : parts) {
        findings.add(is_built(name) ? Verdict::ok : Verdict::note, "built",
                     fmt::format("{} {}, for {}", is_built(name) ? "with" : "without", name, use));
    }
}

struct DoctorArguments {
    std::string platform{default_platform};
    std::vector<std::string> overrides;
};

int examine(const DoctorArguments& arguments) {
    const Platform platform =
        load_platform(arguments.platform, fmt::format("{}", fmt::join(arguments.overrides, ",")));
    Findings findings;
    if (std::string_view{VTIME_OMPI_VERSION}.empty()) {
        findings.add(Verdict::note, "built", "without ompi, so vtime can only work on traces");
    } else {
        check_mpirun(findings);
        check_plugin(findings);
        check_meters(findings);
        check_counters(findings, platform.counters);
    }
    list_optional_parts(findings);
    findings.add(Verdict::ok, "cores",
                 fmt::format("{}; more ranks than that need mpirun's --oversubscribe",
                             CpuSet::allowed().cores()));
    return findings.exit_status();
}

} // namespace

void add_doctor_command(CLI::App& app, int& status) {
    const auto arguments = std::make_shared<DoctorArguments>();
    CLI::App* const command = app.add_subcommand("doctor", "Check that this host can run vtime");
    command
        ->add_option("--platform", arguments->platform,
                     "Try the events that this platform counts with --compute counters")
        ->type_name("NAME|FILE");
    command->add_option("--set", arguments->overrides, "Overrides of its counters.* keys")
        ->allow_extra_args(false)
        ->type_name("KEY=VALUE,...");
    command->footer("Example:\n  vtime doctor --platform cluster.toml");
    command->callback([arguments, &status] { status = examine(*arguments); });
}

} // namespace vtime
