#!/usr/bin/env bats

load helpers

@test "skewed fences release all at once, a barrier after the last flow" {
    passes exact "" 4 "$PROGRAMS/one_sided" skewed_fences
}

@test "lock, flush, unlock and a fetching atomic take 2L and their flows" {
    passes exact "" 2 "$PROGRAMS/one_sided" passive_transfers
    summary_has '.messages == 4 and .bytes == 3000016'
    passes exact "" 2 "$PROGRAMS/one_sided" request_based
}

@test "locks are granted in virtual order, and shared ones together" {
    passes exact "" 4 "$PROGRAMS/one_sided" contended_lock
    passes exact "" 4 "$PROGRAMS/one_sided" shared_locks
}

@test "a shared counter counts by issue time, then rank" {
    passes exact "" 4 "$PROGRAMS/one_sided" shared_counter
    passes exact "" 4 "$PROGRAMS/one_sided" shared_counter_tie
}

# bats test_tags=sanitized
@test "post, start, complete, wait and test" {
    passes exact "" 2 "$PROGRAMS/one_sided" post_start_complete_wait
}

@test "a spin on MPI_Win_sync ends, after the same number of turns" {
    passes exact "" 2 "$PROGRAMS/one_sided" spin_on_own_window
}

# bats test_tags=sanitized
@test "a cycle of locks is a deadlock" {
    refuses deadlock exact "" 2 "$PROGRAMS/one_sided" lock_cycle
    said "rank 0 waits in MPI_Win_lock since .* for a lock on rank 1's window"
}

# bats test_tags=sanitized
@test "every flavour of window computes what it does natively" {
    passes native 4 "$PROGRAMS/window_semantics" every_case
    passes timed node.ranks=4 4 "$PROGRAMS/window_semantics" every_case
    summary_has 'all(.caveats[]; contains("shared window") | not)'
    passes exact "" 4 "$PROGRAMS/window_semantics" every_case
    said 'caveat +A shared window joins ranks of different modelled nodes'
}

@test "races for locks and counters do not depend on the host" {
    exact "" 5 "$PROGRAMS/window_semantics" digest >all-cores
    exact "" 5 --bind-to none taskset -c "$(first_cpu)" "$PROGRAMS/window_semantics" digest >one-core
    grep digest all-cores
    diff all-cores one-core
}

@test "the traffic of a real component that runs over the PML is not timed" {
    ompi_info --parsable | grep -q '^mca:osc:pt2pt:' || skip "this Open MPI has no osc/pt2pt"
    [[ $TRANSPORT != ucx ]] || skip "osc/pt2pt hangs over ucx, without vtime too"
    for case in passive_transfers post_start_complete_wait; do
        passes exact "" 2 --mca osc pt2pt "$PROGRAMS/one_sided" "$case"
    done
    passes exact "" 4 --mca osc pt2pt,sm "$PROGRAMS/window_semantics" every_case
}

@test "a flush of MPI_PROC_NULL does nothing, and one of no rank is an error" {
    passes exact "" 2 "$PROGRAMS/window_semantics" flush_of_no_rank
}
