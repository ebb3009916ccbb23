// threads PATTERN THREADS: prints the milliseconds that MPI_Wtime gives for 40 steps, in each of
// which every thread has the same arithmetic to do. With "uneven" patterns, one has three times
// that.
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { steps = 40, chunks_each = 10, most_threads = 64 };

static int threads = 1;
static int is_uneven = 0;
static pthread_barrier_t barrier;

static void work(int chunks) {
    double value = 1;
    for (int turn = 0; turn < 50000 * chunks; ++turn) {
        value = value * 0.999 + 0.5;
    }
    volatile double kept = value;
    (void)kept;
}

// The slow thread is another in each step.
static void work_as(int thread, int step) {
    work(chunks_each * (is_uneven && thread == step % threads ? 3 : 1));
}

static void with_static_schedule(void) {
    for (int step = 0; step < steps; ++step) {
#pragma omp parallel for schedule(static) num_threads(threads)
        for (int thread = 0; thread < threads; ++thread) {
            work_as(thread, step);
        }
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

static void with_dynamic_schedule(void) {
    for (int step = 0; step < steps; ++step) {
#pragma omp parallel for schedule(dynamic) num_threads(threads)
        for (int chunk = 0; chunk < threads * chunks_each; ++chunk) {
            work(1);
        }
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

static void* run_pthread(void* number) {
    const int thread = *(const int*)number;
    for (int step = 0; step < steps; ++step) {
        work_as(thread, step);
        pthread_barrier_wait(&barrier);
    }
    return NULL;
}

static void with_pthreads(void) {
    pthread_t handles[most_threads];
    int numbers[most_threads] = {0};
    pthread_barrier_init(&barrier, NULL, (unsigned)threads);
    for (int thread = 1; thread < threads; ++thread) {
        numbers[thread] = thread;
        pthread_create(&handles[thread], NULL, run_pthread, &numbers[thread]);
    }
    run_pthread(&numbers[0]);
    for (int thread = 1; thread < threads; ++thread) {
        pthread_join(handles[thread], NULL);
    }
}

int main(int argc, char** argv) {
    int provided = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    threads = argc == 3 ? (int)strtol(argv[2], NULL, 10) : 0;
    if (threads < 1 || threads > most_threads) {
        MPI_Abort(MPI_COMM_WORLD, 2);
    }
    is_uneven = strstr(argv[1], "uneven") != NULL;
    const double start = MPI_Wtime();
    if (strstr(argv[1], "pthreads") != NULL) {
        with_pthreads();
    } else if (strstr(argv[1], "dynamic") != NULL) {
        with_dynamic_schedule();
    } else {
        with_static_schedule();
    }
    printf("%.3f\n", (MPI_Wtime() - start) * 1e3);
    MPI_Finalize();
    return 0;
}
