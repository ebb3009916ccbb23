#include "mca_component/threads/library.hpp"

#include "coordination/progress/background_thread.hpp"
#include "mca_component/clocks/rebinding.hpp"
#include "mca_component/compat/guarded.hpp"
#include "mca_component/mpi_call.hpp"
#include "mca_component/recording/starts.hpp"
#include "mca_component/threads/entry_points.hpp"

namespace vtime {
namespace {

int let_others_in_during_progress() {
    if (Library* const library = Library::shared()) {
        library->let_others_in();
    }
    return 0;
}

} // namespace

void Library::open(RankClock& clock, LiveRank* live, bool is_multiple,
                   const std::function<void()>& begin) {
    const bool has_other_hosts = live != nullptr && live->segment().has_other_hosts();
    if (!is_multiple && !has_other_hosts && Recording::active() == nullptr) {
        return begin();
    }
    redirect_mpi_calls();
    instance = new Library{clock, live, is_multiple};
    instance->is_contended_ = is_multiple || has_other_hosts;
    if (is_multiple) {
        // Its threads would wait for each other's locks, and not come back to us.
        opal_set_using_threads(false);
    }
    if (is_multiple && live == nullptr) {
        opal_progress_register(guarded<let_others_in_during_progress>);
    }
    pthread_atfork(nullptr, nullptr, [] { mode = Mode::closed; });
    const bool has_threads = is_multiple && std::ranges::none_of(loaded_paths(), is_math_library) &&
                             RankThreads::get().roster().add_early_threads();
    mode = Mode::one_thread;
    if (has_other_hosts) {
        start_background_thread("vtime-bytes", [] {
            instance->move_bytes_between_calls();
        }).detach();
    }
    begin();
    if (has_threads) {
        expect_threads();
    }
}

void Library::close() {
    if (instance != nullptr) {
        const Lock lock{instance->mutex_};
        mode = Mode::closed;
    }
}

void Library::expect_threads() {
    if (mode.load() != Mode::one_thread || !instance->is_multiple_) {
        return;
    }
    instance->wants_turns_ = true;
    if (depth == 0 && own_thread_id() == instance->first_thread_) {
        ++depth;
        instance->take_alone();
        --depth;
    }
}

Library::Call::Call() {
    if (depth++ > 0 || is_background_thread || mode.load() == Mode::closed) {
        return;
    }
    try {
        hold_ = instance->take_alone() ? Hold::alone : Hold::turn;
        if (hold_ == Hold::turn) {
            instance->enter();
        }
    } catch (const std::exception& error) {
        end_job(error);
    }
}

Library::Call::~Call() {
    if (hold_ == Hold::alone) {
        instance->is_taken_.store(false, std::memory_order_release);
    } else if (hold_ == Hold::turn && mode.load() != Mode::closed) {
        try {
            instance->leave();
        } catch (const std::exception& error) {
            end_job(error);
        }
    }
    --depth;
}

void Library::note_unseen_call() {
    if (mode.load() == Mode::shared) {
        throw std::runtime_error{
            "under MPI_THREAD_MULTIPLE, a thread has called MPI through a pointer that "
            "was taken before MPI_Init_thread. vtime cannot keep such calls apart"};
    }
    // Our own thread then stays out, once it has left.
    if (!has_unseen_calls_.exchange(true)) {
        while (mode.load() == Mode::one_thread && is_taken_.load()) {
            std::this_thread::yield();
        }
    }
}

// Returns false if threads take turns, also if they do from now on.
bool Library::take_alone() {
    constexpr int most_yields = 100;
    thread_local const bool is_first = !is_multiple_ || own_thread_id() == first_thread_;
    if (!is_contended_) {
        return true;
    }
    for (int tries = 0; mode.load() == Mode::one_thread; tries = std::min(tries + 1, most_yields)) {
        if (is_taken_.exchange(true, std::memory_order_acquire)) {
            tries < most_yields ? std::this_thread::yield()
                                : std::this_thread::sleep_for(std::chrono::microseconds{50});
        } else if (is_first && !wants_turns_.load(std::memory_order_relaxed)) {
            return true;
        } else {
            start_turns();
        }
    }
    return false;
}

void Library::start_turns() {
    RankThreads::note_second_thread();
    const Lock lock{mutex_};
    User& user = own_user();
    clock_.end_burst();
    if (live_ != nullptr) {
        const LiveRank::Entry catches_up;
        turns_.emplace(live_->model());
        live_->share_core();
    }
    Recording* const recording = Recording::active();
    shared_clock_.emplace(clock_, user.caller, turns_ ? &*turns_ : nullptr,
                          recording != nullptr ? std::optional{recording->write_all_held()}
                                               : std::nullopt);
    mode = Mode::shared;
    if (live_ != nullptr && RankThreads::get().is_metered()) {
        start_background_thread("vtime-threads", [this] { publish_between_calls(); }).detach();
    }
}

// With the mutex.
Library::User& Library::own_user() {
    thread_local User* own = nullptr;
    ThreadClock* const clock = RankThreads::follow_caller();
    if (own == nullptr || &own->caller.clock() != clock) {
        own = (users_[clock->number()] = std::make_unique<User>(*clock)).get();
    }
    return *own;
}

void Library::enter() {
    ThreadClock& clock = *RankThreads::follow_caller();
    static_cast<void>(clock.stop());
    clock.watch().set_place(ThreadWatch::Place::entering);
    Lock lock{mutex_};
    User& user = own_user();
    if (live_ != nullptr) {
        take_turn(user, lock);
    } else {
        user.caller.arrive();
        clock.watch().set_place(ThreadWatch::Place::library);
        queue_for_library(user, lock);
    }
    lock.unlock();
    take_up(user);
    shared_clock_->begin_call(user.caller);
}

void Library::take_up(User& user) {
    shared_clock_->switch_to(user.caller);
    if (Recording* const recording = Recording::active()) {
        recording->switch_to(user.caller.clock().number());
    }
    if (live_ != nullptr) {
        live_->slot().call = std::exchange(user.call, {});
        live_->timeline().set_working_set(std::exchange(user.working_set, 0));
    }
}

// Time that a thread declares takes none on the host. So it waits here for the others to get there,
// or it could tell them too early that it is done.
void Library::leave() {
    User& user = *owner_;
    const bool has_declared_time = shared_clock_->has_time_to_add();
    end_call(user);
    if (has_declared_time) {
        enter();
        static_cast<void>(MpiCall{});
        end_call(user);
    }
}

void Library::end_call(User& user) {
    Recording* const recording = Recording::active();
    // What this thread has started must not wait for another's next call.
    if ((shared_clock_->are_several() || user.caller.clock().number() != ThreadNumber{}) &&
        ((live_ != nullptr && live_->state_machines().may_move()) ||
         (recording != nullptr && recording->expects_resumption()))) {
        static_cast<void>(MpiCall{});
    }
    std::optional<std::uint64_t> events;
    if (recording != nullptr && user.caller.has_entered()) {
        Recorder& recorder = recording->recorder();
        events = shared_clock_->are_several() ? recorder.write_held() : recorder.events_so_far();
    }
    const Duration poll_time = turns_ ? turns_->take_poll_time() : Duration{};
    shared_clock_->end_call(poll_time, events);
    const Lock lock{mutex_};
    ++calls_;
    user.caller.clock().watch().set_place(ThreadWatch::Place::application);
    live_ != nullptr ? end_turn(user, poll_time > Duration{}) : pass_library_on();
}

void Library::queue_for_library(User& user, Lock& lock) {
    if (owner_ == nullptr) {
        owner_ = &user;
        return;
    }
    queue_.push_back(&user);
    queue_length_ = queue_.size();
    while (owner_ != &user) {
        lock.unlock();
        user.bell.sleep(std::chrono::seconds{1});
        lock.lock();
    }
}

void Library::pass_library_on() {
    owner_ = queue_.empty() ? nullptr : queue_.front();
    if (owner_ != nullptr) {
        queue_.erase(queue_.begin());
        queue_length_ = queue_.size();
        owner_->bell.ring();
    }
}

// The real transport may keep an eager message until its sender calls it again. The sender may be
// computing for long, or waiting for that very receiver.
void Library::move_bytes_between_calls() {
    using namespace std::chrono_literals;
    constexpr HostDuration longest_nap = 20ms;
    for (HostDuration nap = longest_nap; mode.load() != Mode::closed;) {
        std::this_thread::sleep_for(nap);
        nap = try_to_move_bytes() ? 200us : longest_nap;
    }
}

// Returns whether eager messages are still on their way.
bool Library::try_to_move_bytes() {
    const Lock lock{mutex_};
    if (mode.load() == Mode::shared) {
        return owner_ == nullptr && queue_.empty() && live_->move_bytes_outside_calls();
    }
    if (mode.load() == Mode::closed || is_taken_.exchange(true)) {
        return false;
    }
    const bool has_more = !has_unseen_calls_.load() && live_->move_bytes_outside_calls();
    is_taken_.store(false);
    return has_more;
}

// A thread gets a few rounds of progress before it hands over, since that takes far longer.
void Library::let_others_in() {
    constexpr int rounds = 16;
    thread_local int round = 0;
    if (depth == 0 || queue_length_.load(std::memory_order_relaxed) == 0 || ++round % rounds != 0 ||
        RecordedCollective::starting() != nullptr) {
        return;
    }
    // The wait for the library is no burst.
    std::optional<MpiCall> call;
    if (MpiCall::is_possible()) {
        call.emplace();
    }
    Lock lock{mutex_};
    User& user = *owner_;
    pass_library_on();
    queue_for_library(user, lock);
    lock.unlock();
    take_up(user);
}

} // namespace vtime
