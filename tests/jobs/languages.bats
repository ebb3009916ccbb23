#!/usr/bin/env bats
# MPI_Wtime is virtual in every binding. Each program sends 1 MB, which takes 10.3 ms, and prints
# MPI_Wtime and PMPI_Wtime in microseconds, and MPI_Wtick in nanoseconds.

load helpers

prints_virtual_time() {
    run --separate-stderr exact "" 2 "$@"
    [[ $status == 0 && $output == "10300 10300 1" ]]
}

@test "C, however it is linked" {
    for flags in -pie -no-pie -Wl,-z,now -fno-plt; do
        mpicc "$flags" -o clock "$SOURCE/tests/programs/clock.c"
        prints_virtual_time ./clock
    done
}

@test "Fortran: mpif.h, use mpi and use mpi_f08" {
    for binding in MPIF_H USE_MPI USE_MPI_F08; do
        mpifort "-D$binding" -fallow-argument-mismatch -o clock "$SOURCE/tests/programs/clock.F90"
        prints_virtual_time ./clock
    done
}

@test "Python" {
    needs mpi4py
    prints_virtual_time "$PYTHON" -c '
from mpi4py import MPI
world = MPI.COMM_WORLD
start = MPI.Wtime()  # importing has read the clock
(world.Recv if world.rank else world.Send)(bytearray(1000000), 1 - world.rank)
now = round((MPI.Wtime() - start) * 1e6)
assert MPI.Query_thread() == MPI.THREAD_MULTIPLE
if world.rank:
    print(now, round((MPI.Wtime() - start) * 1e6), round(MPI.Wtick() * 1e9))'
}
