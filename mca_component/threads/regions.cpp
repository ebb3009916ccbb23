#include "mca_component/threads/regions.hpp"

#include "coordination/clock/threads/rank_threads.hpp"
#include "mca_component/threads/library.hpp"
#include "mca_component/threads/locks.hpp"

namespace vtime {
namespace {

struct Chunk {
    ThreadStamp start;
    std::uint64_t order;
    HostTime began;
    std::uint64_t merged = 0;
};

// The calling thread's place in its innermost team. It outlasts the thread's part of the region,
// since tasks run until the region's last barrier.
struct TeamPlace {
    std::shared_ptr<Team> team;
    std::size_t number = 0;
    int level = 0;
    std::uint64_t phase = 0;
    int tasks = 0; // that it is in
    bool is_loop_pooled = false;
    std::optional<Chunk> chunk{};
    std::uint64_t barriers = 0; // that it has come to
};
thread_local TeamPlace membership;

// Null outside a followed region, and in one that has no team of its own inside that.
ThreadClock* clock_in_team() {
    ThreadClock* const clock = RankThreads::current();
    return clock != nullptr && membership.team && openmp.level() == membership.level ? clock
                                                                                     : nullptr;
}

void end_chunk(ThreadClock& clock) {
    if (const std::optional<Chunk> chunk = std::exchange(membership.chunk, std::nullopt)) {
        RankThreads::get().count_stops(chunk->merged);
        if (const auto lengths = clock.end_pooled(chunk->start)) {
            membership.team->add_chunk(chunk->order, *lengths);
        }
    }
}

void begin_chunk(ThreadClock& clock) {
    membership.chunk = {clock.begin_pooled(), membership.team->next_order(), HostClock::now()};
}

void arrive(ThreadClock& clock) {
    end_chunk(clock);
    membership.phase = membership.team->arrive(membership.number, clock.give());
}

// The runtime runs a task wherever it likes: in a wait, or where the task is made.
Word run_task(const RuntimeCall& task) {
    ThreadClock* const clock = RankThreads::current();
    const std::shared_ptr<Team> team = clock != nullptr ? membership.team : nullptr;
    if (!team) {
        return task();
    }
    const bool was_running = clock->stop();
    const bool was_idle = clock->watch().is_idle();
    clock->watch().set_idle(false);
    const std::uint64_t order = team->next_order();
    const ThreadStamp start = clock->begin_pooled();
    ++membership.tasks;
    clock->start();
    const Word result = task();
    static_cast<void>(clock->stop());
    --membership.tasks;
    const ThreadStamp end = clock->give();
    if (const auto lengths = clock->end_pooled(start)) {
        team->add_task(order, *lengths);
    } else {
        team->arrive(membership.number, end);
    }
    if (was_running) {
        clock->start();
    } else if (was_idle) {
        team->return_to_barrier(clock->watch(), membership.barriers);
    }
    return result;
}

// The runtime copies a task's data, so there is nowhere to keep the real function but in the choice
// of the one that stands in for it.
std::array<std::atomic<EntryPoint*>, 128> task_functions{};

template <std::size_t place> Word stand_in(Word first, Word second) {
    return run_task({task_functions[place].load(), {first, second}});
}

template <std::size_t... places> constexpr auto stand_ins(std::index_sequence<places...> /*all*/) {
    return std::array{&stand_in<places>...};
}

} // namespace

bool ParallelRegion::is_followed(int threads) {
    if (!RankThreads::are_followed() || (threads != 0 ? threads : openmp.most_threads()) == 1) {
        return false;
    }
    Library::expect_threads();
    RankThreads::note_second_thread();
    return true;
}

Word ParallelRegion::fork(const RuntimeCall& call) {
    const ClockStop clock{RankThreads::follow()};
    if (!clock) {
        return call();
    }
    team_ = std::make_shared<Team>(clock->give(), RankThreads::get().cores(), clock->watch());
    RankThreads::get().roster().expect_threads(1);
    TeamPlace outer = std::exchange(membership, {});
    const Word result = call();
    clock->watch().set_idle(false);
    team_->stop_expecting();
    clock->take(team_->leave(membership.phase));
    membership = std::move(outer);
    return result;
}

void ParallelRegion::run_in(const RuntimeCall& body) const {
    // So that ties between threads break alike in every run.
    constexpr std::size_t first_team_number = std::size_t{1} << 24U;
    const auto number = static_cast<std::size_t>(openmp.thread_number());
    ThreadClock* const clock =
        team_ ? RankThreads::follow(team_->fork(), id_at<ThreadNumber>(first_team_number + number))
              : nullptr;
    if (clock == nullptr) {
        if (team_) {
            team_->stop_expecting();
        }
        body();
        return;
    }
    static_cast<void>(clock->stop());
    if (number != 0) {
        clock->reset_to(team_->fork());
    }
    membership = {team_, number, openmp.level()};
    clock->watch().set_idle(false);
    clock->start();
    team_->enter(static_cast<std::size_t>(openmp.threads()), clock->watch());
    body();
    static_cast<void>(clock->stop());
    arrive(*clock);
    team_->wait_at_barrier(clock->watch(), true);
    ++membership.barriers;
}

Word pass_barrier(const RuntimeCall& call) {
    ThreadClock* const clock = clock_in_team();
    if (clock == nullptr || !clock->stop()) {
        return call();
    }
    arrive(*clock);
    membership.team->wait_at_barrier(clock->watch(), false);
    ++membership.barriers;
    const Word result = call();
    clock->watch().set_idle(false);
    clock->take(membership.team->leave(membership.phase));
    if (!clock->calls_mpi()) {
        clock->forget_sleep();
    }
    clock->start();
    return result;
}

Word wait_uncounted(const RuntimeCall& call) {
    const ClockStop clock{clock_in_team()};
    return call();
}

Word take_lock(const RuntimeCall& call, const void* lock) {
    const ClockStop clock{RankThreads::current()};
    const Word result = call();
    if (clock) {
        note_locked(*clock, lock);
    }
    return result;
}

Word release_lock(const RuntimeCall& call, const void* lock) {
    const ClockStop clock{RankThreads::current()};
    if (clock) {
        note_unlocking(*clock, lock);
    }
    return call();
}

Word enter_ordered(const RuntimeCall& call) {
    const ClockStop clock{clock_in_team()};
    const Word result = call();
    if (clock) {
        clock->take(membership.team->ordered());
    }
    return result;
}

Word leave_ordered(const RuntimeCall& call) {
    const ClockStop clock{clock_in_team()};
    if (clock) {
        membership.team->set_ordered(clock->give());
    }
    return call();
}

Word take_chunk(const RuntimeCall& call, Word found) {
    // Shorter chunks are measured together.
    constexpr HostDuration shortest = std::chrono::microseconds{10};
    ThreadClock* const thread = clock_in_team();
    std::optional<Word> result;
    if (thread != nullptr && membership.chunk &&
        HostClock::now() - membership.chunk->began < shortest) {
        ++membership.chunk->merged;
        if (result = call(); (*result & found) != 0) {
            return *result;
        }
    }
    const ClockStop clock{thread};
    if (clock) {
        end_chunk(*clock);
    }
    result = result ? *result : call();
    if (clock && (*result & found) != 0) {
        begin_chunk(*clock);
    }
    return *result;
}

Word wait_for_tasks(const RuntimeCall& call) {
    const ClockStop clock{clock_in_team()};
    const Word result = call();
    if (clock && (membership.tasks > 0 || membership.chunk)) {
        note_dependence();
    } else if (clock) {
        clock->take(membership.team->wait_for_tasks());
    }
    return result;
}

Word pooled_task(Word task) {
    static constexpr auto functions = stand_ins(std::make_index_sequence<task_functions.size()>{});
    ThreadClock* const thread = clock_in_team();
    if (thread == nullptr || task == 0) {
        return task;
    }
    if (!membership.team->has_tasks()) {
        if (const ClockStop clock{thread}) {
            membership.team->note_first_task(clock->now());
        }
    }
    auto* const function = reinterpret_cast<EntryPoint*>(task); // NOLINT(performance-no-int-to-ptr)
    for (std::size_t place = 0; place < functions.size(); ++place) {
        EntryPoint* known = task_functions.at(place).load();
        if ((known == nullptr &&
             task_functions.at(place).compare_exchange_strong(known, function)) ||
            known == function) {
            return reinterpret_cast<Word>(functions.at(place));
        }
    }
    RankThreads::get().note_unmeasured_tasks();
    return task;
}

void note_dependence() {
    if (clock_in_team() != nullptr) {
        RankThreads::get().note_dependent_tasks();
    }
}

void note_pooled_hold(const void* lock, Duration length) {
    if (membership.team) {
        membership.team->add_hold(lock, length);
    }
}

bool& is_loop_pooled() {
    return membership.is_loop_pooled;
}

} // namespace vtime
