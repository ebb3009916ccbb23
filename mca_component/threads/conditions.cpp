// Condition variables and pthread barriers: a thread that waits there gets the time of its waker.
#include "mca_component/threads/entry_points.hpp"
#include "mca_component/threads/locks.hpp"
#include "mca_component/threads/threads.hpp"

#include <boost/intrusive/list.hpp>

namespace vtime {
namespace {

// On its thread's stack, and in the list of all waiters while it lives.
struct Waiter : boost::intrusive::list_base_hook<> {
    Waiter(const void* waited_at, const void* its_mutex, const ThreadStamp& now);
    Waiter(const Waiter&) = delete;
    Waiter& operator=(const Waiter&) = delete;
    ~Waiter();

    const void* object;
    const void* mutex; // null at a barrier
    ThreadStamp arrival;
    std::optional<ThreadStamp> waker;
    ThreadStamp last_unlock; // of the mutex, at the signal
};

std::mutex waiters_mutex;

// The oldest first. Never destroyed, since threads may still wait when the process exits.
boost::intrusive::list<Waiter>& all_waiters() {
    static auto* const list = new boost::intrusive::list<Waiter>;
    return *list;
}

Waiter::Waiter(const void* waited_at, const void* its_mutex, const ThreadStamp& now)
    : object{waited_at}, mutex{its_mutex}, arrival{now} {
    const std::lock_guard lock{waiters_mutex};
    all_waiters().push_back(*this);
}

Waiter::~Waiter() {
    const std::lock_guard lock{waiters_mutex};
    all_waiters().erase(all_waiters().iterator_to(*this));
}

// The rest need the mutex.
template <class Visitor> void for_each_unwoken(const void* object, Visitor visit) {
    for (Waiter& waiter : all_waiters()) {
        if (waiter.object == object && !waiter.waker) {
            visit(waiter);
        }
    }
}

ThreadStamp last_arrival_at(const void* object) {
    ThreadStamp last;
    for_each_unwoken(object, [&last](const Waiter& waiter) { last.merge(waiter.arrival); });
    return last;
}

// A signal is noted for the oldest waiter, but libc may have woken another.
void take_signal_of_another(Waiter& woken) {
    for (Waiter& other : all_waiters()) {
        if (other.object == woken.object && other.waker && !woken.waker) {
            std::swap(woken.waker, other.waker);
            woken.last_unlock = other.last_unlock;
        }
    }
}

template <auto wait, class... Deadline>
int wait_at_condition(pthread_cond_t* condition, pthread_mutex_t* mutex, Deadline... deadline) {
    const ClockStop clock{RankThreads::follow()};
    if (!clock) {
        return wait(condition, mutex, deadline...);
    }
    note_unlocking(*clock, mutex);
    note_condition(*clock, mutex);
    Waiter waiter{condition, mutex, clock->give()};
    clock->begin_wait();
    const int status = wait(condition, mutex, deadline...);
    std::unique_lock lock{waiters_mutex};
    if (status == 0) {
        take_signal_of_another(waiter);
    }
    waiter.object = nullptr;
    lock.unlock();
    clock->end_wait(waiter.waker);
    if (waiter.waker) {
        clock->owe(waiter.last_unlock);
        clock->pay();
    }
    note_locked(*clock, mutex);
    return status;
}

// A broadcast usually ends a round, of a barrier or of a pool's work. So it waits for the waiters.
template <auto signal, bool wakes_all> int signal_condition(pthread_cond_t* condition) {
    const ClockStop clock{RankThreads::follow()};
    if (clock) {
        const std::lock_guard lock{waiters_mutex};
        if (wakes_all) {
            clock->catch_up_with(last_arrival_at(condition));
            clock->pay();
        }
        note_signal(*clock);
        const ThreadStamp now = clock->give();
        bool wakes = true;
        for_each_unwoken(condition, [&](Waiter& waiter) {
            if (std::exchange(wakes, wakes_all)) {
                waiter.waker = now;
                waiter.last_unlock = last_unlock_of(waiter.mutex);
            }
        });
    }
    return signal(condition);
}

// When the first thread leaves, all of its round have arrived, and none of the next.
int wait_at_barrier(pthread_barrier_t* barrier) {
    const ClockStop clock{RankThreads::follow()};
    if (!clock) {
        return pthread_barrier_wait(barrier);
    }
    Waiter waiter{barrier, nullptr, clock->give()};
    clock->begin_wait();
    const int status = pthread_barrier_wait(barrier);
    std::unique_lock lock{waiters_mutex};
    int arrived = 0;
    if (!waiter.waker) {
        const ThreadStamp last = last_arrival_at(barrier);
        for_each_unwoken(barrier, [&](Waiter& each) {
            each.waker = last;
            ++arrived;
        });
    }
    lock.unlock();
    // If it was alone, it has waited for other processes.
    clock->end_wait(arrived == 1 ? std::nullopt : waiter.waker);
    return status;
}

} // namespace

int followed_cond_timedwait(pthread_cond_t* condition, pthread_mutex_t* mutex,
                            const timespec* end) {
    return wait_at_condition<pthread_cond_timedwait>(condition, mutex, end);
}

int followed_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock,
                            const timespec* end) {
    return wait_at_condition<pthread_cond_clockwait>(condition, mutex, clock, end);
}

std::vector<Rebinding> condition_rebindings() {
    all_waiters();
    return {rebinding("pthread_cond_wait", wait_at_condition<pthread_cond_wait>),
            rebinding("pthread_cond_signal", signal_condition<pthread_cond_signal, false>),
            rebinding("pthread_cond_broadcast", signal_condition<pthread_cond_broadcast, true>),
            rebinding("pthread_barrier_wait", wait_at_barrier)};
}

} // namespace vtime
