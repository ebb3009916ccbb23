// Timing rule 2, with compute=time. Work is defined on the CPU clock, so the host's load does not
// change the expected times. Tolerances are loose: they tell mechanisms apart, not speeds.
#include "tests/programs/harness.hpp"

#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <thread>

namespace {

double read_seconds(clockid_t clock) {
    timespec now{};
    syscall(SYS_clock_gettime, clock, &now);
    return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) * ns;
}

void compute(double seconds) {
    const double end = read_seconds(CLOCK_THREAD_CPUTIME_ID) + seconds;
    while (read_seconds(CLOCK_THREAD_CPUTIME_ID) < end) {
    }
}

template <class Work> double virtual_time_of(Work work) {
    const double start = MPI_Wtime();
    work();
    return MPI_Wtime() - start;
}

// A hypervisor's pause can count as time, and lengthens the step that it falls in.
template <class Work> double quickest_of(int steps, Work work) {
    double quickest = virtual_time_of(work);
    for (int step = 1; step < steps; ++step) {
        quickest = std::min(quickest, virtual_time_of(work));
    }
    return quickest;
}

// 40 steps of 2 ms. The last rank takes 500 ms more in the step that STALL_AT names.
void stall() {
    const char* const step_named = std::getenv("STALL_AT");
    const long stalled =
        step_named != nullptr && rank == ranks - 1 ? std::strtol(step_named, nullptr, 10) : -1;
    for (long step = 0; step < 40; ++step) {
        compute(step == stalled ? 502 * ms : 2 * ms);
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

// With node.cpu_speedup=4, which must leave sleep alone.
void speedup() {
    EXPECT_NEAR(quickest_of(20, [] { compute(20 * ms); }), 5 * ms, 1 * ms);
    EXPECT_NEAR(virtual_time_of([] { usleep(300'000); }), 0.35, 0.051);
}

// Ranks leave the barrier at different times, so sleepers' clocks must be seen to move. One after
// another, the sleeps would take a host second each.
void sleep_together() {
    MPI_Barrier(MPI_COMM_WORLD);
    int token = 0;
    const double host_start = read_seconds(CLOCK_MONOTONIC);
    if (rank > 0) {
        MPI_Recv(&token, 1, MPI_INT, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Send(&token, 1, MPI_INT, rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL, 0, MPI_COMM_WORLD);
    EXPECT_NEAR(virtual_time_of([] { sleep(1); }), 1.05, 0.051);
    MPI_Barrier(MPI_COMM_WORLD);
    EXPECT(read_seconds(CLOCK_MONOTONIC) - host_start < ranks / 2.0);
}

// With many ranks on few cores, each would see many times this if it counted waiting for a core.
void shared_cores() {
    MPI_Barrier(MPI_COMM_WORLD);
    const double step = quickest_of(5, [] {
        compute(8 * ms);
        usleep(2000);
        MPI_Barrier(MPI_COMM_WORLD);
    });
    EXPECT_NEAR(step, 14.6 * ms, 4.6 * ms);
}

// Rank 0 goes on only when rank 1, which needs a message from later than rank 0's last MPI call,
// makes a file. That ends only if rank 0's clock is seen to move during its burst.
template <class Pause> void wait_outside_mpi(int messages, const char* flag, Pause pause) {
    if (rank == 0) {
        for (int message = 0; message < messages; ++message) {
            send_bytes(message == 0 ? 30'000 : 1000, 1);
        }
        while (access(flag, F_OK) != 0) {
            pause();
        }
        unlink(flag);
        return;
    }
    for (int message = 0; message < messages; ++message) {
        receive_bytes(0);
    }
    compute(30 * ms);
    int found = 0;
    MPI_Iprobe(0, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    EXPECT(found == 0);
    EXPECT(std::fclose(std::fopen(flag, "w")) == 0);
}

void spin_then_sleep_after(int messages) {
    wait_outside_mpi(messages, "spinning.flag", [] {});
    wait_outside_mpi(messages, "sleeping.flag", [] { usleep(200'000); });
}

// More messages, and larger, than the real transport would move while the sender is away.
void live_bound() {
    spin_then_sleep_after(300);
}

// Between hosts those would stay with their sender.
void remote_live_bound() {
    spin_then_sleep_after(0);
}

// A slow user operation, applied at least once on the way to either rank's result.
void reduction_arithmetic() {
    MPI_Op slow = MPI_OP_NULL;
    MPI_Op_create([](void*, void*, int*, MPI_Datatype*) { compute(50 * ms); }, 1, &slow);
    int value = 0;
    MPI_Barrier(MPI_COMM_WORLD);
    EXPECT(virtual_time_of([&] {
               MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, slow, MPI_COMM_WORLD);
           }) > 45 * ms);
    MPI_Barrier(MPI_COMM_WORLD);
    EXPECT(virtual_time_of([&] {
               MPI_Request request = MPI_REQUEST_NULL;
               MPI_Iallreduce(MPI_IN_PLACE, &value, 1, MPI_INT, slow, MPI_COMM_WORLD, &request);
               wait_on(request);
           }) > 45 * ms);
}

// With network.bandwidth=1000TB/s. Really moving 2 GB takes the host some tenths of a second.
void transport_is_free() {
    scratch();
    MPI_Barrier(MPI_COMM_WORLD);
    const double host_start = read_seconds(CLOCK_MONOTONIC);
    const double took = virtual_time_of([] {
        for (int message = 0; message < 1000; ++message) {
            rank == 0 ? send_bytes(2 * megabyte, 1) : void(receive_bytes(0));
        }
    });
    EXPECT(took < (read_seconds(CLOCK_MONOTONIC) - host_start) / 3);
}

// With TEST_THREAD_SERIALIZED or TEST_THREAD_MULTIPLE.
void threads_take_turns() {
    const double took = virtual_time_of([] {
        for (int turn = 0; turn < 3; ++turn) {
            std::thread{[] {
                MPI_Barrier(MPI_COMM_WORLD);
                compute(20 * ms);
                MPI_Barrier(MPI_COMM_WORLD);
            }}.join();
        }
        MPI_Barrier(MPI_COMM_WORLD);
    });
    EXPECT(took > 55 * ms);
}

void clock_from_other_threads() {
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    std::thread reader{[start] {
        for (double last = start; last < start + 20 * ms;) {
            const double now = MPI_Wtime();
            EXPECT(now >= last);
            last = now;
        }
    }};
    for (int step = 0; step < 200; ++step) {
        MPI_Barrier(MPI_COMM_WORLD);
    }
    reader.join();
}

// With node.cpu_speedup=1000, which must not speed up files.
void file_io() {
    MPI_File file = MPI_FILE_NULL;
    MPI_File_open(MPI_COMM_SELF, "bursts.bin",
                  MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL,
                  &file);
    scratch();
    const double cpu_start = read_seconds(CLOCK_THREAD_CPUTIME_ID);
    const double took = virtual_time_of([&] {
        for (int block = 0; block < 4; ++block) {
            MPI_File_write(file, scratch(), 16 * megabyte, MPI_BYTE, MPI_STATUS_IGNORE);
        }
    });
    EXPECT(took > (read_seconds(CLOCK_THREAD_CPUTIME_ID) - cpu_start) / 2);
    MPI_File_close(&file);
}

// With page faults priced at 1 s each.
void page_faults() {
    void* const papi = dlopen("libpapi.so", RTLD_NOW | RTLD_GLOBAL);
    EXPECT(papi != nullptr);
    const auto init = reinterpret_cast<int (*)(int)>(dlsym(papi, "PAPI_library_init"));
    bool started = false;
    for (int version = 6 << 8; version < 9 << 8 && !started; ++version) {
        started = init(version << 16) > 0;
    }
    EXPECT(started);
    reinterpret_cast<void (*)()>(dlsym(papi, "PAPI_shutdown"))();

    constexpr int pages = 1000;
    const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    auto* const memory = static_cast<volatile char*>(
        mmap(nullptr, pages * page, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
    const double took = virtual_time_of([&] {
        for (std::size_t touched = 0; touched < pages; ++touched) {
            memory[touched * page] = 1;
        }
    });
    EXPECT_NEAR(took, pages, 10);
}

// At 1 GHz and one instruction a cycle. A turn of the loop is 3 to 12 instructions.
void instructions() {
    const double took = virtual_time_of([] {
        for (volatile int turn = 0; turn < 100'000'000;) {
            turn = turn + 1;
        }
    });
    EXPECT(took > 0.3 && took < 1.2);
}

void clock_in_forked_child() {
    const double before = MPI_Wtime();
    const pid_t child = fork();
    if (child == 0) {
        _exit(MPI_Wtime() >= before ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT(status == 0);
    MPI_Barrier(MPI_COMM_WORLD);
}

} // namespace

int main(int argc, char** argv) {
    return harness::run(argc, argv,
                        {CASE(stall), CASE(speedup), CASE(sleep_together), CASE(shared_cores),
                         CASE(live_bound), CASE(remote_live_bound), CASE(reduction_arithmetic),
                         CASE(transport_is_free), CASE(threads_take_turns),
                         CASE(clock_from_other_threads), CASE(file_io), CASE(page_faults),
                         CASE(instructions), CASE(clock_in_forked_child)});
}
