/* A PMPI tool, to link with clock.c. It times MPI_Recv by two clocks, in microseconds. */
#include <mpi.h>
#include <stdio.h>
#include <time.h>

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

int MPI_Recv(void* buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
             MPI_Status* status) {
    const double by_mpi = PMPI_Wtime();
    const double by_libc = seconds();
    const int result = PMPI_Recv(buf, count, datatype, source, tag, comm, status);
    printf("tool: %.0f %.0f\n", (PMPI_Wtime() - by_mpi) * 1e6, (seconds() - by_libc) * 1e6);
    return result;
}

double MPI_Wtime(void) {
    printf("tool: MPI_Wtime\n");
    return PMPI_Wtime();
}
