#include "mca_component/bootstrap/real_run.hpp"

#include "coordination/run_report.hpp"
#include "mca_component/compat/guarded.hpp"
#include "mca_component/mpi_call.hpp"
#include "mca_component/solo/solo_job.hpp"

namespace vtime {
namespace {

RankClock* counting_clock = nullptr;
HostTime run_start;
double wtime_at_start = 0;

HostDuration real_time_since_start() {
    return HostClock::now() - run_start;
}

// A replay needs to know when it was read.
template <auto time_since_start> double counted_wtime() {
    const HostDuration since_start = time_since_start();
    counting_clock->note_real_read(since_start);
    return wtime_at_start + std::chrono::duration<double>{since_start}.count();
}

RankSlot& for_this_thread(RankSlot& slot) {
    slot.thread = ThreadId::current();
    slot.rank = own_rank();
    return slot;
}

} // namespace

RealRun::RealRun(const RankSettings& settings)
    : settings_{settings}, clock_{settings, for_this_thread(slot_), 0, 1} {}

void RealRun::begin() {
    counting_clock = &clock_;
    if (settings_.log == LogUse::none) {
        wtime_at_start = PMPI_Wtime();
        run_start = HostClock::now();
        replace_function("PMPI_Wtime", counted_wtime<real_time_since_start>);
    } else {
        replace_function("PMPI_Wtime", guarded<counted_wtime<solo::SoloJob::time_since_begin>>);
    }
    clock_.begin_burst();
}

std::vector<std::string> RealRun::finish() {
    const MpiCall call;
    Recording::active()->finish();
    clock_.finish();
    std::vector<std::string> caveats = caveats_of_callers(slot_.meter.threads);
    if (settings_.compute == ComputeModel::off) {
        return caveats;
    }
    const HostReport host{.ranks = settings_.log == LogUse::read ? 1 : ranks_on_this_host(),
                          .cores = std::max(std::thread::hardware_concurrency(), 1U),
                          .meter = slot_.meter};
    std::ranges::copy(measurement_caveats(settings_, {&host, 1}, slot_.meter),
                      std::back_inserter(caveats));
    std::ranges::copy(replayed_thread_caveats(slot_.meter.threads), std::back_inserter(caveats));
    return caveats;
}

} // namespace vtime
