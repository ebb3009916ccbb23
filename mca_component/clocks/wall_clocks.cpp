// libc's wall clocks in virtual time, and its timed waits, whose deadlines are on those clocks.
#include "mca_component/clocks/clocks.hpp"
#include "mca_component/clocks/rebinding.hpp"
#include "mca_component/compat/guarded.hpp"
#include "mca_component/threads/threads.hpp"

#include <linux/futex.h>
#include <mqueue.h>
#include <semaphore.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <threads.h>

#include <algorithm>
#include <tuple>

namespace vtime {
namespace {

using std::chrono::duration_cast;

WallClockOrigins origins;
Instant (*time_source)() = nullptr;

Instant read_source() {
    return time_source();
}

// A wait that has timed out must find its deadline passed, or the caller waits again and, with
// compute=off, for ever. Each thread's wall clocks are ahead by what that has taken.
thread_local HostDuration lead{};

HostDuration since_origin(Instant now) {
    return duration_cast<HostDuration>(now.time_since_epoch()) + lead;
}

timespec read_wall_clock(clockid_t clock) {
    return to_timespec(origins.at(clock) + since_origin(guarded<read_source>()));
}

// This object's own calls go to libc's originals.
int virtual_clock_gettime(clockid_t clock, timespec* time) {
    if (!WallClockOrigins::is_wall_clock(clock)) {
        return clock_gettime(clock, time);
    }
    *time = read_wall_clock(clock);
    return 0;
}

int virtual_gettimeofday(timeval* time, void* zone) {
    timeval real{};
    const int status =
        zone != nullptr ? gettimeofday(&real, static_cast<struct timezone*>(zone)) : 0;
    if (time != nullptr) {
        const timespec now = read_wall_clock(CLOCK_REALTIME);
        *time = {now.tv_sec, now.tv_nsec / 1000};
    }
    return status;
}

time_t virtual_time(time_t* place) {
    const time_t now = read_wall_clock(CLOCK_REALTIME).tv_sec;
    if (place != nullptr) {
        *place = now;
    }
    return now;
}

int virtual_timespec_get(timespec* time, int base) {
    if (base != TIME_UTC) {
        return timespec_get(time, base);
    }
    *time = read_wall_clock(CLOCK_REALTIME);
    return base;
}

// A virtual deadline, moved to the real clock so that the wait keeps its length. All wall clocks
// are equally far from their real counterparts, so it does not matter which one it is on.
class Deadline {
public:
    explicit Deadline(const timespec* given) : pointer_{given} {
        constexpr time_t far_future = time_t{1} << 33U;
        if (given == nullptr || given->tv_sec <= 0 || given->tv_sec >= far_future ||
            given->tv_nsec < 0 || given->tv_nsec >= std::nano::den) {
            return;
        }
        const HostDuration time =
            std::chrono::seconds{given->tv_sec} + HostDuration{given->tv_nsec};
        const HostDuration now = since_origin(guarded<read_source>());
        const HostDuration real_now =
            HostClock::now().time_since_epoch() - origins.at(CLOCK_MONOTONIC);
        real_ = to_timespec(std::max(time + real_now - now, HostDuration{1}));
        // Waits are on one of two clocks, decades apart.
        const bool is_date = time > origins.at(CLOCK_REALTIME) / 2 + now;
        since_origin_ = time - origins.at(is_date ? CLOCK_REALTIME : CLOCK_MONOTONIC);
        pointer_ = &real_;
    }
    Deadline(const Deadline&) = delete;
    Deadline& operator=(const Deadline&) = delete;

    [[nodiscard]] const timespec* real() const { return pointer_; }

    void has_passed() const {
        if (pointer_ == &real_) {
            lead += std::max(since_origin_ - since_origin(guarded<read_source>()), HostDuration{});
        }
    }

private:
    const timespec* pointer_;
    timespec real_{};
    HostDuration since_origin_{};
};

// How a function says that it has timed out.
enum class Timeout { result, in_errno, c11 };

template <auto function, Timeout timeout, class Result, class... Arguments>
Result wait_until(Arguments... given) {
    std::tuple arguments{given...};
    const Deadline deadline{std::get<const timespec*>(arguments)};
    std::get<const timespec*>(arguments) = deadline.real();
    const Result result = std::apply(function, arguments);
    if (timeout == Timeout::in_errno
            ? result == -1 && errno == ETIMEDOUT
            : result == (timeout == Timeout::c11 ? int{thrd_timedout} : ETIMEDOUT)) {
        deadline.has_passed();
    }
    return result;
}

template <auto function, Timeout timeout, class Result, class... Arguments>
auto waiter_like(Result (* /*signature*/)(Arguments...)) {
    return wait_until<function, timeout, Result, Arguments...>;
}

// A sleep does not move the lead: with compute=off it costs nothing.
int virtual_clock_nanosleep(clockid_t clock, int flags, const timespec* time, timespec* left) {
    if ((flags & TIMER_ABSTIME) == 0 || !WallClockOrigins::is_wall_clock(clock)) {
        return clock_nanosleep(clock, flags, time, left);
    }
    return clock_nanosleep(clock, flags, Deadline{time}.real(), left);
}

template <auto function, class Timer>
int set_timer(Timer timer, int flags, const itimerspec* setting, itimerspec* old) {
    static_assert(TFD_TIMER_ABSTIME == TIMER_ABSTIME);
    if ((flags & TIMER_ABSTIME) == 0 || setting == nullptr) {
        return function(timer, flags, setting, old);
    }
    const itimerspec real{setting->it_interval, *Deadline{&setting->it_value}.real()};
    return function(timer, flags, &real, old);
}

// libstdc++'s futures and Rust's locks wait on a futex by themselves.
long virtual_syscall(long number, long a, long b, long c, const timespec* d, long e, long f) {
    if (number != SYS_futex || (b & FUTEX_CMD_MASK & 0xff) != FUTEX_WAIT_BITSET) {
        return syscall(number, a, b, c, d, e, f);
    }
    return wait_until<syscall, Timeout::in_errno, long>(number, a, b, c, d, e, f);
}

#define VTIME_WAIT_IN(symbol, function, timeout)                                                   \
    rebinding(#symbol, waiter_like<function, Timeout::timeout>(function))
#define VTIME_WAIT(function, timeout) VTIME_WAIT_IN(function, function, timeout)

} // namespace

void redirect_wall_clocks(const WallClockOrigins& at_zero, Instant (*read)()) {
    origins = at_zero;
    time_source = read;
    const std::array rebindings{
        rebinding("clock_gettime", virtual_clock_gettime),
        rebinding("gettimeofday", virtual_gettimeofday),
        rebinding("time", virtual_time),
        rebinding("timespec_get", virtual_timespec_get),
        rebinding("clock_nanosleep", virtual_clock_nanosleep),
        rebinding("timer_settime", set_timer<timer_settime, timer_t>),
        rebinding("timerfd_settime", set_timer<timerfd_settime, int>),
        rebinding("syscall", virtual_syscall),
        VTIME_WAIT_IN(pthread_cond_timedwait, followed_cond_timedwait, result),
        VTIME_WAIT_IN(pthread_cond_clockwait, followed_cond_clockwait, result),
        VTIME_WAIT(pthread_mutex_timedlock, result),
        VTIME_WAIT(pthread_mutex_clocklock, result),
        VTIME_WAIT(pthread_rwlock_timedrdlock, result),
        VTIME_WAIT(pthread_rwlock_timedwrlock, result),
        VTIME_WAIT(pthread_rwlock_clockrdlock, result),
        VTIME_WAIT(pthread_rwlock_clockwrlock, result),
        VTIME_WAIT(pthread_timedjoin_np, result),
        VTIME_WAIT(pthread_clockjoin_np, result),
        VTIME_WAIT_IN(sem_timedwait, followed_sem_timedwait, in_errno),
        VTIME_WAIT_IN(sem_clockwait, followed_sem_clockwait, in_errno),
        VTIME_WAIT(mq_timedsend, in_errno),
        VTIME_WAIT(mq_timedreceive, in_errno),
        VTIME_WAIT(cnd_timedwait, c11),
        VTIME_WAIT(mtx_timedlock, c11),
    };
    rebind_libc_functions(rebindings, is_under_application);
}

} // namespace vtime
