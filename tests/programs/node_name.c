/* Prints the rank, the name of its processor, and the length of that. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char** argv) {
    char name[MPI_MAX_PROCESSOR_NAME];
    int length = 0;
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Get_processor_name(name, &length);
    printf("%d %s %d\n", rank, name, length);
    return MPI_Finalize();
}
