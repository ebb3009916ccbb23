#!/usr/bin/env bats
# Timing rule 2. Each case runs on every meter that this host permits.

load helpers

setup_file() {
    local meter
    for meter in ebpf perf; do
        if limited vtime run --meter "$meter" -- -np 1 "$PROGRAMS/faults" nothing; then
            export METERS+=" $meter"
        else
            echo "# skipping the $meter meter, which this host does not permit" >&3
        fi
    done
}

# on_each_meter OVERRIDES RANKS MPIRUN_ARGS...
on_each_meter() {
    local meter
    for meter in $METERS proc; do
        OMPI_MCA_pml_vtime_meter=$meter passes timed "$@"
        summary_has ".meter == \"$meter\""
    done
}

@test "cpu_speedup scales computing and not sleep" {
    on_each_meter node.cpu_speedup=4 2 "$PROGRAMS/bursts" speedup
    summary_has '.sleep_seconds > 0.29 and .compute_seconds > .sleep_seconds + 0.08'
}

@test "eight ranks sleep for a second at once" {
    on_each_meter "" 8 "$PROGRAMS/bursts" sleep_together
}

@test "64 ranks on a few cores predict what 64 cores would" {
    on_each_meter "" 64 --bind-to none taskset -c "$(first_cpu)" "$PROGRAMS/bursts" shared_cores
    said '^vtime: caveat +64 ranks shared 1 core'
}

@test "a rank's clock is seen to move while it computes or sleeps" {
    on_each_meter "" 2 "${NO_SINGLE_COPY[@]}" "$PROGRAMS/bursts" live_bound
    on_each_meter "" 2 --bind-to none taskset -c "$(first_cpu)" "$PROGRAMS/bursts" live_bound
}

@test "the arithmetic of reductions counts" {
    on_each_meter "" 2 "$PROGRAMS/bursts" reduction_arithmetic
}

@test "MPI-IO counts as I/O wait" {
    on_each_meter node.cpu_speedup=1000 1 "$PROGRAMS/bursts" file_io
    summary_has '.sleep_seconds > 0.9 * .compute_seconds'
}

@test "the real transport does not count" {
    on_each_meter network.bandwidth=1000TB/s,network.latency=1ns 2 "$PROGRAMS/bursts" \
        transport_is_free
}

@test "the slower meter is used where the others are forbidden, and mentioned once" {
    WRAPPER=$PROGRAMS/without_perf passes timed "" 4 "$PROGRAMS/faults" nothing
    [[ $(said 'perf events are not available' | wc -l) == 1 ]]
    summary_has '.meter == "proc"'
}

@test "a meter that is asked for by name is never replaced" {
    for meter in ebpf perf; do
        WRAPPER=$PROGRAMS/without_perf OMPI_MCA_pml_vtime_meter=$meter \
            refuses "meter = $meter" timed "" 2 "$PROGRAMS/faults" nothing
    done
}

@test "threads may take turns" {
    TEST_THREAD_MULTIPLE=1 passes timed "" 2 "$PROGRAMS/bursts" threads_take_turns
    TEST_THREAD_SERIALIZED=1 on_each_meter "" 2 "$PROGRAMS/bursts" threads_take_turns
}

@test "other threads and forked children may read the clock" {
    passes timed "" 2 "$PROGRAMS/bursts" clock_from_other_threads
    passes exact "" 2 "$PROGRAMS/bursts" clock_from_other_threads
    passes timed "" 2 "$PROGRAMS/bursts" clock_in_forked_child
}
