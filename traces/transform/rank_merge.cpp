#include "traces/transform/rank_merge.hpp"

#include "traces/transform/event_copier.hpp"

namespace vtime::merging {
namespace {

// The estimate is the least of a burst's measurements, and the spread leads to the second least.
// Each sample holds its own two least, so the order of merging does not matter.
void add_measurement(Sample& estimate, Sample sample) {
    if (sample.length() < estimate.length()) {
        std::swap(sample, estimate);
    }
    const Duration gap = std::min(sample.length() - estimate.length(), longest_run);
    estimate.spread = std::min(estimate.spread.value_or(gap), gap);
}

void write_segment(EventCopier& copier, std::uint64_t events, std::span<Sample> estimates) {
    for (; events > 0; --events) {
        const Event& event = copier.read();
        const auto* const recorded = std::get_if<event::Burst>(&event);
        if (recorded == nullptr || estimates.empty()) {
            copier.write(event);
            continue;
        }
        Sample& estimate = estimates.front();
        estimates = estimates.subspan(1);
        event::Burst burst = *recorded;
        burst.cpu = estimate.cpu;
        burst.sleep = estimate.sleep;
        burst.counts = estimate.counts;
        burst.beyond_counts = estimate.beyond_counts;
        burst.spread = estimate.spread;
        // A spin's length is set by its clock readings, which are the first run's.
        if (spins_on_clock(burst) || spins_on_clock(*recorded)) {
            burst = *recorded;
            estimate = {burst.cpu, burst.sleep, burst.spread};
        }
        copier.write(burst);
    }
}

} // namespace

void merge_rank(std::span<const std::unique_ptr<Trace>> traces, const std::filesystem::path& file,
                format::RankHeader header, Findings& findings) {
    Segments first{*traces.front(), header.rank};
    header.cpu_speedup = first.cpu_speedup();
    EventCopier copier{traces.front()->read(header.rank), file, header};
    std::deque<OtherRun> others;
    for (std::size_t run = 1; run < traces.size(); ++run) {
        others.emplace_back(*traces[run], header.rank, first, findings.others[run - 1]);
    }
    for (std::vector<Sample> estimates; first.at(0) != nullptr; first.pop()) {
        const Segment& segment = *first.at(0);
        estimates = segment.bursts;
        for (OtherRun& other : others) {
            std::vector<std::optional<Sample>> samples = other.measure_next();
            for (std::size_t burst = 0; burst < samples.size(); ++burst) {
                if (samples[burst]) {
                    add_measurement(estimates[burst], std::move(*samples[burst]));
                }
            }
        }
        write_segment(copier, segment.events, estimates);
        for (const Sample& estimate : estimates) {
            findings.compute_seconds += to_seconds(estimate.length());
            findings.once_seconds += estimate.spread ? 0 : to_seconds(estimate.length());
            findings.jitter_seconds += to_seconds(
                event::jitter_of(estimate.spread.value_or(Duration{}), estimate.length()));
        }
        findings.between_polls_seconds += to_seconds(segment.work_between_polls);
    }
    copier.flush();
    for (OtherRun& other : others) {
        other.finish();
    }
    findings.calls += first.calls();
    findings.first_compute_seconds += first.compute_seconds();
}

} // namespace vtime::merging
