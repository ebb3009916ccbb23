#!/usr/bin/env bats
# The MPI layer's keys, and vtime calibrate.

load helpers

@test "overheads vary by size, and have their own value within a node" {
    local sending=mpi.send_overhead=1us,mpi.send_overhead_at.2kB=3us
    local receiving=mpi.recv_overhead=2us,mpi.recv_overhead_at.2kB=6us
    passes exact "$sending,$receiving,mpi.local_overhead=50ns,node.ranks=2" 3 "$PROGRAMS/machine" overheads
}

@test "without asynchronous progress a rendezvous waits for a test or a wait" {
    passes exact mpi.async_progress=false 2 "$PROGRAMS/machine" needs_progress
    passes exact mpi.async_progress=false 2 "$PROGRAMS/machine" progress_between_turns
}

@test "the switches do barriers and small allreduces" {
    passes exact mpi.offload_limit=32B,mpi.offload_latency=7us 4 "$PROGRAMS/machine" in_network
}

@test "allreduces in the network, and windows, go beside a nonblocking collective" {
    local slow_ranks=mpi.send_overhead=300us,mpi.recv_overhead=200us,noise.period=1ms,noise.length=300us
    passes exact "mpi.offload_limit=32B,$slow_ranks" 6 "$PROGRAMS/machine" real_calls_beside_nonblocking
}

@test "MPI_Comm_split_type follows the modelled nodes" {
    passes exact "node.ranks=4,placement.policy=cyclic,node.hwloc=package:2 core:2 pu:1" 6 \
        "$PROGRAMS/machine" split_type
}

@test "noise is the same for the same seed" {
    exact noise.period=10us,noise.length=2us 2 "$PROGRAMS/random_program" 1 2 >first
    exact noise.period=10us,noise.length=2us 2 "$PROGRAMS/random_program" 1 2 >again
    exact noise.period=10us,noise.length=2us,noise.seed=5 2 "$PROGRAMS/random_program" 1 2 >other
    diff first again
    run ! diff first other
}

# shown SECTION.KEY: its value in fit.toml, as a number in its own unit.
shown() {
    awk -v key="$1" -F ' = "?' '/^\[/ { section = substr($0, 2, length($0) - 2) }
        section "." $1 == key { print $2 + 0 }' fit.toml
}

@test "calibration finds a modelled machine's figures, through mpirun" {
    run --separate-stderr with_plugin vtime calibrate --output fit.toml -- --oversubscribe -np 5 \
        --tag-output --mca pml vtime --mca pml_vtime_compute off --mca pml_vtime_set \
        network.bandwidth=800MB/s,network.latency=2us,nic.flow_bandwidth=500MB/s,node.ranks=2,mpi.eager_limit=12345B,mpi.send_overhead=300ns,mpi.recv_overhead=500ns,mpi.poll_overhead=20us,mpi.local_overhead=50ns
    cat fit.toml
    said '^\[#+ +\] +95% fitting$'
    [[ $output =~ Fit:\ median\ error\ 0\.[0-9]%,\ worst\ [0-2]\.[0-9]% ]]
    holds "($(shown network.bandwidth) / 6.4 - 1) ^ 2 < 0.03 ^ 2"
    holds "($(shown nic.flow_bandwidth) / 4 - 1) ^ 2 < 0.03 ^ 2"
    holds "($(shown network.latency) - 2) ^ 2 < 0.02 ^ 2"
    holds "$(shown mpi.send_overhead) == 300 && $(shown mpi.recv_overhead) == 500"
    holds "$(shown mpi.eager_limit) == 12345 && $(shown node.ranks) == 2"
    holds "($(shown node.latency) - 200) ^ 2 < 2 ^ 2"
    grep '^async_progress = true' fit.toml
    grep '^control_queues = false' fit.toml
}

@test "calibration on one host says what it has measured, and its file serves a larger job" {
    run --separate-stderr limited vtime calibrate --output fit.toml -- --oversubscribe -np 2
    [[ $status == 0 && $output == *"shared memory"* ]]
    EXAMPLE=fit.toml exact "" 6 "$PROGRAMS/random_program" 1 1
    summary_has '.nodes == 6'
}

@test "a calibration that cannot run says why, and leaves the file alone" {
    echo precious >fit.toml
    run ! --separate-stderr limited vtime calibrate --output fit.toml -- -np 1
    said 'needs two ranks or more'
    [[ $(cat fit.toml) == precious ]]
    refuses 'cannot write the platform' vtime calibrate --output missing/fit.toml -- -np 2
}
