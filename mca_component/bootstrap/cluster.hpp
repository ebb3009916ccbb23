// Sets up the job's hosts: shared memory and a progress engine on each, the engine on the first.
#pragma once

#include "coordination/progress/progress_thread.hpp"
#include "launch/options.hpp"
#include "mca_component/compat/ompi.hpp"

namespace vtime {

class Driver;

// Before MPI_Init's exchange. In a job on several hosts, rank 0 starts to listen, and publishes its
// address and the job's secret.
void prepare_cluster();

class Cluster {
public:
    // `plan` is null except on rank 0, and must outlive this.
    Cluster(MPI_Comm world, const RunPlan* plan) : world_{world}, plan_{plan} {}
    Cluster(const Cluster&) = delete;
    Cluster& operator=(const Cluster&) = delete;

    // Collective over the world. If it throws, the segment stays, for the flag that end_job() uses.
    void assemble();

    [[nodiscard]] const Segment& segment() const { return *segment_; }
    // Null except on each host's lowest rank.
    ProgressThread* progress_thread() { return progress_thread_ ? &*progress_thread_ : nullptr; }

    // Once this rank has been released from Finish, and MPI is the real one again. Rank 0 gets the
    // caveats that hold for a replay too.
    std::vector<std::string> report(HostDuration host_time);
    void stop();

private:
    [[nodiscard]] bool is_owner() const {
        return owners_[index_of(own_host_)] == static_cast<int>(own_rank());
    }
    std::vector<RankEntry> find_hosts();
    void share_segment(const std::vector<RankEntry>& ranks);
    void hand_out_segment(const std::vector<RankEntry>& ranks);
    void meet_other_hosts();
    void start_engine();
    void share_locations();

    MPI_Comm world_;
    const RunPlan* plan_;
    std::vector<int> owners_; // by HostId: its lowest rank
    HostId own_host_{};
    std::vector<HostFacts> hosts_; // on rank 0
    std::optional<std::string> uneven_hosts_;
    std::optional<SchedulerTracer> tracer_; // on an owner, with the eBPF meter
    std::optional<Segment> segment_;
    std::unique_ptr<ProgressEngine> progress_engine_;
    const Driver* driver_ = nullptr; // the progress engine, on rank 0
    std::optional<ProgressThread> progress_thread_;
};

} // namespace vtime
