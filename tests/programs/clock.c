#include <mpi.h>
#include <stdio.h>

static char message[1000000];

int main(int argc, char** argv) {
    double (*volatile through_pointer)(void) = PMPI_Wtime;
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        MPI_Send(message, sizeof message, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    } else {
        MPI_Recv(message, sizeof message, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        printf("%.0f %.0f %.0f\n", MPI_Wtime() * 1e6, through_pointer() * 1e6, MPI_Wtick() * 1e9);
    }
    return MPI_Finalize();
}
