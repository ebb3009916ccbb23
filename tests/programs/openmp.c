// OpenMP's constructs, with eight threads. Work is defined on each thread's CPU clock, so the
// expected times, in units of that work, hold on any cores. "openmp CASE..." runs those cases.
#include <mpi.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static const double unit = 2e-3;

static double cpu_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static void work(double units) {
    const double end = cpu_seconds() + units * unit;
    while (cpu_seconds() < end) {
    }
}

static void expect(int holds, const char* what) {
    if (!holds) {
        printf("FAILED: %s\n", what);
        exit(2);
    }
}

static void equal(void) {
    work(1);
#pragma omp parallel
    work(1);
}

// In each phase another thread is the slowest.
static void phases(void) {
#pragma omp parallel
    for (int phase = 0; phase < 2; ++phase) {
        work(omp_get_thread_num() == 3 * phase + 1 ? 2 : 0.25);
#pragma omp barrier
    }
}

static void dynamic(void) {
    int sum = 0;
#pragma omp parallel for schedule(dynamic) reduction(+ : sum)
    for (int chunk = 0; chunk < 32; ++chunk) {
        work(0.25);
        sum += chunk;
    }
    expect(sum == 31 * 32 / 2, "the reduction");
}

// The ninth chunk needs a round of its own.
static void nine_chunks(void) {
#pragma omp parallel
    {
#pragma omp for schedule(monotonic : dynamic)
        for (size_t chunk = 0; chunk < 9; ++chunk) {
            work(1);
        }
    }
}

static void tasks(void) {
#pragma omp parallel
#pragma omp single
    {
        work(1);
        for (int round = 0; round < 2; ++round) {
            for (int task = 0; task < 4; ++task) {
#pragma omp task
                work(1);
            }
#pragma omp taskwait
        }
    }
}

static void critical(void) {
#pragma omp parallel
    {
        work(1);
#pragma omp critical
        work(0.25);
    }
}

// The lock is free seven eighths of the time.
static void brief_locks(void) {
    omp_lock_t lock;
    omp_init_lock(&lock);
#pragma omp parallel
    for (int turn = 0; turn < 4; ++turn) {
        work(63. / 128);
        omp_set_lock(&lock);
        work(1. / 128);
        omp_unset_lock(&lock);
    }
    omp_destroy_lock(&lock);
}

static void nested(void) {
    omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
    {
        const int outer = omp_get_thread_num();
#pragma omp parallel num_threads(3)
        work(outer == 1 && omp_get_thread_num() == 2 ? 2 : 1);
        work(1);
    }
}

static void own_clocks(void) {
    const double start = omp_get_wtime();
    double seen[8];
#pragma omp parallel
    {
        work(1);
        seen[omp_get_thread_num()] = omp_get_wtime() - start;
    }
    const double end = omp_get_wtime() - start;
    for (int thread = 0; thread < 8; ++thread) {
        expect(seen[thread] >= 0.9 * unit && seen[thread] <= end, "a thread's own clock");
    }
}

// Whichever thread comes first makes the call.
static void serialized(void) {
#pragma omp parallel
    {
        work(1);
#pragma omp barrier
#pragma omp single
        {
            work(1);
            MPI_Barrier(MPI_COMM_SELF);
            MPI_Sendrecv(NULL, 0, MPI_INT, 0, 0, NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF,
                         MPI_STATUS_IGNORE);
        }
        work(1);
    }
}

// For two ranks: 400 kB take 4.3 ms, while the other threads work for 6.
static void overlap(void) {
    static char bytes[400000];
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#pragma omp parallel num_threads(3)
    if (omp_get_thread_num() != 0) {
        work(3);
    } else if (rank == 0) {
        MPI_Send(bytes, sizeof bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    } else {
        MPI_Recv(bytes, sizeof bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

static void dependent(void) {
    int value = 0;
#pragma omp parallel
#pragma omp single
    for (int task = 0; task < 2; ++task) {
#pragma omp task depend(inout : value) shared(value)
        {
            work(1);
            ++value;
        }
    }
    expect(value == 2, "both tasks");
}

static const struct {
    const char* name;
    void (*run)(void);
    double units; // or zero, if the time is not checked
} cases[] = {
    {"equal", equal, 2},
    {"phases", phases, 4},
    {"dynamic", dynamic, 1},
    {"nine_chunks", nine_chunks, 2},
    {"tasks", tasks, 3},
    {"critical", critical, 3},
    {"brief_locks", brief_locks, 2 + 7. / 128},
    {"nested", nested, 3},
    {"own_clocks", own_clocks, 1},
    {"serialized", serialized, 3},
    {"overlap", overlap, 3},
    {"equal_on_two_cores", equal, 5},
    {"dynamic_on_two_cores", dynamic, 4},
    {"dependent", dependent, 0},
    {"unchecked", equal, 0},
};

// A pause of the host can count as time, and lengthens the try that it falls in.
static void check(const char* name, void (*run)(void), double units) {
    double quickest = 1e9;
    int is_done = 0;
    for (int try = 0; try < 20 && !is_done; ++try) {
        const double start = MPI_Wtime();
        run();
        const double took = (MPI_Wtime() - start) / unit;
        quickest = took < quickest ? took : quickest;
        is_done = try >= 2 && (units == 0 || quickest < 1.15 * units);
        MPI_Allreduce(MPI_IN_PLACE, &is_done, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
    }
    if (units > 0 && (quickest < 0.95 * units || quickest > 1.15 * units)) {
        printf("took %g units, and not %g\n", quickest, units);
        expect(0, name);
    }
}

int main(int argc, char** argv) {
    int provided = 0;
    int rank = 0;
    const int level = getenv("TEST_THREAD_MULTIPLE") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SERIALIZED;
    MPI_Init_thread(&argc, &argv, level, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    omp_set_num_threads(8);
    int ran = 0;
    for (int wanted = 1; wanted < argc; ++wanted) {
        for (size_t each = 0; each < sizeof cases / sizeof *cases; ++each) {
            if (strcmp(argv[wanted], cases[each].name) == 0) {
                check(cases[each].name, cases[each].run, cases[each].units);
                ++ran;
            }
        }
    }
    expect(ran > 0 && ran == argc - 1, "the names of the cases");
    MPI_Finalize();
    if (rank == 0) {
        puts("passed");
    }
    return 0;
}
