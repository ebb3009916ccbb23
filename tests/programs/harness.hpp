// For test programs that check themselves: "program CASE..." runs those cases, and a failed
// expectation aborts the job.
#pragma once

#include "annotations/vtime.h"

#include <mpi.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <string_view>
#include <vector>

#define EXPECT(condition) harness::expect((condition), #condition, __LINE__)
#define EXPECT_NEAR(value, expected, tolerance)                                                    \
    harness::expect_near((value), (expected), (tolerance), #value, __LINE__)
// With compute=off, the time is exact but for a few clock reads of 10 ns.
#define EXPECT_NOW(expected) EXPECT_NEAR(MPI_Wtime(), (expected), 45 * ns)
#define CASE(function)                                                                             \
    harness::Case {                                                                                \
#function, function                                                                        \
    }

inline constexpr double ms = 1e-3;
inline constexpr double us = 1e-6;
inline constexpr double ns = 1e-9;
inline constexpr int megabyte = 1'000'000;

inline int rank = 0;
inline int ranks = 0;

// In a modelled run, and not one that is only recorded.
inline bool under_vtime() {
    const char* const platform = std::getenv("OMPI_MCA_pml_vtime_platform");
    return vtime_active() != 0 && (platform == nullptr || std::string_view{platform} != "none");
}

// A rank's way to be busy until a given virtual time, also with compute=off.
inline void advance_to(double time) {
    while (MPI_Wtime() < time - 15 * ns) {
    }
}

// Bytes whose content does not matter.
inline char* scratch(int slot = 0) {
    static std::vector<char> space(std::size_t{16} * megabyte);
    return &space.at(static_cast<std::size_t>(slot) * 2 * megabyte);
}

inline void send_bytes(int bytes, int to, int tag = 0) {
    MPI_Send(scratch(), bytes, MPI_BYTE, to, tag, MPI_COMM_WORLD);
}

inline MPI_Status receive_bytes(int from, int tag = 0) {
    MPI_Status status{};
    MPI_Recv(scratch(1), 2 * megabyte, MPI_BYTE, from, tag, MPI_COMM_WORLD, &status);
    return status;
}

inline MPI_Request start_send(int bytes, int to, int tag = 0) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Isend(scratch(), bytes, MPI_BYTE, to, tag, MPI_COMM_WORLD, &request);
    return request;
}

inline MPI_Request start_receive(int from, int tag = 0) {
    static int turn = 0;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Irecv(scratch(2 + turn++ % 6), 2 * megabyte, MPI_BYTE, from, tag, MPI_COMM_WORLD, &request);
    return request;
}

inline MPI_Status wait_on(MPI_Request request) {
    MPI_Status status{};
    MPI_Wait(&request, &status);
    return status;
}

inline int count_of(const MPI_Status& status, MPI_Datatype type = MPI_BYTE) {
    int count = 0;
    MPI_Get_count(&status, type, &count);
    return count;
}

namespace harness {

inline void expect(bool holds, const char* what, int line) {
    if (!holds) {
        std::printf("FAILED on rank %d, line %d: %s\n", rank, line, what);
        static_cast<void>(std::fflush(stdout));
        std::_Exit(2);
    }
}

inline void expect_near(double value, double expected, double tolerance, const char* what,
                        int line) {
    const bool near = std::abs(value - expected) <= tolerance;
    if (!near) {
        std::printf("got %.12g, expected %.12g +- %.3g\n", value, expected, tolerance);
    }
    expect(near, what, line);
}

struct Case {
    std::string_view name;
    void (*run)();
};

// "all" runs every case. Rank 0 prints "passed" if it ran at least one.
inline int run(int argc, char** argv, std::initializer_list<Case> cases) {
    int provided = 0;
    int level = std::getenv("TEST_THREAD_SERIALIZED") != nullptr ? MPI_THREAD_SERIALIZED
                                                                 : MPI_THREAD_SINGLE;
    level = std::getenv("TEST_THREAD_MULTIPLE") != nullptr ? MPI_THREAD_MULTIPLE : level;
    MPI_Init_thread(&argc, &argv, level, &provided);
    EXPECT(provided == level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const std::string_view wanted = argc > 1 ? argv[1] : "";
    bool ran = false;
    const char* const left_out = std::getenv("TEST_LEFT_OUT");
    for (const Case& each : cases) {
        if (left_out != nullptr &&
            std::string_view{left_out}.find(each.name) != std::string_view::npos) {
            continue;
        }
        if (wanted == "all" && ran) {
            MPI_Barrier(MPI_COMM_WORLD);
        }
        if (wanted == "all" || wanted == each.name) {
            each.run();
            ran = true;
        }
    }
    EXPECT(ran);
    MPI_Finalize();
    if (rank == 0) {
        std::puts("passed");
    }
    return 0;
}

} // namespace harness
