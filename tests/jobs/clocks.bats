#!/usr/bin/env bats
# The application's other wall clocks. On this platform a barrier of two ranks takes 1,000 s.

load helpers

FAR=network.latency=500s

@test "libc's and C++'s wall clocks are virtual, and CPU clocks are not" {
    passes exact "$FAR" 2 "$PROGRAMS/wall_clocks" all_follow
}

@test "also in a library that is opened later" {
    passes exact "$FAR" 2 "$PROGRAMS/wall_clocks" opened_later
}

@test "with clocks=mpi they are the host's" {
    passes exact "$FAR" 2 --mca pml_vtime_clocks mpi "$PROGRAMS/wall_clocks" only_mpi_follows
}

@test "timed waits keep their length" {
    passes exact "$FAR" 2 "$PROGRAMS/wall_clocks" timed_waits
    passes timed "$FAR" 2 "$PROGRAMS/wall_clocks" timed_waits
}

@test "a timeout counts once" {
    passes exact "" 1 "$PROGRAMS/wall_clocks" length_of_a_timeout
    passes timed node.cpu_speedup=50 1 "$PROGRAMS/wall_clocks" length_of_a_timeout
}

@test "other threads are never ahead, and may read while one is in MPI" {
    passes timed node.cpu_speedup=0.1 1 "$PROGRAMS/wall_clocks" never_ahead_on_another_thread
    TEST_THREAD_MULTIPLE=1 passes timed "" 1 --bind-to none "$PROGRAMS/wall_clocks" \
        reads_beside_mpi_calls
    summary_has '(.compute_seconds + .mpi_seconds - .predicted_seconds | fabs) < 1e-9'
}

@test "a signal handler may read the clock" {
    passes timed "" 1 "$PROGRAMS/wall_clocks" signal_handler
    passes timed "" 2 "$PROGRAMS/wall_clocks" reads_allocate_nothing
}

@test "Fortran's system_clock, and omp_get_wtime" {
    mpifort -fopenmp -Wl,-z,now -o clocks "$SOURCE/tests/programs/wall_clocks.f90"
    run --separate-stderr exact "$FAR" 2 ./clocks
    [[ $output == $'1000 1000\n1000 1000' ]]
}

@test "Python's clocks, sleeps and timeouts" {
    needs mpi4py
    local script='
from mpi4py import MPI
import datetime, threading, time
clocks = [time.time, time.monotonic, time.perf_counter, lambda: datetime.datetime.now().timestamp()]
before = [clock() for clock in clocks]
MPI.COMM_WORLD.Barrier()
assert all(999 < clock() - then < 1001 for clock, then in zip(clocks, before))
assert time.process_time() < 100
start = time.monotonic()
time.sleep(0.1)
assert not threading.Event().wait(0.1)
assert time.monotonic() - start > 0.099
if MPI.COMM_WORLD.rank == 0:
    print("passed")'
    passes exact "$FAR" 2 "$PYTHON" -c "$script"
    passes timed "$FAR" 2 "$PYTHON" -c "$script"
}

@test "a PMPI tool keeps working, and sees virtual time" {
    mpicc -o clock "$SOURCE"/tests/programs/{clock,profiler}.c
    run --separate-stderr exact "" 2 ./clock
    [[ $output == $'tool: 10300 10300\ntool: MPI_Wtime\n10300 10300 1' ]]
}
