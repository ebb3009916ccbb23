#include "coordination/clock/threads/thread_report.hpp"

#include <fmt/format.h>

namespace vtime {
namespace {

bool matters(Duration part, const ThreadReport& report) {
    return part > report.compute / 20;
}

} // namespace

void ThreadReport::add(const ThreadReport& other) {
    on_cpu += other.on_cpu;
    queued += other.queued;
    claimed += other.claimed;
    stops += other.stops;
    // Only their ratios are used, and a sum over many ranks could overflow.
    compute = std::max(compute, other.compute);
    asleep = std::max(asleep, other.asleep);
    guessed = std::max(guessed, other.guessed);
    overlapped = std::max(overlapped, other.overlapped);
    late = std::max(late, other.late);
    has_several_callers |= other.has_several_callers;
    has_dependent_tasks |= other.has_dependent_tasks;
    has_unmeasured_tasks |= other.has_unmeasured_tasks;
}

std::vector<std::string> thread_caveats(const ThreadReport& report, const BurstUsage& own,
                                        HostDuration others) {
    constexpr HostDuration noticeable = std::chrono::milliseconds{20};
    // About what a barrier costs on real cores.
    constexpr std::chrono::microseconds fine_grain{5};
    const HostDuration work = own.on_cpu + report.on_cpu;
    std::vector<std::string> caveats;
    if (const HostDuration unseen = others - report.claimed;
        unseen > std::max(work / 10, noticeable)) {
        caveats.push_back(fmt::format(
            "Ranks ran further threads that they were not seen to wait for. Their {} of CPU time "
            "counts only as far as a rank spun or slept meanwhile, which is right only on "
            "dedicated cores.",
            format_seconds(std::chrono::duration<double>{unseen}.count())));
    }
    if (report.has_unmeasured_tasks) {
        caveats.emplace_back("The program has more kinds of OpenMP task than vtime can tell apart. "
                             "Some took no time.");
    }
    if (report.on_cpu <= own.on_cpu / 20) {
        return caveats;
    }
    if (own.queued + report.queued > work / 10) {
        caveats.emplace_back(
            "Threads shared cores, and each was priced from its own CPU time. That is wrong if "
            "they wait or share out work by their own means, such as spin loops, atomics or a "
            "queue, or if they would be short of memory bandwidth.");
    }
    if (matters(report.asleep, report)) {
        caveats.emplace_back(
            "Ranks with threads slept. If that was to wait for each other, as in std::future or a "
            "wait that timed out, it took the host's time, and is not scaled by node.cpu_speedup.");
    }
    if (matters(report.guessed, report)) {
        caveats.push_back(fmt::format(
            "Some waits for threads depend on how this host ran them. That is up to {} of a rank's "
            "time, which is too long if a thread was polling, or was not needed then.",
            format_seconds(to_seconds(report.guessed))));
    }
    if (report.has_dependent_tasks) {
        caveats.emplace_back("OpenMP tasks or iterations that depend on each other were priced as "
                             "if they did not, so compute time may be too short.");
    }
    if (work > noticeable && work < fine_grain * static_cast<std::int64_t>(report.stops)) {
        caveats.push_back(fmt::format(
            "Threads synchronised more often than every {} us. What that costs on real cores is "
            "not modelled.",
            fine_grain.count()));
    }
    return caveats;
}

std::vector<std::string> caveats_of_callers(const ThreadReport& report) {
    std::vector<std::string> caveats;
    if (report.has_several_callers) {
        caveats.emplace_back(
            "Several threads of a rank called MPI. Where one computed while another waited, the "
            "rank's time counts for whichever went on first. So its division into compute and MPI, "
            "and its critical path, are rough.");
    }
    if (report.late > Duration{}) {
        caveats.push_back(fmt::format(
            "A rank went on without a thread whose time it could not follow, as when one spins "
            "with compute=off. That thread was put off by up to {}, which depends on this host.",
            format_seconds(to_seconds(report.late))));
    }
    return caveats;
}

std::vector<std::string> replayed_thread_caveats(const ThreadReport& report) {
    if (!matters(report.overlapped, report)) {
        return {};
    }
    return {"Threads computed while their rank was in MPI. A replay does not overlap the two anew: "
            "the wait for those threads keeps the length that it was recorded with."};
}

} // namespace vtime
