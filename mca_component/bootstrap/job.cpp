#include "mca_component/bootstrap/job.hpp"

#include "launch/receipt.hpp"
#include "mca_component/bootstrap/cluster.hpp"
#include "mca_component/bootstrap/real_run.hpp"
#include "mca_component/bootstrap/refusals.hpp"
#include "mca_component/clocks/annotations.hpp"
#include "mca_component/clocks/clocks.hpp"
#include "mca_component/coll/hierarchical.hpp"
#include "mca_component/coll/node_name.hpp"
#include "mca_component/coll/split_type.hpp"
#include "mca_component/compat/guarded.hpp"
#include "mca_component/io/files.hpp"
#include "mca_component/mpi_call.hpp"
#include "mca_component/pml/inner_waits.hpp"
#include "mca_component/pml/point_to_point.hpp"
#include "mca_component/pml/waiting.hpp"
#include "mca_component/recording/trace_output.hpp"
#include "mca_component/solo/solo_job.hpp"
#include "mca_component/threads/library.hpp"
#include "mca_component/threads/threads.hpp"
#include "rank_model/accounts/summary.hpp"
#include "support/output_file.hpp"

namespace vtime {
namespace {

struct Job {
    std::optional<RealRun> real_run;   // in place of a cluster and a live rank
    std::optional<solo::SoloJob> solo; // beneath a real run
    std::optional<RunPlan> plan;       // on rank 0
    std::optional<TraceOutput> trace;
    std::optional<Cluster> cluster;
    std::optional<LiveRank> live;
    HostTime started;
    int thread_level = MPI_THREAD_SINGLE;

    // As they were before, and will be after.
    mca_pml_base_module_t real_pml = mca_pml;
    ompi_request_fns_t request_functions = ompi_request_functions;
    bool yielded_when_idle = false;

    [[nodiscard]] bool is_multiple() const { return thread_level == MPI_THREAD_MULTIPLE; }
    const RankSettings& settings() { return live ? live->job().settings : trace->settings(); }
};

// Never destroyed: the real PML may use its copies of sends to the end, and an exit() without
// MPI_Finalize must not wait for the helper thread.
Job* job = nullptr;

int on_progress() {
    LiveRank* const live = LiveRank::active();
    if (live != nullptr && live->in_real_call()) {
        live->serve_real_call();
    }
    if (live != nullptr && !live->state_machines().in_progress() && live->clock().in_burst()) {
        live->serve_outside_wait();
    }
    return 0;
}

int add_communicator(ompi_communicator_t* comm) {
    const LiveRank::Entry live;
    live->model().post(post::OpenContext{context_of(comm)});
    if (UnexpectedQueue* const unexpected_queue = live->data_plane().unexpected_queue()) {
        unexpected_queue->open_context(context_of(comm));
    }
    return job->real_pml.pml_add_comm(comm);
}

int delete_communicator(ompi_communicator_t* comm) {
    LiveRank::active()->state_machines().note_activity();
    return job->real_pml.pml_del_comm(comm);
}

void patch_functions() {
    replace_inner_waits();
    install_annotations();
    install_split_type();
    if (job->settings().names_nodes) {
        install_node_name();
    }
    if (job->settings().compute != ComputeModel::off) {
        install_file_brackets();
    }
}

void take_over() {
    install_sends_and_receives(mca_pml);
    install_probes(mca_pml);
    mca_pml.pml_add_comm = guarded<add_communicator>;
    mca_pml.pml_del_comm = delete_communicator;
    ompi_request_functions = virtual_request_functions(job->request_functions);
    patch_functions();
    if (const JobState& state = job->live->job(); state.settings.clocks == Clocks::all) {
        redirect_wall_clocks(state.origins);
    }
    follow_threads(job->live->clock(), job->settings(), job->settings().clocks == Clocks::all,
                   job->is_multiple());
    // vtime does the waiting, and knows better when to give up the core.
    job->yielded_when_idle = opal_progress_set_yield_when_idle(false);
}

// Counters count one thread, and a solo run needs the calls in the order of the logged one.
void choose_thread_level(MPI_Comm world, int wanted) {
    int highest = MPI_THREAD_MULTIPLE;
    if (job->plan && (job->plan->settings.compute == ComputeModel::counters ||
                      job->plan->settings.log != LogUse::none)) {
        highest = MPI_THREAD_SERIALIZED;
    }
    PMPI_Bcast(&highest, 1, MPI_INT, 0, world);
    job->thread_level = std::min(wanted, highest);
}

void begin_run(RankClock& clock, LiveRank* live) {
    Library::open(clock, live, job->is_multiple(),
                  [live] { live != nullptr ? live->begin() : job->real_run->begin(); });
}

} // namespace

int start_job(const Options& options, std::string_view real_pml, int wanted_level) {
    refuse_unsupported_job();
    refuse_unsupported_calls();
    job = new Job;
    if (own_rank() == Rank{0}) {
        job->plan = plan_run(options);
        job->plan->real_pml = real_pml;
        // A send through cm may wait for its receiver to accept a connection, and a rank that is
        // catching up moves no bytes.
        job->plan->settings.runs_ahead &= real_pml != "cm";
        yield_to_chosen_algorithms(*job->plan);
        remove_old_result(job->plan->summary_file);
        send_receipt(RunStage::started);
    }
    // Before any communicator is made, so that this runs ahead of Open MPI's state machines.
    opal_progress_register(guarded<on_progress>);
    MPI_Comm world = duplicate_without_attributes(MPI_COMM_WORLD);
    choose_thread_level(world, wanted_level);
    if (TraceOutput& trace =
            job->trace.emplace(world, job->plan ? &*job->plan : nullptr, job->is_multiple());
        trace.is_of_real_run()) {
        opal_progress_unregister(guarded<on_progress>);
        if (const LogUse use = trace.settings().log; use != LogUse::none) {
            job->solo.emplace(world, use, job->plan ? &*job->plan : nullptr);
        }
        RealRun& run = job->real_run.emplace(trace.settings());
        patch_functions();
        follow_threads(run.clock(), trace.settings(), false, job->is_multiple());
        if (job->solo) {
            job->solo->begin(run.clock());
        }
        trace.begin(run.clock(), 1);
        begin_run(run.clock(), nullptr);
        return job->thread_level;
    }
    Cluster& cluster = job->cluster.emplace(world, job->plan ? &*job->plan : nullptr);
    cluster.assemble();
    job->live.emplace(cluster.segment(), cluster.progress_thread(),
                      DataPlane{job->real_pml, world, cluster.segment()});
    start_virtual_clocks(job->live->clock());
    PMPI_Barrier(world);
    take_over();
    if (job->trace->is_wanted()) {
        job->trace->begin(job->live->clock(), location_of(own_rank()).cpu_speedup);
    }
    job->started = HostClock::now();
    begin_run(job->live->clock(), &*job->live);
    return job->thread_level;
}

void finish_job() {
    if (!MpiCall::is_possible()) {
        return; // a second MPI_Finalize, which Open MPI reports
    }
    // The application's callbacks there may communicate, so they are part of the run.
    delete_attributes(MPI_COMM_SELF);
    Library::close();
    std::vector<std::string> caveats;
    if (job->real_run) {
        caveats = job->real_run->finish();
        if (job->solo) {
            job->solo->finish(job->real_run->meter());
        }
    } else {
        job->live->finish();
        stop_virtual_clocks();
        opal_progress_set_yield_when_idle(job->yielded_when_idle);
    }
    mca_pml = job->real_pml;
    ompi_request_functions = job->request_functions;
    if (job->cluster) {
        caveats = job->cluster->report(HostClock::now() - job->started);
    }
    if (job->solo) {
        job->solo->report(caveats);
    }
    if (job->trace->is_wanted()) {
        job->trace->finish(caveats);
    }
    if (job->plan) {
        print_diagnostic(job->real_run ? real_pml_line(job->plan->real_pml) : "");
        send_receipt(RunStage::finished);
    }
}

const RankLocation& location_of(Rank rank) {
    return job->cluster->segment().ranks()[index_of(rank)].location;
}

void stop_engine() {
    if (job != nullptr && job->cluster) {
        job->cluster->stop();
    }
}

} // namespace vtime
