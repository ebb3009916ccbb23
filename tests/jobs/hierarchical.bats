#!/usr/bin/env bats
# Collectives that follow the modelled nodes, and the nodes' names.
# shellcheck disable=SC2154 # bats sets status, output and stderr

load helpers

BY_NODES=mpi.collectives=hierarchical
PAIRS=node.ranks=2,placement.policy=cyclic,node.latency=1us,node.bandwidth=1GB/s
UNEVEN=node.ranks=4,placement.policy=random,node.latency=1us,mpi.eager_limit=2kB,mpi.recv_overhead=700ns

SHARED=mpi.shared_allreduce_at.1kB=5us,mpi.shared_allgather_at.2kB=4us,mpi.shared_reduce_at.2kB=7us
SHARED+=,mpi.shared_bcast_at.500B=1us,mpi.shared_bcast_at.1500B=5us

times_in() {
    jq -c '.per_rank[] | {finish_seconds, collective_seconds, messages, bytes}' "$1"
}

# replays_as OVERRIDES SUMMARY: on that platform, the trace gives every rank those figures.
replays_as() {
    limited vtime replay trace --platform "$EXAMPLE" --set "$1" --compute off --summary replayed.json
    diff <(times_in "$2") <(times_in replayed.json)
}

# bats test_tags=sanitized
@test "each collective takes the derived time, and the summaries name the choice" {
    local machine=$BY_NODES,$PAIRS,mpi.reduce_bandwidth=500MB/s
    passes recorded exact "$machine" 4 "$PROGRAMS/hierarchical" derived_times
    said '^vtime: algorithms hierarchical collectives$'
    summary_has '.collectives == "hierarchical"'
    replay_is_exact
    limited vtime replay trace --set mpi.collectives=flat | grep '^vtime: algorithms flat collectives$'
    limited vtime export trace --format perfetto --output timeline.json
}

@test "collectives in shared memory take the derived times" {
    local machine=$BY_NODES,$PAIRS,mpi.reduce_bandwidth=500MB/s,$SHARED,mpi.shared_ranks=2
    passes recorded exact "$machine" 4 "$PROGRAMS/hierarchical" in_shared_memory
    replay_is_exact
}

@test "they give the native results, on one node and on nodes of which some are too empty" {
    local program=("$PROGRAMS/hierarchical" random_results) machine
    native 6 "${program[@]}" >expected
    for machine in node.ranks=6,mpi.shared_ranks=6 "$UNEVEN,placement.policy=block,mpi.shared_ranks=4"; do
        recorded exact "$BY_NODES,$SHARED,$machine" 6 "${program[@]}" | diff expected -
        replay_is_exact
    done
}

@test "an alltoall pays for packing only with Bruck's algorithm" {
    passes recorded exact mpi.pack_overhead=1us 16 "$PROGRAMS/hierarchical" packing
    replay_is_exact
    # 15 rounds of 100.08 us, and 10 ns to read the clock
    limited vtime replay trace --algorithm alltoall=pairwise | grep '^vtime: predicted  1.50121 ms'
}

@test "an allreduce takes as long as one that is written in two levels by hand" {
    exact "$BY_NODES,$UNEVEN" 7 "$PROGRAMS/hierarchical" beside_hand_written >both
    read -r whole by_hand <both
    holds "$whole == $by_hand && $whole > 0"
}

@test "results are the native ones to the last bit, and times do not depend on the host" {
    local program=("$PROGRAMS/hierarchical" random_results)
    native 10 "${program[@]}" >expected
    grep digest expected
    exact "$BY_NODES,$UNEVEN" 10 "${program[@]}" | diff expected -
    mv summary.json first.json
    recorded exact "$BY_NODES,$UNEVEN" 10 "${NO_SINGLE_COPY[@]}" "${program[@]}" | diff expected -
    diff <(times_in first.json) <(times_in summary.json)
    replay_is_exact
}

@test "a trace replays with the other kind of collectives as a live run does" {
    local program=("$PROGRAMS/hierarchical" random_results)
    local priced=$BY_NODES,$UNEVEN,mpi.reduce_bandwidth=1GB/s
    recorded exact "$priced" 6 "${program[@]}"
    mv summary.json hierarchical.json
    exact "$UNEVEN" 6 "${program[@]}"
    replays_as "$UNEVEN" summary.json
    run ! diff <(times_in summary.json) <(times_in hierarchical.json)
    real 6 "${program[@]}"
    replays_as "$priced" hierarchical.json
}

# bats test_tags=sanitized
@test "a rank may leave a rooted collective before another has entered it" {
    passes exact "$BY_NODES,$PAIRS" 4 "$PROGRAMS/hierarchical" entering_late
}

@test "a broadcast that is timed in parts arrives whole" {
    passes exact "$BY_NODES,node.ranks=2" 31 "$PROGRAMS/hierarchical" large_broadcast
}

@test "the switches come first" {
    exact "$PAIRS,mpi.offload_limit=1MB" 4 "$PROGRAMS/hierarchical" beside_hand_written >flat
    exact "$BY_NODES,$PAIRS,mpi.offload_limit=1MB" 4 "$PROGRAMS/hierarchical" beside_hand_written |
        diff flat -
}

@test "algorithms that Open MPI's parameters choose make the run flat, with a warning" {
    passes exact "$BY_NODES,$PAIRS" 4 --mca coll_tuned_use_dynamic_rules 1 "$PROGRAMS/hierarchical" large_broadcast
    said 'warning: collectives are flat in this run'
    summary_has '.collectives == "flat"'
}

@test "members that disagree on the size are refused" {
    refuses "hierarchical bcast whose members do not agree" \
        exact "$BY_NODES,$PAIRS" 4 "$PROGRAMS/hierarchical" sizes_that_differ
}

@test "on request, MPI_Get_processor_name gives the modelled node, in C and in Fortran" {
    mpicc -o in-c "$SOURCE/tests/programs/node_name.c"
    mpifort -o in-fortran "$SOURCE/tests/programs/node_name.f90"
    printf '12\n3\n12\n' >map
    for program in ./in-c ./in-fortran; do
        limited vtime run --node-names --set node.ranks=2,placement.map_file=map -- \
            --oversubscribe -np 3 "$program" | sort | diff <(printf '0 node12 6\n1 node3 5\n2 node12 6\n') -
    done
    diff <(native 1 ./in-c) <(exact "" 1 ./in-c)
}
