#!/usr/bin/env bats
# The timing rules, through mpirun. The programs hold the expected times and their derivations.

load helpers

@test "1,000 B to a waiting receiver" {
    passes exact "" 2 "$PROGRAMS/transfers" small
}

@test "1 MB to a waiting receiver, through plain mpirun" {
    passes plain 2 --mca pml vtime --mca pml_vtime_platform "$EXAMPLE" \
        --mca pml_vtime_compute off --mca pml_vtime_summary summary.json "$PROGRAMS/transfers" large
    summary_has '(.predicted_seconds - 0.0103 | fabs) < 5e-8 and .host_seconds > 0'
    summary_has '.messages == 1 and .bytes == 1000000 and .ranks == 2 and .caveats == []'
    said '^vtime: platform +example: 2 ranks on 2 nodes'
    said '^vtime: predicted +10.3 ms$'
}

@test "1 MB to a receive posted at 5 ms" {
    passes exact "" 2 "$PROGRAMS/transfers" late_receive
}

@test "1 MB each way" {
    passes exact "" 2 "$PROGRAMS/transfers" both_ways
}

@test "three senders to one node" {
    passes exact "" 4 "$PROGRAMS/transfers" incast
}

@test "two senders to one node, the second 5 ms later" {
    passes exact "" 3 "$PROGRAMS/transfers" staggered_incast
}

@test "the eager limit, synchronous and buffered sends" {
    for case in eager_limit synchronous buffered; do
        passes exact "" 2 "$PROGRAMS/transfers" "$case"
    done
}

@test "overheads" {
    passes exact mpi.send_overhead=3us,mpi.recv_overhead=7us 2 "$PROGRAMS/transfers" overheads
}

@test "several ranks on a node" {
    passes exact node.ranks=2,node.latency=1us,node.bandwidth=1GB/s 4 "$PROGRAMS/transfers" two_nodes
    summary_has '.nodes == 2'
}

@test "a single rank sends to itself" {
    passes exact "" 1 "$PROGRAMS/transfers" to_self
}

@test "attribute callbacks in MPI_Finalize are timed" {
    passes exact "" 2 "$PROGRAMS/transfers" communicate_in_finalize
    summary_has '.predicted_seconds >= 0.0103'
}

@test "wildcards, probes, Waitany and Waitsome follow virtual order" {
    for case in wildcard tie probe wait_any wait_some; do
        passes exact "" 3 "$PROGRAMS/ordering" "$case"
    done
    passes exact "" 2 "$PROGRAMS/ordering" wait_any_with_collective
    passes exact "" 2 "$PROGRAMS/ordering" wait_any_with_duplication
}

@test "polls fail until the virtual arrival, at 100 ns each" {
    for case in test test_all test_any test_some get_status iprobe; do
        passes exact "" 2 "$PROGRAMS/ordering" "$case"
    done
}

@test "a cancel succeeds until the envelope arrives" {
    passes exact "" 2 "$PROGRAMS/ordering" cancel
}

@test "with compute=off a clock read costs 10 ns and a sleep or a file nothing" {
    passes exact "" 1 "$PROGRAMS/ordering" file_wait_is_free
    passes exact "" 1 "$PROGRAMS/ordering" clock_reads
}

@test "the real transport's turn after a nonblocking collective's arithmetic is free" {
    passes exact "" 2 "$PROGRAMS/ordering" transport_in_progress
}

@test "messages of 400 MB and past 2 GiB" {
    passes exact "" 2 "$PROGRAMS/large_messages" of_400_megabytes
    passes exact "" 2 "$PROGRAMS/large_messages" past_2_gib
    passes exact mpi.eager_limit=4GiB 2 "${NO_SINGLE_COPY[@]}" "$PROGRAMS/large_messages" eager_past_2_gib
}
