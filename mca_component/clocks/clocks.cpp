#include "mca_component/clocks/clocks.hpp"

#include "mca_component/compat/guarded.hpp"
#include "mca_component/compat/ompi.hpp"

namespace vtime {
namespace {

std::atomic<RankClock*> rank_clock{nullptr};
Instant stopped_at;
HostTime stopped_on_host;

Instant time_after_stop() {
    return stopped_at + (HostClock::now() - stopped_on_host);
}

Instant read_clock(ClockReader reader) {
    RankClock* const clock = rank_clock.load(std::memory_order_acquire);
    return clock != nullptr ? clock->read(reader) : time_after_stop();
}

double wtime() {
    return to_seconds(read_clock(ClockReader::mpi));
}

double wtick() {
    return 1e-9;
}

} // namespace

Instant read_virtual_clock() {
    return read_clock(ClockReader::other);
}

void start_virtual_clocks(RankClock& clock) {
    rank_clock.store(&clock);
    // The MPI_ names are aliases of these, unless a profiling tool has its own.
    replace_function("PMPI_Wtime", guarded<wtime>);
    replace_function("PMPI_Wtick", wtick);
    // A forked child shares the rank's memory with the engine, and must not move its clock.
    pthread_atfork(nullptr, nullptr, stop_virtual_clocks);
}

void stop_virtual_clocks() {
    if (RankClock* const clock = rank_clock.load()) {
        stopped_at = clock->true_burst_start();
        stopped_on_host = HostClock::now();
        rank_clock.store(nullptr);
    }
}

} // namespace vtime
