#include "mca_component/live_rank.hpp"

#include "mca_component/coll/side_call.hpp"
#include "mca_component/compat/interfaces.hpp"
#include "mca_component/mpi_call.hpp"
#include "mca_component/threads/library.hpp"

namespace vtime {
namespace {

ParkedCollectives::Key parking_key_of(const Request& request) {
    return {context_of(request.comm()), Tag{request.tag}};
}

} // namespace

LiveRank::LiveRank(const Segment& segment, ProgressThread* progress_thread, DataPlane data_plane)
    : segment_{segment}, job_{segment.job()}, slot_{segment.slot(own_rank())},
      clock_{segment.job().settings, slot_, segment.place_of(own_rank()), segment.slots().size()},
      link_{segment, own_rank(), progress_thread, *this}, data_plane_{std::move(data_plane)} {
    model_.set_listener(*this);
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
    for (Request* const request : handles_.all()) {
        if (request == nullptr) {
            continue;
        }
        // A send that nobody received stays in flight, and must not hold up the buffer's detach.
        if (requests_[request->id].is_committed()) {
            before_apply(request->id);
        }
        if (void* const space = std::exchange(request->run.attached_space, nullptr)) {
            free_attached_space(request->comm(), space);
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
    SideCall::pause_if_due();
}

bool LiveRank::spans_nodes(ompi_communicator_t* comm) const {
    for (int member = 0; member < ompi_comm_size(comm); ++member) {
        if (reach_of(world_rank_of(comm, member)).crosses_network()) {
            return true;
        }
    }
    return false;
}

[[gnu::noinline]] bool LiveRank::enter(Time time) {
    Library::check_call();
    const bool was_in_burst = clock_.end_burst();
    calls_with_true_time_ += time == Time::is_true ? 1 : 0;
    run_ahead_.enter_call(time == Time::is_true);
    if (Recording* const recording = Recording::active()) {
        recording->enter(was_in_burst);
    }
    if (was_in_burst && !state_machines_.in_progress()) {
        if (state_machines_.may_move()) {
            state_machines_.run();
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

[[gnu::flatten]] void LiveRank::post(const Post::Action& action) {
    state_machines_.count_activity();
    link_.post({clock_.provisional_now(), action});
}

void LiveRank::send(const post::Send& send) {
    if (Request* const request = handles_.find(send.request)) {
        request->run.real_peer = send.destination;
        return post(dispatch(send, request->buffer, request->run.bytes_in_flight));
    }
    // Or it is a window's signal, which has no bytes.
    StepData* const data = step_data_of(send.context);
    post(data != nullptr ? data->load(send) : send);
}

void LiveRank::add_step_data(ContextId context, StepData& data) {
    for (const auto& [other, its_data] : step_data_) {
        if (DataPlane::private_tag(other, 0) == DataPlane::private_tag(context, 0)) {
            throw std::runtime_error{
                "two threads are in collectives whose communicators vtime cannot tell "
                "apart. Set mpi.collectives=flat"};
        }
    }
    step_data_.emplace_back(context, &data);
}

void LiveRank::remove_step_data(const StepData& data) {
    std::erase_if(step_data_, [&data](const auto& each) { return each.second == &data; });
}

StepData* LiveRank::step_data_of(ContextId context) const {
    const auto found =
        std::ranges::find(step_data_, context, &std::pair<ContextId, StepData*>::first);
    return found != step_data_.end() ? found->second : nullptr;
}

// Returns whether any was waiting for this rank.
bool LiveRank::serve_real_collectives() {
    bool were_any = false;
    for (const auto& [context, data] : step_data_) {
        if (data->is_needed()) {
            data->serve();
            were_any = true;
        }
    }
    return were_any;
}

post::Send LiveRank::dispatch(post::Send send, const Buffer& buffer, bool& in_flight) {
    // The target would not wait for an eager send's receiver here, so the host must not either.
    const DataPlane::Dispatch started =
        mpi().is_eager(send.bytes)
            ? data_plane_.send_copy(buffer, send.destination, send.sequence)
            : data_plane_.send(buffer, send.destination, send.sequence, in_flight);
    if (UnexpectedQueue* const queue = data_plane_.unexpected_queue()) {
        Envelope& envelope = requests_[send.request].envelope;
        envelope.payload = started.payload;
        queue->send(envelope, send.destination);
    }
    send.wants_clearance = started.wants_clearance;
    send.payload = started.payload;
    return send;
}

// Nothing if the rank may run ahead.
std::optional<notice::Released> LiveRank::release_from(const Post& block,
                                                       std::span<const RequestId> awaited) {
    if (!step_data_.empty() && !has_threads()) {
        StepData& data = *step_data_.front().second;
        return link_.block(
            block, [&data] { return data.is_needed(); }, [&data] { data.serve(); });
    }
    if (has_delegated_result_ != nullptr) {
        return link_.block(block, run_ahead_.may_leave({}) ? has_delegated_result_ : nullptr);
    }
    const bool may_leave = !awaited.empty() && run_ahead_.may_leave(awaited);
    return link_.block(block, may_leave ? &has_all_messages_ : nullptr);
}

void LiveRank::await(RequestId id) {
    has_threads() ? model_.threads()->await(id) : post(post::Await{id});
}

void LiveRank::block_for_threads(const Post& block) {
    model_.hear(*link_.block({block.at - clock_.deferred().total, block.action}));
}

void LiveRank::serve_while_threads_run(HostDuration nap) {
    link_.receive();
    if (!state_machines_.may_move()) {
        move_bytes();
    }
    link_.nap(nap);
}

void LiveRank::count_idle_round() {
    constexpr std::uint64_t polls_that_it_stands_for = 10;
    count_failed_polls(polls_that_it_stands_for);
}

bool LiveRank::block(const post::Block& block, std::span<const RequestId> awaited) {
    if (has_threads() && Library::shared()->wait(block)) {
        return true;
    }
    const std::optional<notice::Released> release =
        release_from({clock_.provisional_now(), block}, awaited);
    if (!release) {
        run_ahead_.leave(link_.last_block());
        return true;
    }
    clock_.catch_up();
    model_.hear(*release);
    if (release->drove_rendezvous && Recording::active() != nullptr) {
        Recording::active()->count_effect();
    }
    return true;
}

void LiveRank::wait_for_all(const Awaited& awaited) {
    std::optional<Entry> with_true_time;
    if (model_.must_step(awaited)) {
        with_true_time.emplace();
    }
    run_to_end(model_.wait_for_all(awaited));
    run_ahead_.end_wait(awaited.requests);
}

bool LiveRank::try_to_delegate(ContextId context, std::span<const CollectiveStep> steps,
                               const std::function<bool()>& has_result) {
    if (requests_.pending() > 0 || run_ahead_.has_claims() || has_threads() ||
        steps.size() > DelegationLog::most_steps) {
        return false;
    }
    const Delegation delegation{context, timeline().sequences(), timeline().working_set()};
    while (!link_.delegate(delegation, steps)) {
        clock_.catch_up();
    }
    has_delegated_result_ = &has_result;
    run_to_end(model_.wait_for_delegate(steps));
    has_delegated_result_ = nullptr;
    run_ahead_.end_wait({});
    return true;
}

void LiveRank::on_matched(const notice::Matched& matched) {
    model_.hear(matched);
    if (Request* const request = handles_.find(matched.request)) {
        request->run.is_matched = true;
        request->run.real_peer = matched.envelope.source;
        data_plane_.receive(request->buffer, matched.envelope, request->run.bytes_in_flight);
    } else if (matched.envelope.tag == step_tag || matched.envelope.tag == flag_tag) {
        step_data_of(matched.envelope.context)->unload(matched);
    }
}

void LiveRank::on_completed(const notice::Completed& completed) {
    // This does not wait: the engine has passed every block that the rank has left.
    clock_.catch_up();
    model_.hear(completed);
}

void LiveRank::count_failed_polls(std::uint64_t polls) {
    slot_.failed_polls.store(slot_.failed_polls.load(std::memory_order_relaxed) + polls,
                             std::memory_order_relaxed);
}

void LiveRank::activate(Request& request) {
    request.ompi.req_state = OMPI_REQUEST_ACTIVE;
    request.ompi.req_complete = REQUEST_PENDING;
    request.ompi.req_status = ompi_status_empty;
    run_ahead_.forget(request);
    request.run = {};
    request.run.number = ++starts_;
}

void LiveRank::note_start(Request& request) {
    if (state_machines_.note_request(parking_key_of(request))) {
        requests_.move_to_background(request.id);
    }
    if (request.applied() && clock_.is_ahead()) {
        run_ahead_.note_provisional_send(request);
    }
}

void LiveRank::free(Request& request) {
    const bool was_applied = request.applied();
    state_machines_.count_activity();
    run_ahead_.forget(request);
    model_.free(request.id);
    if (was_applied && state_machines_.in_progress() && !clock_.in_burst()) {
        state_machines_.begin_arithmetic();
    }
}

void LiveRank::before_apply(RequestId id) {
    if (const Request* const request = handles_.find(id);
        request != nullptr && request->run.bytes_in_flight) {
        link_.wait_for_peer(request->run.real_peer, [this, request] {
            // The peer may be in a real collective, where it starts no further transfers.
            serve_real_collectives();
            return !request->run.bytes_in_flight;
        });
    }
}

void LiveRank::wake_background(RequestId applied) {
    state_machines_.wake(parking_key_of(*handles_.find(applied)));
}

[[gnu::flatten]] void LiveRank::after_apply(RequestId id) {
    state_machines_.count_activity();
    Request* const request = handles_.find(id);
    if (request == nullptr) {
        return;
    }
    if (void* const space = std::exchange(request->run.attached_space, nullptr)) {
        free_attached_space(request->comm(), space);
    }
    request->fill_status(requests_[id]);
    if (!requests_[id].is_orphan) {
        ompi_request_complete(&request->ompi, true);
    } else if (Recording* const recording = Recording::active()) {
        recording->requests().note_outcome_of_orphan(&request->ompi);
        recording->count_effect();
    }
}

[[gnu::flatten]] void LiveRank::before_remove(RequestId id) {
    if (Request* const request = handles_.find(id)) {
        handles_.recycle(*request);
    }
}

bool LiveRank::move_bytes() {
    state_machines_.progress();
    data_plane_.collect();
    link_.wake_waiting_peer();
    return (has_threads() && !in_real_call_ && serve_real_collectives()) || data_plane_.busy();
}

// A state machine that went on now would do so at no defined time.
bool LiveRank::move_bytes_outside_calls() {
    if (!data_plane_.has_copies() || state_machines_.may_move()) {
        return false;
    }
    link_.receive();
    state_machines_.progress_while_still();
    data_plane_.collect();
    return data_plane_.has_copies();
}

void LiveRank::serve_outside_wait() {
    const Entry entry;
    state_machines_.run();
    // Called twice with nothing done in between: the caller's wait is not over, and needs time.
    if (activity_at_outside_wait_ == state_machines_.activity() && requests_.pending() > 0) {
        add_to_trace(event::Progress{event::Progress::Kind::step});
        run_to_end(model_.step());
        activity_at_outside_wait_.reset();
    } else {
        activity_at_outside_wait_ = state_machines_.activity();
    }
    // The caller may free a communicator and start another before we next count them.
    state_machines_.run_soon();
}

} // namespace vtime
