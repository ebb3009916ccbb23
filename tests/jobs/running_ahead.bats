#!/usr/bin/env bats
# A rank may leave a wait before the engine has ended it. No virtual time may change by that.

load helpers

setup() {
    needs "pml_$TRANSPORT"
    [[ $TRANSPORT != cm ]] || skip "ranks stay in step over cm"
    cd "$BATS_TEST_TMPDIR" || return
}

# same_as_in_step OVERRIDES RANKS
same_as_in_step() {
    local figures='.per_rank[], .categories[]'
    OMPI_MCA_pml_vtime_run_ahead=off exact "$@" "$PROGRAMS/running_ahead" random_traffic >in-step
    jq -c "$figures" summary.json >>in-step
    exact "$@" "$PROGRAMS/running_ahead" random_traffic >ahead
    jq -c "$figures" summary.json >>ahead
    grep digest in-step
    diff in-step ahead
}

@test "running ahead changes no time, no match and no account" {
    same_as_in_step "" 2
    same_as_in_step mpi.send_overhead=3us,mpi.recv_overhead=70us 2
    same_as_in_step node.ranks=2,mpi.send_overhead=300ns,mpi.recv_overhead=7us,mpi.async_progress=false 6
}

# delegates_exactly OVERRIDES RANKS: on one core, against Open MPI's own messages and results.
delegates_exactly() {
    local program=(--bind-to none taskset -c "$(first_cpu)" "$PROGRAMS/running_ahead" small_collectives)
    OMPI_MCA_pml_vtime_run_ahead=off exact "$@" "${program[@]}" >in-step
    jq -c '.per_rank[]' summary.json >>in-step
    exact "$@" "${program[@]}" >delegated
    jq -c '.per_rank[]' summary.json >>delegated
    grep digest in-step
    diff in-step delegated
}

# bats test_tags=sanitized
@test "small collectives that the progress engine times keep their results and their times" {
    delegates_exactly mpi.send_overhead=3us,mpi.recv_overhead=7us 7
    refuses 'another size, or another collective' exact "" 3 --bind-to none taskset -c "$(first_cpu)" \
        "$PROGRAMS/running_ahead" sizes_that_differ
}

@test "so they do when they are hierarchical, or their messages are rendezvous" {
    [[ $TRANSPORT == ob1 ]] || skip "they use no transport"
    delegates_exactly mpi.collectives=hierarchical,node.ranks=3,mpi.reduce_bandwidth=10MB/s 9
    delegates_exactly mpi.eager_limit=16B,mpi.async_progress=false 4
}

# bats test_tags=sanitized
@test "a rank does run ahead, unless it is told not to" {
    passes exact "" 3 "$PROGRAMS/running_ahead" leaves_before_the_engine
    rm flag
    OMPI_MCA_pml_vtime_run_ahead=off passes timed "" 3 "$PROGRAMS/running_ahead" stays_for_the_engine
    refuses 'run_ahead = "far" must be' vtime run --run-ahead far -- -np 1 true
}

# bats test_tags=sanitized
@test "a wall clock, another thread and a forked child see a wait that was left early" {
    passes exact "" 3 "$PROGRAMS/running_ahead" every_reader_sees_the_wait
}

# bats test_tags=sanitized
@test "a rank that runs ahead does not get what was sent on a freed communicator" {
    passes exact "" 2 "$PROGRAMS/running_ahead" message_on_a_freed_communicator
}
