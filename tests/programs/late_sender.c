// Rank 0 sends late in each of 20 steps, between a set-up and an end. The tests find the lines by
// their comments, and derive the times from the declared ones.
#include "annotations/vtime.h"

#include <mpi.h>
#include <stddef.h>

enum { steps = 20, bytes = 1000 };

static void hand_over(int rank, char* data) {
    if (rank == 0) {
        vtime_add_time(5e-3);
        MPI_Send(data, bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD); // late
        MPI_Recv(data, bytes, MPI_BYTE, 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else {
        vtime_add_time(1e-3);
        MPI_Recv(data, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); // waits
        MPI_Send(data, bytes, MPI_BYTE, 0, 1, MPI_COMM_WORLD);
    }
}

int main(void) {
    MPI_Init(NULL, NULL);
    int rank = 0;
    char data[bytes] = {0};
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Pcontrol(0);
    vtime_add_time(30e-3);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Pcontrol(1);
    vtime_category("steps");
    for (int step = 0; step < steps; ++step) {
        hand_over(rank, data); // caller
    }
    vtime_category("");
    MPI_Pcontrol(0);
    MPI_Barrier(MPI_COMM_WORLD);
    vtime_add_time(10e-3);
    MPI_Finalize();
    return 0;
}
