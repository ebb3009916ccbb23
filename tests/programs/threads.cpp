// pthreads, through the C++ library too. Work is defined on each thread's CPU clock, so the
// expected times, in units of that work, hold on any cores.
#include "tests/programs/harness.hpp"

#include <semaphore.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <ctime>
#include <future>
#include <mutex>
#include <thread>

namespace {

constexpr double unit = 2 * ms;
constexpr int team = 8;

double cpu_seconds() {
    timespec now{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) * ns;
}

void work(double units) {
    const double end = cpu_seconds() + units * unit;
    while (cpu_seconds() < end) {
    }
}

// A pause of the host can count as time, and lengthens the try that it falls in. Making eight
// threads takes time too, the more so under a sanitizer.
template <class Work> void expect_units(double units, Work run) {
    double quickest = 1e9;
    for (int attempt = 0; attempt < 3 || (attempt < 20 && quickest > 1.3 * units); ++attempt) {
        const double start = MPI_Wtime();
        run();
        quickest = std::min(quickest, (MPI_Wtime() - start) / unit);
    }
    EXPECT_NEAR(quickest, 1.125 * units, 0.175 * units);
}

template <class Part> void run_team(Part part) {
    std::vector<std::jthread> threads;
    threads.reserve(team);
    for (int number = 0; number < team; ++number) {
        threads.emplace_back(part, number);
    }
}

void joins() {
    expect_units(5, [] {
        work(1);
        run_team([](int number) { work(number == 2 ? 4 : 1); });
    });
}

// In each phase another thread is the slowest.
void barriers() {
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, nullptr, team);
    expect_units(6, [&barrier] {
        run_team([&barrier](int number) {
            for (int phase = 0; phase < 2; ++phase) {
                work(number == 3 * phase + 1 ? 3 : 0.5);
                pthread_barrier_wait(&barrier);
            }
        });
    });
    pthread_barrier_destroy(&barrier);
}

void mutexes() {
    std::mutex mutex;
    expect_units(5, [&mutex] {
        run_team([&mutex](int /*number*/) {
            work(1);
            const std::lock_guard lock{mutex};
            work(0.5);
        });
    });
}

void pool() {
    std::mutex mutex;
    std::condition_variable started;
    std::condition_variable finished;
    int round = 0;
    int busy = 0;
    std::jthread workers{[&] {
        run_team([&](int number) {
            std::unique_lock lock{mutex};
            for (int own = 0; started.wait(lock, [&] { return round != own; }), round > 0;) {
                own = round;
                lock.unlock();
                work(number == own % team ? 2 : 1);
                lock.lock();
                if (--busy == 0) {
                    finished.notify_one();
                }
            }
        });
    }};
    expect_units(6, [&] {
        for (int step = 0; step < 2; ++step) {
            work(1);
            std::unique_lock lock{mutex};
            ++round;
            busy = team;
            started.notify_all();
            finished.wait_for(lock, std::chrono::minutes{1}, [&] { return busy == 0; });
        }
    });
    const std::lock_guard lock{mutex};
    round = -1;
    started.notify_all();
}

// On the host, the worker starts only when its work is ready, and so it never waits.
void late_worker() {
    std::mutex mutex;
    std::condition_variable ready;
    expect_units(3, [&] {
        std::atomic<bool> may_start = false;
        bool is_ready = false;
        const std::jthread worker{[&] {
            while (!may_start) {
                std::this_thread::yield();
            }
            std::unique_lock lock{mutex};
            ready.wait(lock, [&] { return is_ready; });
            lock.unlock();
            work(1);
        }};
        work(2);
        const std::lock_guard lock{mutex};
        is_ready = true;
        ready.notify_one();
        may_start = true;
    });
}

// Four items through two stages.
void pipeline() {
    sem_t items;
    sem_init(&items, 0, 0);
    expect_units(5, [&items] {
        const std::jthread producer{[&items] {
            for (int item = 0; item < 4; ++item) {
                work(1);
                sem_post(&items);
            }
        }};
        for (int item = 0; item < 4; ++item) {
            sem_wait(&items);
            work(1);
        }
    });
    sem_destroy(&items);
}

// Its sleeps add up to the host's time, which is longer than the rank's.
void monitor() {
    expect_units(4, [] {
        const std::jthread sleeper{[](const std::stop_token& token) {
            while (!token.stop_requested()) {
                usleep(100);
            }
        }};
        run_team([](int /*number*/) { work(4); });
    });
}

void never_joined() {
    static std::atomic<bool> is_done{false};
    std::thread{[] {
        work(30);
        is_done = true;
    }}.detach();
    expect_units(2, [] { work(2); });
    while (!is_done) {
        usleep(1000);
    }
}

void future() {
    std::packaged_task task{[] { work(20); }};
    const std::future<void> done = task.get_future();
    const std::jthread worker{std::move(task)};
    done.wait();
}

// Rank 1 can write only once rank 0's clock has passed its receive, and rank 0 waits meanwhile.
void waits_for_other_rank() {
    if (rank == 0) {
        std::thread{[] {
            while (access("written", F_OK) != 0) {
                usleep(5000);
            }
        }}.join();
    } else {
        work(5);
        int found = 0;
        MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
        EXPECT(std::fclose(std::fopen("written", "w")) == 0);
    }
}

} // namespace

int main(int argc, char** argv) {
    if (argc > 1 && std::string_view{argv[1]} == "all") {
        return harness::run(argc, argv,
                            {CASE(joins), CASE(barriers), CASE(mutexes), CASE(pool),
                             CASE(late_worker), CASE(pipeline), CASE(monitor)});
    }
    return harness::run(argc, argv, {CASE(never_joined), CASE(future), CASE(waits_for_other_rank)});
}
