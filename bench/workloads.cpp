// Work for the benchmarks. Prints the host time of its loop, in seconds, without start-up.
//
//   workloads halo STEPS WORK    8 KiB to both neighbours on a ring, between bursts of WORK units
//   workloads grid STEPS WORK    the same to four neighbours, on a square number of ranks
//   workloads pingpong STEPS     8 bytes back and forth
//   workloads allreduce STEPS    8 bytes
//   workloads poll MILLISECONDS  rank 0 polls for a message that rank 1 sends that late
//   workloads unit               the units of work in a millisecond on this host
#include "bench/work.hpp"

#include <mpi.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <ctime>
#include <string>
#include <thread>
#include <vector>

namespace {

// Straight from the kernel, where no tool can substitute a virtual time.
double host_seconds() {
    timespec now{};
    syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
    return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) * 1e-9;
}

long units_per_millisecond() {
    constexpr long units = 2'000'000;
    double fastest = 1e9;
    for (int trial = 0; trial < 20; ++trial) {
        const double start = host_seconds();
        bench::compute(units);
        fastest = std::min(fastest, host_seconds() - start);
    }
    return static_cast<long>(units * 1e-3 / fastest);
}

void halo_step(int rank, int ranks, long work) {
    constexpr int bytes = 8192;
    static std::array<std::array<char, bytes>, 4> halos;
    const int left = (rank + ranks - 1) % ranks;
    const int right = (rank + 1) % ranks;
    bench::compute(work);
    std::array<MPI_Request, 4> requests{};
    MPI_Irecv(halos[0].data(), bytes, MPI_BYTE, left, 0, MPI_COMM_WORLD, requests.data());
    MPI_Irecv(halos[1].data(), bytes, MPI_BYTE, right, 1, MPI_COMM_WORLD, &requests[1]);
    MPI_Isend(halos[2].data(), bytes, MPI_BYTE, right, 0, MPI_COMM_WORLD, &requests[2]);
    MPI_Isend(halos[3].data(), bytes, MPI_BYTE, left, 1, MPI_COMM_WORLD, &requests[3]);
    MPI_Waitall(4, requests.data(), MPI_STATUSES_IGNORE);
}

void grid_step(int rank, int ranks, long work) {
    constexpr int bytes = 8192;
    static std::array<std::array<char, bytes>, 8> halos;
    const auto width = static_cast<int>(std::lround(std::sqrt(ranks)));
    const int row = rank - rank % width;
    const std::array<int, 4> peers{row + (rank + 1) % width, row + (rank + width - 1) % width,
                                   (rank + width) % ranks, (rank + ranks - width) % ranks};
    bench::compute(work);
    std::array<MPI_Request, 8> requests{};
    for (int side = 0; side < 4; ++side) {
        MPI_Irecv(halos[side].data(), bytes, MPI_BYTE, peers[side], side ^ 1, MPI_COMM_WORLD,
                  &requests[side]);
    }
    for (int side = 0; side < 4; ++side) {
        MPI_Isend(halos[4 + side].data(), bytes, MPI_BYTE, peers[side], side, MPI_COMM_WORLD,
                  &requests[4 + side]);
    }
    MPI_Waitall(8, requests.data(), MPI_STATUSES_IGNORE);
}

void pingpong_step(int rank) {
    double ball = 0;
    for (int turn = 0; turn < 2; ++turn) {
        if (turn == rank) {
            MPI_Send(&ball, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD);
        } else {
            MPI_Recv(&ball, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
    }
}

void poll_for_late_message(int rank, long milliseconds) {
    char message = 0;
    if (rank == 1) {
        std::this_thread::sleep_for(std::chrono::milliseconds{milliseconds});
        MPI_Send(&message, 1, MPI_CHAR, 0, 0, MPI_COMM_WORLD);
        return;
    }
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Irecv(&message, 1, MPI_CHAR, 1, 0, MPI_COMM_WORLD, &request);
    for (int done = 0; done == 0;) {
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    }
}

} // namespace

int main(int argc, char** argv) {
    const std::vector<std::string> words(argv + 1, argv + argc);
    if (words.at(0) == "unit") {
        std::printf("%ld\n", units_per_millisecond());
        return 0;
    }
    MPI_Init(&argc, &argv);
    int rank = 0;
    int ranks = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const bool poll = words[0] == "poll";
    const long steps = poll ? 0 : std::stol(words.at(1));
    const bool halo = words[0] == "halo";
    const bool grid = words[0] == "grid";
    const bool pingpong = words[0] == "pingpong";
    const long work = halo || grid ? std::stol(words.at(2)) : 0;

    MPI_Barrier(MPI_COMM_WORLD);
    const double start = host_seconds();
    if (poll) {
        poll_for_late_message(rank, std::stol(words.at(1)));
    }
    for (long step = 0; step < steps; ++step) {
        if (halo) {
            halo_step(rank, ranks, work);
        } else if (grid) {
            grid_step(rank, ranks, work);
        } else if (pingpong) {
            pingpong_step(rank);
        } else {
            double sum = 0;
            MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        }
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        std::printf("%.6f\n", host_seconds() - start);
    }
    MPI_Finalize();
}
