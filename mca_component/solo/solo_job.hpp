// A rank's part in one of the runs of "vtime record --solo". docs/solo.md has the method.
#pragma once

#include "launch/options.hpp"
#include "mca_component/solo/core_queue.hpp"
#include "mca_component/solo/logged_rank.hpp"
#include "mca_component/solo/logging_transport.hpp"
#include "mca_component/solo/serving_transport.hpp"
#include "mca_component/solo/unservable.hpp"

namespace vtime::solo {

// There is one in a process, and it must never be destroyed.
class SoloJob {
public:
    // Collective over `world`. `plan` is null except on rank 0. In a solo run, this returns when it
    // is the rank's turn.
    SoloJob(MPI_Comm world, LogUse use, const RunPlan* plan);
    SoloJob(const SoloJob&) = delete;
    SoloJob& operator=(const SoloJob&) = delete;

    // Replaces MPI's functions and the wall clocks. `clock` must never be destroyed.
    void begin(RankClock& clock);
    // For MPI_Wtime.
    static HostDuration time_since_begin();
    // Once the recording has finished. In a solo run, this returns after the host's last turn.
    void finish(const MeterReport& meter);
    // Collective, once MPI is the real one again. Rank 0 gets what the user must know.
    void report(std::vector<std::string>& caveats);

    void note_unservable(Unservable what);

private:
    void watch_for_standstill();
    void report_log();

    MPI_Comm world_;
    std::filesystem::path folder_;
    LogHeader header_;
    std::optional<LoggingTransport> logging_;
    std::optional<ServingTransport> serving_;
    std::optional<CoreQueue> queue_;
    std::optional<LoggedRank> rank_;
    std::atomic<bool> has_turn_{false};
    Unservable unservable_{};
};

} // namespace vtime::solo
