// vtime doctor: can this host run vtime, and how well?
#include "hwcounters/burst_meter.hpp"
#include "hwcounters/host_cores.hpp"
#include "hwcounters/papi_counters.hpp"
#include "platform_models/platform.hpp"
#include "tools/commands.hpp"
#include "tools/installation.hpp"
#include "tools/missing_plugin.hpp"
#include "tools/mpirun.hpp"
#include "vtime_config.h"

#include <CLI/CLI.hpp>
#include <fmt/core.h>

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

void check_host(Findings& findings) {
    try {
        const PapiCounters counters{std::array{CounterSpec{}.instruction_event}};
        findings.add(Verdict::ok, "counters", "PAPI counts instructions");
    } catch (const std::runtime_error& error) {
        findings.add(Verdict::note, "counters", error.what());
    }
    findings.add(Verdict::ok, "cores",
                 fmt::format("{}; more ranks than that need mpirun's --oversubscribe",
                             CpuSet::allowed().cores()));
}

} // namespace

void add_doctor_command(CLI::App& app, int& status) {
    app.add_subcommand("doctor", "Check that this host can run vtime")
        ->footer("Example:\n  vtime doctor")
        ->callback([&status] {
            Findings findings;
            check_mpirun(findings);
            check_plugin(findings);
            check_meters(findings);
            check_host(findings);
            status = findings.exit_status();
        });
}

} // namespace vtime
