#include "coordination/run_report.hpp"

#include "coordination/progress/driver.hpp"
#include "hwcounters/burst_meter.hpp"
#include "launch/diagnostics.hpp"
#include "rank_model/accounts/summary.hpp"
#include "support/output_file.hpp"

#include <fmt/format.h>

namespace vtime {
namespace {

void add_to(MeterReport& all, const MeterReport& part) {
    all.perf_errno = std::max(all.perf_errno, part.perf_errno);
    all.sees_run_queue &= part.sees_run_queue;
    all.changed_thread |= part.changed_thread;
    all.on_cpu += part.on_cpu;
    all.queued += part.queued;
    all.asleep += part.asleep;
    all.others_on_cpu += part.others_on_cpu;
    all.threads.add(part.threads);
    for (std::size_t event = 0; event < all.event_counted.size(); ++event) {
        all.event_counted.at(event) |= part.event_counted.at(event);
    }
}

} // namespace

std::vector<std::string> measurement_caveats(const RankSettings& settings,
                                             std::span<const HostReport> hosts,
                                             const MeterReport& report) {
    constexpr std::string_view inflation =
        "Waiting for a core is not counted, but shared caches inflate compute time, most of all "
        "for short bursts.";
    constexpr HostDuration noticeable = std::chrono::milliseconds{20};
    const HostReport& fullest =
        *std::max_element(hosts.begin(), hosts.end(), [](const auto& left, const auto& right) {
            return left.ranks * right.cores < right.ranks * left.cores;
        });
    const std::size_t ranks = fullest.ranks;
    const std::size_t cores = fullest.cores;
    std::vector<std::string> caveats;
    if (ranks > cores) {
        caveats.push_back(fmt::format("{} ranks shared {} core{}. {}", ranks, cores,
                                      cores == 1 ? "" : "s", inflation));
    } else if (report.queued > std::max(report.on_cpu / 10, noticeable) + report.others_on_cpu) {
        caveats.push_back(fmt::format("Ranks shared their cores with other work. {}", inflation));
    }
    if (settings.compute == ComputeModel::time) {
        std::ranges::copy(thread_caveats(report.threads,
                                         {.on_cpu = report.on_cpu, .queued = report.queued},
                                         report.others_on_cpu),
                          std::back_inserter(caveats));
    } else if (report.others_on_cpu > std::max(report.on_cpu / 10, noticeable)) {
        caveats.emplace_back(
            "Ranks ran further threads, such as OpenMP's, whose events are not counted.");
    }
    const std::vector<std::string> events = settings.counters.events();
    for (std::size_t event = 0; event < events.size(); ++event) {
        if (!report.event_counted.at(event)) {
            caveats.push_back(fmt::format("{} counted nothing in any rank.", events[event]));
        }
    }
    if (const std::optional<std::string> flaw = settings.counters.caveat()) {
        caveats.push_back(*flaw);
    }
    if (report.perf_errno != 0) {
        caveats.push_back("The slower proc meter was used: " +
                          describe_missing_perf(report.perf_errno));
    }
    if (!report.sees_run_queue) {
        caveats.emplace_back(missing_schedstat);
    }
    if (report.changed_thread) {
        caveats.emplace_back("Several threads of a rank called MPI. From one thread's call to "
                             "another's, elapsed host time counts as compute.");
    }
    return caveats;
}

HostReport HostReport::of(const Segment& segment) {
    HostReport host{.ranks = segment.slots().size(),
                    .cores = segment.cpus().cores(),
                    .used_ebpf = segment.job().settings.accounts != AccountsId::none,
                    .shares_memory_across_nodes = segment.job().shares_memory_across_nodes.load(),
                    .meter = {}};
    for (const RankSlot& slot : segment.slots()) {
        add_to(host.meter, slot.meter);
    }
    return host;
}

std::vector<std::string> report_run(const RunPlan& plan, const Driver& driver,
                                    const RunOutcome& outcome) {
    const Hub::Traffic traffic = driver.hub() != nullptr ? driver.hub()->traffic() : Hub::Traffic{};
    Summary summary{.platform = plan.platform,
                    .nodes = driver.engine().fabric().nodes_in_use(),
                    .overrides = plan.overrides,
                    .compute = std::string{name_of(plan.settings.compute)},
                    .meter = "none",
                    .real_pml = plan.real_pml,
                    .host_seconds = std::chrono::duration<double>{outcome.host_time}.count(),
                    .hosts = outcome.hosts.size(),
                    .batches_to_engine = traffic.batches_in,
                    .batches_from_engine = traffic.batches_out,
                    .ranks = outcome.ranks,
                    .caveats = {}};
    MeterReport report;
    bool all_used_ebpf = true;
    bool shares_memory_across_nodes = false;
    for (const HostReport& host : outcome.hosts) {
        add_to(report, host.meter);
        all_used_ebpf &= host.used_ebpf;
        shares_memory_across_nodes |= host.shares_memory_across_nodes;
    }
    if (const RankSettings& settings = plan.settings; settings.compute != ComputeModel::off) {
        summary.meter = settings.uses_perf() && report.perf_errno == 0 ? "perf" : "proc";
        summary.meter = all_used_ebpf ? "ebpf" : summary.meter;
        summary.caveats = measurement_caveats(settings, outcome.hosts, report);
    }
    std::ranges::copy(caveats_of_callers(report.threads), std::back_inserter(summary.caveats));
    if (outcome.uneven_hosts) {
        summary.caveats.push_back(*outcome.uneven_hosts);
    }
    if (shares_memory_across_nodes) {
        summary.caveats.emplace_back("A shared window joins ranks of different modelled nodes. "
                                     "Their loads and stores there cost no network time.");
    }
    std::vector<std::string> of_measuring = summary.caveats;
    std::ranges::copy(replayed_thread_caveats(report.threads), std::back_inserter(of_measuring));
    if (const std::size_t undelivered = driver.engine().undelivered_messages(); undelivered > 0) {
        summary.caveats.push_back(
            fmt::format("Messages that were sent and never received: {}.", undelivered));
    }
    add_live_stalls(summary);
    print_diagnostic(summary_text(summary));
    if (!plan.summary_file.empty()) {
        write_file(plan.summary_file, summary_json(summary), "summary");
    }
    return of_measuring;
}

} // namespace vtime
