// The application's other clocks, on two ranks of fixtures/example.toml.
#include "tests/programs/harness.hpp"

#include <dlfcn.h>
#include <semaphore.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <chrono>
#include <condition_variable>
#include <csignal>
#include <future>
#include <thread>

namespace {

using namespace std::chrono_literals;
using Clock = double (*)();

double seconds_of(const timespec& time) {
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) * ns;
}

template <clockid_t clock> double posix_clock() {
    timespec time{};
    clock_gettime(clock, &time);
    return seconds_of(time);
}

template <class Chrono> double chrono_clock() {
    return std::chrono::duration<double>{Chrono::now().time_since_epoch()}.count();
}

double time_of_day() {
    timeval time{};
    gettimeofday(&time, nullptr);
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) * us;
}

double c11_clock() {
    timespec time{};
    EXPECT(timespec_get(&time, TIME_UTC) == TIME_UTC);
    return seconds_of(time);
}

double whole_seconds() {
    return static_cast<double>(time(nullptr));
}

double host_clock() {
    timespec time{};
    syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &time);
    return seconds_of(time);
}

// With network.latency=500s: 1,000 s pass, and none on the host.
double across_a_barrier(Clock clock) {
    const double before = clock();
    MPI_Barrier(MPI_COMM_WORLD);
    return clock() - before;
}

void all_follow() {
    for (const Clock clock :
         {posix_clock<CLOCK_REALTIME>, posix_clock<CLOCK_MONOTONIC>, posix_clock<CLOCK_BOOTTIME>,
          posix_clock<CLOCK_MONOTONIC_RAW>, posix_clock<CLOCK_REALTIME_COARSE>,
          chrono_clock<std::chrono::steady_clock>, chrono_clock<std::chrono::system_clock>,
          time_of_day, c11_clock}) {
        EXPECT_NEAR(across_a_barrier(clock), 1000, 2 * us);
    }
    EXPECT_NEAR(across_a_barrier(whole_seconds), 1000, 1);
    EXPECT(across_a_barrier(posix_clock<CLOCK_PROCESS_CPUTIME_ID>) < 30);
    EXPECT(across_a_barrier(posix_clock<CLOCK_THREAD_CPUTIME_ID>) < 30);
}

void opened_later() {
    EXPECT(dlopen("libgomp.so.1", RTLD_NOW | RTLD_NOLOAD) == nullptr);
    void* const library = dlopen("libgomp.so.1", RTLD_NOW);
    EXPECT(library != nullptr);
    EXPECT_NEAR(across_a_barrier(reinterpret_cast<Clock>(dlsym(library, "omp_get_wtime"))), 1000,
                2 * us);
}

// With clocks=mpi.
void only_mpi_follows() {
    EXPECT_NEAR(across_a_barrier(MPI_Wtime), 1000, 2 * us);
    EXPECT(across_a_barrier(time_of_day) < 30);
}

timespec in_100_ms(clockid_t clock) {
    timespec time{};
    clock_gettime(clock, &time);
    time.tv_nsec += 100'000'000;
    return {time.tv_sec + time.tv_nsec / 1'000'000'000, time.tv_nsec % 1'000'000'000};
}

void wait_on_condition() {
    std::mutex mutex;
    std::unique_lock lock{mutex};
    EXPECT(!std::condition_variable{}.wait_for(lock, 100ms, [] { return false; }));
}

void wait_on_future() {
    std::promise<void> promise;
    EXPECT(promise.get_future().wait_for(100ms) == std::future_status::timeout);
}

void wait_on_semaphore() {
    sem_t semaphore;
    sem_init(&semaphore, 0, 0);
    const timespec deadline = in_100_ms(CLOCK_REALTIME);
    EXPECT(sem_timedwait(&semaphore, &deadline) == -1 && errno == ETIMEDOUT);
}

void sleep_until_deadline() {
    const timespec deadline = in_100_ms(CLOCK_MONOTONIC);
    EXPECT(clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, nullptr) == 0);
}

void wait_on_timer() {
    const int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    const itimerspec setting{{}, in_100_ms(CLOCK_MONOTONIC)};
    timerfd_settime(timer, TFD_TIMER_ABSTIME, &setting, nullptr);
    std::uint64_t expiries = 0;
    EXPECT(read(timer, &expiries, sizeof expiries) > 0);
}

// Untranslated, these would return at once while virtual time is behind the host's, and wait for
// 1,000 s when it is ahead.
void timed_waits() {
    usleep(300'000);
    for (int round = 0; round < 2; ++round) {
        for (const auto wait : {wait_on_condition, wait_on_future, wait_on_semaphore,
                                sleep_until_deadline, wait_on_timer}) {
            const double start = host_clock();
            round == 0 ? wait() : std::thread{wait}.join();
            EXPECT(host_clock() - start > 99 * ms);
        }
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

// Whatever the speedup, and with compute=off, a timeout is neither counted twice nor by the host.
void length_of_a_timeout() {
    const double start = chrono_clock<std::chrono::steady_clock>();
    wait_on_condition();
    const bool exact = std::getenv("OMPI_MCA_pml_vtime_compute") != nullptr;
    EXPECT_NEAR(chrono_clock<std::chrono::steady_clock>() - start, 100 * ms,
                exact ? 1 * us : 60 * ms);
}

// With node.cpu_speedup=0.1, which must not stretch the main thread's sleep for another thread.
void never_ahead_on_another_thread() {
    double seen = 0;
    std::thread{[&] {
        usleep(100'000);
        seen = posix_clock<CLOCK_MONOTONIC>();
    }}.join();
    EXPECT_NEAR(posix_clock<CLOCK_MONOTONIC>() - seen, 45 * ms, 45 * ms);
}

// With TEST_THREAD_MULTIPLE. MPI calls are serialised, and clock reads need not be.
void reads_beside_mpi_calls() {
    std::mutex mpi;
    const auto work = [&] {
        for (int step = 0; step < 20'000; ++step) {
            for (int read = 0; read < 5; ++read) {
                posix_clock<CLOCK_MONOTONIC>();
            }
            const std::lock_guard lock{mpi};
            MPI_Sendrecv(nullptr, 0, MPI_BYTE, 0, 0, nullptr, 0, MPI_BYTE, 0, 0, MPI_COMM_SELF,
                         MPI_STATUS_IGNORE);
        }
    };
    std::thread second{work};
    work();
    second.join();
}

// A profiler's signal handler reads the clock, also in the middle of vtime.
void signal_handler() {
    static volatile std::sig_atomic_t reads = 0;
    EXPECT(std::signal(SIGALRM, [](int) { reads = reads + (time(nullptr) > 0 ? 1 : 0); }) !=
           SIG_ERR);
    const itimerval often{{0, 100}, {0, 100}};
    setitimer(ITIMER_REAL, &often, nullptr);
    for (double last = 0; reads < 2000;) {
        const double now = MPI_Wtime();
        EXPECT(now >= last);
        last = now;
        MPI_Barrier(MPI_COMM_SELF);
    }
    const itimerval never{};
    setitimer(ITIMER_REAL, &never, nullptr);
}

thread_local long allocations = 0;

// A signal may have interrupted malloc, and some allocators read the clock themselves.
void reads_allocate_nothing() {
    const long before = allocations;
    for (int read = 0; read < 20; ++read) {
        for (const double start = posix_clock<CLOCK_THREAD_CPUTIME_ID>();
             posix_clock<CLOCK_THREAD_CPUTIME_ID>() < start + 1e-3;) {
        }
        EXPECT(time(nullptr) > 0);
    }
    EXPECT(allocations == before);
    // This shows that the plugin's allocations are counted.
    MPI_Comm copy = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    MPI_Barrier(copy);
    MPI_Comm_free(&copy);
    EXPECT(allocations > before);
}

} // namespace

// Inlined, they would look to GCC like a mix of new and free.
[[gnu::noinline]] void* operator new(std::size_t bytes) {
    ++allocations;
    return std::malloc(std::max<std::size_t>(bytes, 1));
}
[[gnu::noinline]] void operator delete(void* memory) noexcept {
    std::free(memory);
}
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*bytes*/) noexcept {
    std::free(memory);
}

int main(int argc, char** argv) {
    return harness::run(argc, argv,
                        {CASE(all_follow), CASE(opened_later), CASE(only_mpi_follows),
                         CASE(timed_waits), CASE(length_of_a_timeout),
                         CASE(never_ahead_on_another_thread), CASE(reads_beside_mpi_calls),
                         CASE(signal_handler), CASE(reads_allocate_nothing)});
}
