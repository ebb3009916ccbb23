// MPI_THREAD_MULTIPLE, on two ranks of the example platform. There a short message takes 100 us,
// and a megabyte 10 ms, after 200 us of handshake.
#include "tests/programs/harness.hpp"

#include <semaphore.h>

#include <array>
#include <atomic>
#include <condition_variable>
#include <future>
#include <thread>
#include <utility>

namespace {

using namespace std::chrono_literals;

// With compute=time, the calls and the threads' starts take a little themselves.
double tolerance() {
    const char* const compute = std::getenv("OMPI_MCA_pml_vtime_compute");
    return compute != nullptr && std::string_view{compute} == "off" ? 1 * us : 3 * ms;
}

void expect_time(double expected) {
    if (under_vtime()) {
        EXPECT_NEAR(MPI_Wtime(), expected, tolerance());
    }
}

void in_threads(int count, const auto& work) {
    std::vector<std::thread> threads;
    threads.reserve(static_cast<std::size_t>(count));
    for (int thread = 0; thread < count; ++thread) {
        threads.emplace_back(work, thread);
    }
    for (std::thread& thread : threads) {
        thread.join();
    }
}

void work_for(std::chrono::nanoseconds length) {
    const auto used = [] {
        timespec now{};
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
        return std::chrono::seconds{now.tv_sec} + std::chrono::nanoseconds{now.tv_nsec};
    };
    for (const auto end = used() + length; used() < end;) {
    }
}

// One way, from rank 0.
void transfer(int bytes, int tag) {
    std::vector<char> buffer(static_cast<std::size_t>(bytes),
                             static_cast<char>(rank == 0 ? tag : -1));
    if (rank == 0) {
        MPI_Send(buffer.data(), bytes, MPI_BYTE, 1, tag, MPI_COMM_WORLD);
    } else {
        MPI_Recv(buffer.data(), bytes, MPI_BYTE, 0, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        EXPECT(bytes == 0 || buffer.back() == tag);
    }
}

void exchange(int tag) {
    MPI_Sendrecv(nullptr, 0, MPI_BYTE, 1 - rank, tag, nullptr, 0, MPI_BYTE, 1 - rank, tag,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

// However late the host starts a thread.
void start_late(int thread) {
    if (tolerance() < 1 * ms) {
        std::this_thread::sleep_for((1 - thread) * 50ms);
    }
}

// Payloads to one peer go one after the other. In a tie, the older thread is first.
void one_peer() {
    in_threads(2, [](int thread) {
        start_late(thread);
        transfer(megabyte, thread);
        if (tolerance() < 1 * ms) {
            expect_time((thread + 1) * 10 * ms + 300 * us);
        }
    });
    expect_time(20.3 * ms);
}

// On three ranks. Each thread has half of rank 0's link.
void one_link() {
    if (rank > 0) {
        receive_bytes(0);
        return expect_time(20.3 * ms);
    }
    in_threads(2, [](int thread) {
        start_late(thread);
        send_bytes(megabyte, 1 + thread);
        expect_time(20.3 * ms);
    });
}

void team_on_one_link() {
    std::atomic<int> tags{0};
#pragma omp parallel num_threads(4)
    {
        const int tag = tags++;
        transfer(megabyte, tag);
#pragma omp barrier
        exchange(tag);
    }
    expect_time(40.4 * ms);
}

// 20 exchanges take 2 ms, beside a message that leaves after 50 ms.
void one_blocks() {
    in_threads(2, [](int thread) {
        if (thread == 0) {
            vtime_add_time(rank == 0 ? 50 * ms : 0);
            transfer(0, 0);
            expect_time(rank == 0 ? 50 * ms : 50.1 * ms);
            return;
        }
        for (int turn = 0; turn < 20; ++turn) {
            exchange(1);
        }
        expect_time(2 * ms);
    });
}

// With mpi.async_progress=false, the transfer would begin only after the computing.
void compute_beside_a_transfer() {
    MPI_Request request = rank == 0 ? start_send(megabyte, 1) : start_receive(0);
    vtime_add_time(15 * ms);
    wait_on(request);
    expect_time(15 * ms);
}

void waiting_progress_thread() {
    std::thread progress{
        [] { MPI_Recv(nullptr, 0, MPI_BYTE, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE); }};
    compute_beside_a_transfer();
    MPI_Send(nullptr, 0, MPI_BYTE, 0, 0, MPI_COMM_SELF);
    progress.join();
}

// With mpi.poll_overhead=10us.
void polling_progress_thread() {
    std::atomic<bool> is_done{false};
    std::thread progress{[&is_done] {
        for (int found = 0; !is_done;) {
            MPI_Iprobe(MPI_ANY_SOURCE, 99, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
        }
    }};
    compute_beside_a_transfer();
    is_done = true;
    progress.join();
}

// A megabyte arrives, and 5 ms later another thread of rank 1 answers.
void hand_over(const auto& give, const auto& take) {
    std::thread taker{[&] {
        take();
        vtime_add_time(5 * ms);
        EXPECT(!under_vtime() || MPI_Wtime() >= 15.3 * ms - 1 * ns);
        exchange(1);
    }};
    transfer(megabyte, 0);
    give();
    taker.join();
}

void by_condition() {
    std::mutex mutex;
    std::condition_variable condition;
    bool is_given = false;
    hand_over(
        [&] {
            const std::lock_guard lock{mutex};
            is_given = true;
            condition.notify_one();
        },
        [&] {
            std::unique_lock lock{mutex};
            condition.wait(lock, [&] { return is_given; });
        });
    expect_time(15.4 * ms);
}

void by_future() {
    std::promise<void> promise;
    hand_over([&] { promise.set_value(); }, [&] { promise.get_future().wait(); });
}

void by_spinning() {
    std::atomic<bool> is_given{false};
    hand_over([&] { is_given = true; },
              [&] {
                  while (!is_given) {
                      std::this_thread::yield();
                  }
              });
}

void by_generalized_request() {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Grequest_start([](void*, MPI_Status*) { return 0; }, [](void*) { return 0; },
                       [](void*, int) { return 0; }, nullptr, &request);
    hand_over([request] { MPI_Grequest_complete(request); }, [request] { wait_on(request); });
    expect_time(15.4 * ms);
}

// One thread starts it, and another waits.
void passed_request() {
    MPI_Request request = rank == 0 ? start_send(megabyte, 1) : start_receive(0);
    std::thread waiter{[request] { wait_on(request); }};
    exchange(1);
    waiter.join();
    expect_time(10.3 * ms);
}

void two_probes() {
    in_threads(2, [](int thread) {
        if (rank == 1) {
            MPI_Probe(0, thread, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        } else {
            vtime_add_time((2 - thread) * ms);
        }
        transfer(0, thread);
        expect_time((2 - thread) * ms + rank * 100 * us);
    });
}

// On any number of ranks, each of which takes its threads in another order.
void collectives() {
    constexpr int threads = 3;
    std::array<MPI_Comm, threads> parents{};
    for (MPI_Comm& parent : parents) {
        MPI_Comm_dup(MPI_COMM_WORLD, &parent);
    }
    in_threads(threads, [&parents](int thread) {
        const int which = (thread + rank) % threads;
        MPI_Comm comm = parents.at(static_cast<std::size_t>(which));
        for (const int count : {1, 1000, 100'000, 1}) {
            std::vector<int> values(static_cast<std::size_t>(count), rank + which);
            MPI_Allreduce(MPI_IN_PLACE, values.data(), count, MPI_INT, MPI_SUM, comm);
            const int sum = ranks * (ranks - 1) / 2 + ranks * which;
            EXPECT(values.back() == sum);
            values.back() = rank;
            MPI_Bcast(values.data(), count, MPI_INT, ranks - 1, comm);
            MPI_Request request = MPI_REQUEST_NULL;
            MPI_Iallreduce(MPI_IN_PLACE, values.data(), count, MPI_INT, MPI_MAX, comm, &request);
            wait_on(request);
            EXPECT(values.back() == ranks - 1);
            MPI_Barrier(comm);
        }
    });
}

// On an even number of ranks. Open MPI gives the numbers of freed ones to other threads.
void makes_communicators() {
    constexpr int threads = 4;
    std::array<MPI_Comm, threads> wholes{};
    std::array<MPI_Comm, threads> halves{};
    for (std::size_t thread = 0; thread < threads; ++thread) {
        MPI_Comm_dup(MPI_COMM_WORLD, &wholes.at(thread));
        MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &halves.at(thread));
    }
    MPI_Group all = MPI_GROUP_NULL;
    MPI_Comm_group(MPI_COMM_WORLD, &all);
    const auto use_and_free = [](MPI_Comm comm, int others) {
        int count = 1;
        int sum = 0;
        MPI_Allreduce(&count, &sum, 1, MPI_INT, MPI_SUM, comm);
        EXPECT(sum == others);
        MPI_Comm_free(&comm);
    };
    in_threads(threads, [&](int thread) {
        MPI_Comm whole = wholes.at(static_cast<std::size_t>(thread));
        for (int round = 0; round < 10; ++round) {
            MPI_Comm made = MPI_COMM_NULL;
            for (MPI_Comm parent : {MPI_Comm{MPI_COMM_WORLD}, whole}) {
                MPI_Comm_create_group(parent, all, thread, &made);
                use_and_free(made, ranks);
            }
            MPI_Intercomm_create(halves.at(static_cast<std::size_t>(thread)), 0, whole,
                                 1 - rank % 2, thread, &made);
            use_and_free(made, ranks / 2);
        }
    });
}

// Rank 1 computes for 400 ms. Meanwhile rank 0's threads only wait, and hand each other the
// library.
void waits_past_a_collective() {
    std::array<MPI_Request, 2> requests{MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    if (rank == 1) {
        work_for(100ms);
        MPI_Ibarrier(MPI_COMM_WORLD, requests.data());
        wait_on(requests[0]);
        work_for(300ms);
        for (const int tag : {0, 1}) {
            MPI_Send(nullptr, 0, MPI_BYTE, 0, tag, MPI_COMM_WORLD);
        }
        return exchange(2);
    }
    in_threads(2, [&requests](int thread) {
        if (thread == 1) {
            MPI_Recv(nullptr, 0, MPI_BYTE, 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            return;
        }
        MPI_Ibarrier(MPI_COMM_WORLD, requests.data());
        MPI_Irecv(nullptr, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &requests[1]);
        MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
        exchange(2);
    });
}

// With network.latency=10ms. Each kind of lock lets 4 threads make 5 exchanges of 20 ms, one at a
// time.
void calls_in_locks() {
    const auto in_turns = [](const auto& locked) {
        return [locked](int /*thread*/) {
            for (int turn = 0; turn < 5; ++turn) {
                locked();
            }
        };
    };
    auto check = [start = 0.0]() mutable {
        const double end = MPI_Wtime();
        if (under_vtime()) {
            EXPECT_NEAR(end - std::exchange(start, end), 400 * ms, 5 * tolerance());
        }
    };
    std::mutex mutex;
    in_threads(4, in_turns([&mutex] {
                   const std::lock_guard lock{mutex};
                   exchange(0);
               }));
    check();
    sem_t semaphore;
    sem_init(&semaphore, 0, 1);
    in_threads(4, in_turns([&semaphore] {
                   sem_wait(&semaphore);
                   exchange(0);
                   sem_post(&semaphore);
               }));
    check();
    const auto critical = in_turns([] {
#pragma omp critical
        exchange(0);
    });
#pragma omp parallel num_threads(4)
    critical(0);
    check();
}

void calls_in_tried_lock() {
    std::mutex mutex;
    in_threads(4, [&mutex](int /*thread*/) {
        while (!mutex.try_lock()) {
            std::this_thread::yield();
        }
        exchange(0);
        mutex.unlock();
    });
}

// A thread computes in a lock for 50 ms, and the first waits there to call MPI.
void call_after_work_in_lock() {
    std::mutex mutex;
    std::atomic<bool> is_held{false};
    const std::jthread worker{[&] {
        const std::lock_guard lock{mutex};
        is_held = true;
        work_for(50ms);
    }};
    while (!is_held) {
        std::this_thread::sleep_for(100us);
    }
    const std::lock_guard lock{mutex};
    exchange(0);
    EXPECT(MPI_Wtime() > 50 * ms);
}

void sleeps_in_lock() {
    std::mutex mutex;
    in_threads(4, [&mutex](int /*thread*/) {
        const std::lock_guard lock{mutex};
        std::this_thread::sleep_for(20ms);
        exchange(0);
    });
    EXPECT(MPI_Wtime() > 80 * ms);
}

// These two need only MPI_THREAD_SERIALIZED.
void works_beside_a_caller() {
    const std::jthread caller{exchange, 0};
    work_for(50ms);
}

void joins_worker_and_caller() {
    in_threads(2, [](int thread) { thread == 0 ? exchange(0) : work_for(50ms); });
}

void windows() {
    std::array<long, 2> counters{};
    MPI_Win window = MPI_WIN_NULL;
    long* base = nullptr;
    MPI_Win_allocate(sizeof counters, sizeof(long), MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window);
    std::fill_n(base, 2, 0);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_lock_all(0, window);
    in_threads(4, [window](int thread) {
        const long one = 1;
        for (int turn = 0; turn < 10; ++turn) {
            MPI_Accumulate(&one, 1, MPI_LONG, 1 - rank, thread % 2, 1, MPI_LONG, MPI_SUM, window);
            thread < 2 ? MPI_Win_flush(1 - rank, window) : MPI_Win_flush_local_all(window);
        }
    });
    MPI_Win_unlock_all(window);
    MPI_Barrier(MPI_COMM_WORLD);
    EXPECT(base[0] == 20 && base[1] == 20);
    MPI_Win_free(&window);
}

// More than a stamp has room for.
void many_threads() {
    in_threads(40, [](int thread) { transfer(megabyte / 10, thread); });
    exchange(0);
    expect_time(40.4 * ms);
}

// For a while, all that can go on is a thread that is asleep.
void sleeper_sends() {
    std::thread sender{[] {
        std::this_thread::sleep_for(200ms);
        send_bytes(0, 1 - rank);
    }};
    receive_bytes(1 - rank);
    sender.join();
}

std::promise<void> start_of_early_thread;
std::thread early_thread;

void thread_from_before_init() {
    start_of_early_thread.set_value();
    receive_bytes(1 - rank);
    early_thread.join();
}

void deadlock() {
    in_threads(2, [](int thread) { receive_bytes(1 - rank, thread); });
}

} // namespace

int main(int argc, char** argv) {
    if (std::getenv("TEST_THREAD_SERIALIZED") == nullptr) {
        setenv("TEST_THREAD_MULTIPLE", "1", 1);
    }
    if (argc > 1 && std::string_view{argv[1]} == "thread_from_before_init") {
        early_thread = std::thread{[] {
            start_of_early_thread.get_future().wait();
            std::this_thread::sleep_for(100ms);
            send_bytes(0, 1 - rank);
        }};
    }
    return harness::run(argc, argv,
                        {CASE(one_peer),
                         CASE(one_link),
                         CASE(team_on_one_link),
                         CASE(one_blocks),
                         CASE(waiting_progress_thread),
                         CASE(polling_progress_thread),
                         CASE(by_condition),
                         CASE(by_future),
                         CASE(by_spinning),
                         CASE(by_generalized_request),
                         CASE(passed_request),
                         CASE(two_probes),
                         CASE(collectives),
                         CASE(makes_communicators),
                         CASE(calls_in_tried_lock),
                         CASE(call_after_work_in_lock),
                         CASE(sleeps_in_lock),
                         CASE(works_beside_a_caller),
                         CASE(joins_worker_and_caller),
                         CASE(calls_in_locks),
                         CASE(waits_past_a_collective),
                         CASE(windows),
                         CASE(many_threads),
                         CASE(sleeper_sends),
                         CASE(thread_from_before_init),
                         CASE(deadlock)});
}
