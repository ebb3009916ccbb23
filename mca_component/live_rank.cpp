#include "mca_component/live_rank.hpp"

#include "mca_component/compat/guarded.hpp"
#include "mca_component/mpi_call.hpp"

#include <algorithm>
#include <array>

namespace vtime {
namespace {

// Communicator creation takes one step per call, and some steps touch nothing that we can see. The
// longest such run, in MPI_Comm_idup of one rank, is seven.
constexpr int silent_progress_calls = 10;

constexpr std::size_t most_remembered_probes = 256;
constexpr std::size_t most_provisional_sends = 128;

Request& request_of(opal_list_item_t* item) {
    return *reinterpret_cast<Request*>(item);
}

ParkedCollectives::Key parking_key_of(const Request& request) {
    return {context_of(request.comm()), Tag{request.tag}};
}

template <int copy> int close_arithmetic() {
    LiveRank::active()->end_arithmetic();
    return 0;
}

// Two, since opal_progress skips the callback after one that unregisters itself.
constexpr std::array closing_callbacks{guarded<close_arithmetic<0>>, guarded<close_arithmetic<1>>};

} // namespace

LiveRank::LiveRank(const Segment& segment, ProgressThread* progress_thread, DataPlane data_plane)
    : segment_{segment}, job_{segment.job()}, slot_{segment.slot(own_rank())},
      clock_{segment.job().settings, slot_, segment.place_of(own_rank()), segment.slots().size()},
      link_{segment, own_rank(), progress_thread, *this}, data_plane_{std::move(data_plane)} {
    OBJ_CONSTRUCT(&committed_, opal_list_t);
    clock_.connect(link_);
}

void LiveRank::begin() {
    active_rank = this;
    clock_.begin_burst();
}

void LiveRank::finish() {
    enter(Time::is_true);
    if (Recording* const recording = Recording::active()) {
        recording->finish();
    }
    slot_.account = PackedAccount{clock_.ledger().book()};
    clock_.finish();
    link_.block({clock_.provisional_now(), post::Finish{}});
    data_plane_.start_all_cleared();
    for (Request& request : requests_) {
        // A send that nobody received stays in flight, and must not hold up the buffer's detach.
        if (request.run.committed_at) {
            wait_for_bytes(request);
        }
        if (void* const space = std::exchange(request.run.attached_space, nullptr)) {
            mca_pml_base_bsend_request_free(space);
        }
    }
    active_rank = nullptr;
}

LiveRank::RealCall::RealCall(LiveRank& live, std::optional<Rank> peer) : live_{live} {
    live.in_real_call_ = true;
    live.real_call_peer_ = peer;
    mca_pml = live.data_plane_.real_pml();
    mca_pml.pml_add_comm = [](ompi_communicator_t* comm) {
        comm->c_flags |= untimed_flag;
        return active_rank->data_plane_.real_pml().pml_add_comm(comm);
    };
    ompi_request_functions = live.real_request_functions_;
}

LiveRank::RealCall::~RealCall() {
    mca_pml = timed_pml_;
    ompi_request_functions = timed_functions_;
    live_.in_real_call_ = false;
}

void LiveRank::serve_real_call() {
    link_.let_peer_run(real_call_peer_);
}

bool LiveRank::spans_nodes(ompi_communicator_t* comm) {
    for (int member = 0; member < ompi_comm_size(comm); ++member) {
        if (reach_of(world_rank_of(comm, member)) == Reach::across_network) {
            return true;
        }
    }
    return false;
}

bool LiveRank::enter(Time time) {
    const bool was_in_burst = clock_.end_burst();
    calls_with_true_time_ += time == Time::is_true ? 1 : 0;
    if (time == Time::is_true || provisional_sends_.size() >= most_provisional_sends) {
        clock_.catch_up();
    }
    for (; !clock_.is_ahead() && !provisional_sends_.empty(); provisional_sends_.pop_back()) {
        Request::Run& run = provisional_sends_.back()->run;
        *run.committed_at += clock_.deferred().total;
        run.is_provisional = false;
    }
    if (Recording* const recording = Recording::active()) {
        recording->enter(was_in_burst);
    }
    if (was_in_burst && !in_progress()) {
        // MPI_Comm_idup starts its state machine without calling us: only the count shows it.
        if (state_machines_may_move_ || communicators_ != communicator_count()) {
            run_state_machines();
        }
        link_.receive();
        link_.pace_sends();
        if (data_plane_.busy() || windows_ > 0) {
            move_bytes();
        }
    }
    return was_in_burst;
}

void LiveRank::leave(Time time, bool resumes_burst) {
    calls_with_true_time_ -= time == Time::is_true ? 1 : 0;
    if (Recording* const recording = Recording::active()) {
        recording->leave();
    }
    if (resumes_burst && !clock_.in_burst()) {
        clock_.begin_burst();
    }
}

void LiveRank::post(const Post::Action& action) {
    if (!std::holds_alternative<post::Await>(action) &&
        !std::holds_alternative<post::Probe>(action)) {
        quiet_until_ = {};
        failed_probes_.clear();
    }
    ++activity_;
    link_.post({clock_.provisional_now(), action});
}

Instant LiveRank::block(post::Until until) {
    const notice::Released release =
        link_.block({clock_.provisional_now(), post::Block{until, completions_}});
    note_release(release);
    ordered_writes_ = until == post::Until::own_turn ? release.ordered_writes : ordered_writes_;
    return release.at;
}

bool LiveRank::block_or_leave(const std::function<bool()>& may_leave) {
    const auto release = link_.block(
        {clock_.provisional_now(), post::Block{post::Until::all_awaited, completions_}}, may_leave);
    if (release) {
        note_release(*release);
    }
    return !release;
}

void LiveRank::note_release(const notice::Released& release) {
    clock_.catch_up();
    quiet_until_ = release.quiet_until;
    turn_until_ = std::max(turn_until_, release.turn_until);
    if (release.drove_rendezvous && Recording::active() != nullptr) {
        Recording::active()->count_effect();
    }
}

void LiveRank::run_ahead(std::span<const EarlyReceive> receives) {
    slot_.run_ahead.leave(link_.last_block(), receives, clock_.provisional_now(), collectives_ > 0);
    clock_.run_ahead(link_.last_block());
    quiet_until_ = {};
    failed_probes_.clear();
}

// Windows are read and written in virtual order.
bool LiveRank::may_run_ahead() const {
    return data_plane_.unexpected_queue() != nullptr && calls_with_true_time_ == 0 &&
           windows_ == 0 && claims_ == 0 && clock_.may_run_ahead();
}

bool LiveRank::has_nothing_but(std::size_t receives, std::size_t provisional_sends) {
    return pending_ == receives && provisional_sends_.size() == provisional_sends &&
           slot_.run_ahead.has_room(receives);
}

void LiveRank::forget_provisional(Request& request) {
    if (std::exchange(request.run.is_provisional, false)) {
        std::erase(provisional_sends_, &request);
    }
}

void LiveRank::synchronize() {
    if (timeline().now() >= quiet_until_) {
        block(post::Until::now);
    }
}

void LiveRank::take_turn() {
    if (timeline().now() >= turn_until_) {
        block(post::Until::own_turn);
    }
}

void LiveRank::fail_poll() {
    timeline().fail_poll();
    slot_.failed_polls.store(slot_.failed_polls.load(std::memory_order_relaxed) + 1,
                             std::memory_order_relaxed);
}

bool LiveRank::probe_would_fail(const Pattern& pattern) {
    return std::any_of(failed_probes_.begin(), failed_probes_.end(), [&](const FailedProbe& probe) {
        return probe.pattern == pattern && timeline().now() < probe.until;
    });
}

void LiveRank::remember_failed_probe(const Pattern& pattern) {
    std::erase_if(failed_probes_,
                  [&](const FailedProbe& probe) { return probe.until <= timeline().now(); });
    if (failed_probes_.size() < most_remembered_probes) {
        failed_probes_.push_back({pattern, quiet_until_});
    }
}

void LiveRank::start(Request& request) {
    request.ompi.req_state = OMPI_REQUEST_ACTIVE;
    request.ompi.req_complete = REQUEST_PENDING;
    request.ompi.req_status = ompi_status_empty;
    forget_provisional(request);
    request.run = {};
    request.run.number = ++starts_;
    request.run.background = in_progress() || starting_state_machines_ > 0;
    if (starting_state_machines_ > 0) {
        newest_key_ = parking_key_of(request);
    }
    ++pending_;
    pending_in_background_ += request.run.background ? 1 : 0;
}

void LiveRank::complete_at_once(Request& request) {
    request.run.committed_at = timeline().now();
    if (clock_.is_ahead()) {
        request.run.committed_at = clock_.provisional_now();
        request.run.is_provisional = true;
        provisional_sends_.push_back(&request);
    }
    opal_list_append(&committed_, &request.ompi.super.super);
    apply(request);
}

void LiveRank::match(Request& request, const Envelope& envelope) {
    request.run.is_matched = true;
    request.run.envelope = envelope;
    request.run.real_peer = envelope.source;
    if (request.kind == Request::Kind::receive) {
        data_plane_.receive(request.buffer, envelope, request.run.bytes_in_flight);
    }
}

void LiveRank::commit(Request& request, Instant at) {
    request.run.committed_at = at;
    opal_list_append(&committed_, &request.ompi.super.super);
    ++completions_;
}

void LiveRank::on_matched(const notice::Matched& matched) {
    match(requests_[matched.request], matched.envelope);
}

void LiveRank::on_completed(const notice::Completed& completed) {
    // This does not wait: the engine has passed every block that the rank has left.
    clock_.catch_up();
    Request& request = requests_[completed.request];
    request.run.empty = completed.outcome != notice::Outcome::done;
    commit(request, completed.at);
}

void LiveRank::wait_for_bytes(Request& request) {
    if (request.run.bytes_in_flight) {
        link_.wait_for_peer(request.run.real_peer, [&] { return !request.run.bytes_in_flight; });
    }
}

void LiveRank::apply(Request& request) {
    Request::Run& run = request.run;
    wait_for_bytes(request);
    timeline().wait_until(*run.committed_at);
    opal_list_remove_item(&committed_, &request.ompi.super.super);
    --pending_;
    if (run.background) {
        --pending_in_background_;
        parked_.wake(parking_key_of(request));
    }
    ++activity_;
    if (void* const space = std::exchange(run.attached_space, nullptr)) {
        mca_pml_base_bsend_request_free(space);
        --buffered_sends_;
    }
    if (run.orphan) {
        if (Recording* const recording = Recording::active()) {
            request.fill_status();
            recording->requests().note_outcome_of_orphan(&request.ompi);
            recording->count_effect();
        }
        requests_.recycle(request);
        return;
    }
    run.owes_overhead = request.kind == Request::Kind::receive && !run.empty;
    if (run.awaited) {
        take(request);
    }
    request.fill_status();
    ompi_request_complete(&request.ompi, true);
}

void LiveRank::take(Request& request) {
    forget_provisional(request);
    if (std::exchange(request.run.owes_overhead, false)) {
        const Envelope& envelope = request.run.envelope;
        timeline().take_receive(envelope.bytes, reach_of(envelope.source));
    }
}

void LiveRank::free(Request& request) {
    ++activity_;
    if (!request.applied()) {
        request.run.orphan = true;
        pending_in_background_ += std::exchange(request.run.background, true) ? 0 : 1;
        return;
    }
    take(request);
    requests_.recycle(request);
    // libnbc frees a round's requests and then does the next round's arithmetic, which is a burst.
    if (in_progress() && !clock_.in_burst()) {
        begin_arithmetic();
    }
}

// The burst must end with opal_progress's callbacks. After those it serves TCP, and the real
// transport is free.
void LiveRank::begin_arithmetic() {
    if (!std::exchange(has_closing_callbacks_, true)) {
        std::for_each(closing_callbacks.begin(), closing_callbacks.end(), opal_progress_register);
    }
    clock_.begin_burst();
}

void LiveRank::end_arithmetic() {
    if (clock_.end_burst() && Recording::active() != nullptr) {
        Recording::active()->add_background_burst();
    }
}

void LiveRank::apply_all_committed() {
    // All the bytes first: that wait calls opal_progress, which must not see half of the requests.
    for (opal_list_item_t* item = opal_list_get_first(&committed_);
         item != opal_list_get_end(&committed_); item = opal_list_get_next(item)) {
        wait_for_bytes(request_of(item));
    }
    while (!opal_list_is_empty(&committed_)) {
        apply(request_of(opal_list_get_first(&committed_)));
    }
    run_state_machines();
}

void LiveRank::step() {
    if (opal_list_is_empty(&committed_)) {
        timeline().wait_until(block(post::Until::any_completion));
    } else {
        synchronize();
    }
    apply_all_committed();
}

void LiveRank::settle() {
    for (synchronize(); !opal_list_is_empty(&committed_); synchronize()) {
        apply_all_committed();
    }
}

void LiveRank::run_state_machines() {
    activity_ += communicators_ != communicator_count() ? 1 : 0;
    for (int silent = 0; silent < silent_progress_calls;) {
        const std::uint64_t seen = activity_;
        progress();
        silent = activity_ == seen ? silent + 1 : 0;
    }
    if (!in_progress()) {
        parked_.park();
    }
    state_machines_may_move_ = false;
    communicators_ = communicator_count();
}

void LiveRank::begin_state_machine() {
    ++starting_state_machines_;
    newest_key_.reset();
}

void LiveRank::end_state_machine(ompi_request_t* collective) {
    --starting_state_machines_;
    if (collective != nullptr) {
        // An intercommunicator's collectives use two contexts.
        const bool has_one_key = collective->req_type == OMPI_REQUEST_COLL &&
                                 !OMPI_COMM_IS_INTER(collective->req_mpi_object.comm);
        parked_.note_start(collective, has_one_key ? newest_key_ : std::nullopt);
    }
    note_activity();
}

void LiveRank::note_activity() {
    ++activity_;
    state_machines_may_move_ = true;
}

void LiveRank::progress() {
    ++progress_depth_;
    opal_progress();
    --progress_depth_;
    end_arithmetic();
    if (progress_depth_ == 0 && std::exchange(has_closing_callbacks_, false)) {
        std::for_each(closing_callbacks.begin(), closing_callbacks.end(), opal_progress_unregister);
    }
}

bool LiveRank::move_bytes() {
    progress();
    data_plane_.collect();
    return data_plane_.busy();
}

void LiveRank::serve_outside_wait() {
    const Entry entry;
    run_state_machines();
    // Called twice with nothing done in between: the caller's wait is not over, and needs time.
    if (activity_at_outside_wait_ == activity_ && pending_ > 0) {
        add_to_trace(event::Progress{event::Progress::Kind::step});
        step();
        activity_at_outside_wait_.reset();
    } else {
        activity_at_outside_wait_ = activity_;
    }
    // The caller may free a communicator and start another before we next count them.
    state_machines_may_move_ = true;
}

} // namespace vtime
