// vtime doctor: can this host run vtime, and how well?
#include "coordination/run_report.hpp"
#include "hwcounters/burst_meter.hpp"
#include "hwcounters/papi_counters.hpp"
#include "tools/commands.hpp"
#include "tools/installation.hpp"
#include "vtime_config.h"

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include <array>
#include <cstdio>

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

std::string output_of(const char* fixed_command) {
    std::string output;
    // NOLINTNEXTLINE(cert-env33-c): nothing from the user is in the command
    if (FILE* const pipe = popen(fixed_command, "r")) {
        for (std::array<char, 256> line{}; std::fgets(line.data(), line.size(), pipe) != nullptr;) {
            output += line.data();
        }
        pclose(pipe);
    }
    return output;
}

bool open_mpi_loads_plugin() {
    return output_of("ompi_info --parsable --param pml vtime 2>&1").find("mca:pml:vtime:") !=
           std::string::npos;
}

void check_mpirun(Findings& findings) {
    const std::string output = output_of("mpirun --version 2>&1");
    const std::string first_line = output.substr(0, output.find('\n'));
    if (first_line.ends_with(") " VTIME_OMPI_VERSION)) {
        findings.add(Verdict::ok, "mpirun", first_line);
    } else {
        findings.add(Verdict::failed, "mpirun",
                     fmt::format("vtime was built for Open MPI {}, but \"mpirun --version\" says "
                                 "\"{}\". Put that Open MPI first in PATH, or build vtime again.",
                                 VTIME_OMPI_VERSION, first_line));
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
        findings.add(Verdict::note, "search",
                     "only \"vtime run\" finds the plugin. For plain mpirun, run \"make "
                     "install-link\" as root, or link it into ~/.openmpi/components.");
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
