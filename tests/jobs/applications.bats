#!/usr/bin/env bats
# Debian's own binaries, unmodified.

load helpers

LAMMPS=(lmp -in "$SOURCE/examples/melt.lammps" -log none)

thermo() {
    sed -n '/^ *Step /,/^Loop time/p' "$1" | sed '$d'
}

loop_time() {
    awk '/^Loop time/ { print $4 }' "$1"
}

@test "LAMMPS on 8 ranks prints the native thermo output, replays exactly, and has its loop found" {
    needs lmp
    native 8 "${LAMMPS[@]}" >native.log
    recorded timed "" 8 "${LAMMPS[@]}" >vtime.log
    replay_is_exact
    [[ $(thermo native.log | wc -l) == 7 ]]
    diff <(thermo native.log) <(thermo vtime.log)
    limited vtime replay trace --region "$(limited vtime profile trace | sed -n "s/^  --region '\(.*\)'$/\1/p")" --summary loop.json
    holds "($(jq .predicted_seconds loop.json) / $(loop_time vtime.log) - 1) ^ 2 < 0.02 ^ 2"
}

@test "LAMMPS's loop time follows the bandwidth, in the replay of a real run too" {
    needs lmp
    # With no compute and next to no latency, the time is inversely proportional to it.
    exact network.latency=1ns,network.bandwidth=10MB/s 8 "${LAMMPS[@]}" >slow.log
    exact network.latency=1ns,network.bandwidth=40MB/s 8 "${LAMMPS[@]}" >fast.log
    local ratio
    ratio="$(loop_time slow.log) / $(loop_time fast.log)"
    holds "$ratio > 3.96 && $ratio < 4.04"
    limited vtime record --output trace -- --oversubscribe -np 8 "${LAMMPS[@]}" >/dev/null
    limited vtime replay trace --platform "$EXAMPLE" --set network.latency=1ns,network.bandwidth=40MB/s \
        --compute off --summary replayed.json
    summary_has ".predicted_seconds / $(jq .predicted_seconds replayed.json) | . > 0.99 and . < 1.01"
}

hpcc_result() {
    sed -n "s/^$1=//p" hpccoutf.txt
}

@test "hpcc succeeds, its ping-pong finds the platform, and it replays exactly" {
    needs hpcc
    cp "$SOURCE/tests/fixtures/hpccinf.txt" .
    LIMIT=200 recorded timed "" 4 hpcc
    replay_is_exact
    [[ $(hpcc_result Success) == 1 ]]
    # 8 bytes take L + 80 ns. 2 MB take 3L + 20 ms, which is 0.0985 GB/s.
    holds "$(hpcc_result MinPingPongLatency_usec) > 100.07"
    holds "$(hpcc_result AvgPingPongLatency_usec) < 105"
    holds "$(hpcc_result MaxPingPongBandwidth_GBytes) < 0.09853"
    holds "$(hpcc_result AvgPingPongBandwidth_GBytes) > 0.0975"
}

@test "mpi4py computes what it does natively" {
    needs mpi4py
    local script='
from mpi4py import MPI
import numpy
world = MPI.COMM_WORLD
right, left = (world.rank + 1) % world.size, (world.rank - 1) % world.size
request = world.isend({"from": world.rank, "data": list(range(50000))}, right)
heard = world.recv(source=MPI.ANY_SOURCE)
request.wait()
squares = numpy.arange(100000.0) ** 2 * heard["from"]
world.Iallreduce(MPI.IN_PLACE, squares).Wait()
results = world.gather((heard["from"], squares.sum(), world.Split(world.rank % 2).allreduce(left)))
if world.rank == 0:
    print(results)'
    native 4 "$PYTHON" -c "$script" >native.log
    timed "" 4 "$PYTHON" -c "$script" >vtime.log
    [[ -s native.log ]]
    diff native.log vtime.log
    summary_has '.messages > 10'
}
