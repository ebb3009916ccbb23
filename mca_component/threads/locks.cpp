#include "mca_component/threads/locks.hpp"

#include "coordination/clock/threads/rank_threads.hpp"
#include "mca_component/threads/address_table.hpp"
#include "mca_component/threads/entry_points.hpp"
#include "mca_component/threads/regions.hpp"

namespace vtime {
namespace {

struct LockHistory {
    bool has_condition = false;
    ThreadStamp last_unlock;
    ThreadStamp last_unlock_after_mpi;
    // The first by the holder of the rank's clock, since so many threads had been created.
    Instant first_signal;
    std::uint64_t threads_before_signal = 0;
    ResourceSchedule holds;

    void note_unlock(const ThreadStamp& now) {
        if (now.awake >= last_unlock.at) {
            last_unlock = {.at = now.awake, .awake = now.awake, .origins = now.origins};
        }
    }
    void clear() {
        has_condition = false;
        last_unlock = last_unlock_after_mpi = {};
        first_signal = {};
        threads_before_signal = 0;
        holds.clear();
    }
};
AddressTable<LockHistory> lock_histories;
std::atomic<std::uint64_t> threads_created{0};

struct Hold {
    const void* lock = nullptr;
    HoldStart start;
    int depth = 0;
};
thread_local std::array<Hold, 8> own_holds;
thread_local const void* last_locked = nullptr;
thread_local bool has_met_condition = false;

// Null finds a free place.
Hold* find_hold(const void* lock) {
    Hold* const hold = std::ranges::find(own_holds, lock, &Hold::lock);
    return hold != own_holds.end() ? hold : nullptr;
}

// To measure a hold takes many times as long as the mutex does. So that is left off once a thread
// has held it briefly many times in a row. Mutexes that share a place are only measured more often.
class MutexUse {
public:
    static MutexUse& of(const void* mutex) {
        static constinit std::array<MutexUse, 4096> uses;
        return uses.at(hash_of_address(mutex) % uses.size());
    }

    [[nodiscard]] bool is_brief_for(const ThreadClock* thread) const {
        return thread_.load(std::memory_order_relaxed) == thread &&
               brief_holds_.load(std::memory_order_relaxed) >= 16;
    }
    void note(const ThreadClock* thread, bool was_brief) {
        brief_holds_ = thread_.exchange(thread) == thread && was_brief ? brief_holds_ + 1 : 0;
    }

private:
    std::atomic<const ThreadClock*> thread_{nullptr};
    std::atomic<unsigned> brief_holds_{0};
};

const void* address_of(const volatile void* mutex) {
    return const_cast<const void*>(mutex); // NOLINT(cppcoreguidelines-pro-type-const-cast)
}

// A thread that starts late on the host finds its first work ready. On the modelled machine it
// would have been waiting for the signal.
void await_missed_signal(ThreadClock& clock, const void* mutex) {
    if (has_met_condition || clock.calls_mpi() || clock.is_pooling()) {
        return;
    }
    lock_histories.visit(mutex, [&clock](const LockHistory& history) {
        has_met_condition = history.has_condition;
        clock.delay(std::max(history.first_signal - clock.now().at, Duration{}));
    });
}

template <auto lock, auto try_lock, class Mutex> int lock_mutex(Mutex* mutex) {
    ThreadClock* const thread = RankThreads::current();
    if (thread == nullptr) {
        return lock(mutex);
    }
    const void* const address = address_of(mutex);
    last_locked = address;
    if (MutexUse::of(address).is_brief_for(thread) && find_hold(address) == nullptr) {
        if (const int status = try_lock(mutex); status != EBUSY) {
            return status;
        }
    }
    const ClockStop clock{thread};
    const int status = lock(mutex);
    if (clock && status == 0) {
        await_missed_signal(*clock, address);
        note_locked(*clock, address);
        clock->owe(last_unlock_of(address));
    }
    return status;
}

template <auto try_lock, class Mutex> int try_lock_mutex(Mutex* mutex) {
    const int status = try_lock(mutex);
    ThreadClock* const thread = status == 0 ? RankThreads::current() : nullptr;
    const void* const address = address_of(mutex);
    if (thread == nullptr ||
        (MutexUse::of(address).is_brief_for(thread) && find_hold(address) == nullptr)) {
        return status;
    }
    if (const ClockStop clock{thread}) {
        note_locked(*clock, address);
    }
    return status;
}

template <auto unlock, class Mutex> int unlock_mutex(Mutex* mutex) {
    ThreadClock* const thread = RankThreads::current();
    if (thread == nullptr || find_hold(address_of(mutex)) == nullptr) {
        return unlock(mutex);
    }
    const ClockStop clock{thread};
    if (clock) {
        note_unlocking(*clock, address_of(mutex));
    }
    return unlock(mutex);
}

} // namespace

void note_locked(ThreadClock& clock, const void* lock) {
    if (Hold* const again = find_hold(lock)) {
        ++again->depth;
    } else if (Hold* const hold = find_hold(nullptr)) {
        *hold = {lock, begin_hold(clock, lock), 1};
    }
}

void note_unlocking(ThreadClock& clock, const void* lock) {
    if (Hold* const hold = find_hold(lock); hold != nullptr && --hold->depth == 0) {
        book_hold(clock, lock, std::exchange(*hold, {}).start);
    }
}

HoldStart begin_hold(ThreadClock& clock, const void* lock) {
    const auto [unlock, free] = lock_histories.visit(lock, [&clock](const LockHistory& history) {
        const ThreadStamp& last = history.last_unlock_after_mpi;
        return std::pair{last, history.holds.first_idle(std::max(last.at, clock.now().at))};
    });
    clock.enter_lock(unlock, free);
    return HoldStart{clock};
}

void book_hold(ThreadClock& clock, const void* lock, HoldStart start) {
    constexpr Duration brief = std::chrono::microseconds{1};
    const Duration length = std::max(clock.now().at - start.at, Duration{});
    const bool has_called_mpi = start.precedes_mpi_call(clock);
    bool has_condition = false;
    if (clock.is_pooling()) {
        note_pooled_hold(lock, length);
    } else {
        has_condition = lock_histories.visit(lock, [&](LockHistory& history) {
            if (has_called_mpi) {
                // Its length includes its wait for the others, so only they give way.
                history.holds.book(start.at, length, std::numeric_limits<std::uint32_t>::max());
                history.last_unlock_after_mpi = clock.give();
            } else {
                if (!history.holds.remembers(start.at)) {
                    RankThreads::get().count_guess(length);
                }
                clock.delay(history.holds.book(start.at, length, 1) - start.at - length);
            }
            history.note_unlock(clock.now());
            return history.has_condition;
        });
    }
    MutexUse::of(lock).note(&clock, length < brief && !has_condition && !has_called_mpi);
    if (std::ranges::all_of(own_holds, std::logical_not{}, &Hold::lock)) {
        clock.leave_all_locks();
    }
}

void note_condition(ThreadClock& clock, const void* mutex) {
    const void* const lock = mutex != nullptr ? mutex : last_locked;
    has_met_condition = true;
    if (lock != nullptr) {
        MutexUse::of(lock).note(&clock, false);
        lock_histories.visit(lock, [&clock](LockHistory& history) {
            history.has_condition = true;
            history.note_unlock(clock.now());
        });
    }
}

void note_signal(ThreadClock& clock) {
    note_condition(clock, nullptr);
    if (last_locked != nullptr && clock.calls_mpi()) {
        lock_histories.visit(last_locked, [&clock](LockHistory& history) {
            if (const std::uint64_t threads = threads_created;
                std::exchange(history.threads_before_signal, threads) != threads) {
                history.first_signal = clock.now().at;
            }
        });
    }
}

void note_thread_creation() {
    ++threads_created;
}

ThreadStamp last_unlock_of(const void* mutex) {
    return lock_histories.visit(mutex, [](const LockHistory& history) {
        return history.has_condition ? history.last_unlock : ThreadStamp{};
    });
}

std::vector<Rebinding> mutex_rebindings() {
    return {
        rebinding("pthread_mutex_lock",
                  lock_mutex<pthread_mutex_lock, pthread_mutex_trylock, pthread_mutex_t>),
        rebinding("pthread_mutex_trylock", try_lock_mutex<pthread_mutex_trylock, pthread_mutex_t>),
        rebinding("pthread_spin_trylock", try_lock_mutex<pthread_spin_trylock, pthread_spinlock_t>),
        rebinding("pthread_mutex_unlock", unlock_mutex<pthread_mutex_unlock, pthread_mutex_t>),
        rebinding("pthread_spin_lock",
                  lock_mutex<pthread_spin_lock, pthread_spin_trylock, pthread_spinlock_t>),
        rebinding("pthread_spin_unlock", unlock_mutex<pthread_spin_unlock, pthread_spinlock_t>)};
}

} // namespace vtime
