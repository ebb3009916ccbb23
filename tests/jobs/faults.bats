#!/usr/bin/env bats
# What goes wrong ends the job promptly, with one message, and leaves nothing behind.

load helpers

# with_parameter NAME VALUE: four ranks that do nothing, through plain mpirun.
with_parameter() {
    plain 4 --mca pml vtime --mca "pml_vtime_$1" "$2" "$PROGRAMS/faults" nothing
}

@test "a missing platform file" {
    refuses 'cannot read the platform file "absent.toml"' with_parameter platform absent.toml
}

@test "an unknown key, with the nearest" {
    sed s/bandwidth/bandwith/ "$EXAMPLE" >typo.toml
    refuses 'typo.toml:8: unknown key "network.bandwith"; did you mean "network.bandwidth"' \
        with_parameter platform typo.toml
}

@test "a quantity with no unit, a zero and a negative one" {
    refuses 'network.latency = "5" has no unit' with_parameter set network.latency=5
    refuses 'network.bandwidth = "0Gbps" is zero' with_parameter set network.bandwidth=0Gbps
    refuses 'node.cpu_speedup = "-1" is negative' with_parameter set node.cpu_speedup=-1
}

@test "more ranks than the platform holds" {
    refuses 'the job has 4 ranks, but platform "default" holds 3' with_parameter set network.nodes=3
}

@test "bad parameters" {
    refuses 'no parameter pml_vtime_platfrom; the nearest is pml_vtime_platform' \
        with_parameter platfrom "$EXAMPLE"
    refuses 'compute = "of" is not one of: time, counters, off' with_parameter compute of
    refuses 'cannot write the summary to "absent/run.json"' with_parameter summary absent/run.json
    refuses 'real_pml = "ob2" is not installed' with_parameter real_pml ob2
    refuses 'select vtime alone' plain 2 --mca pml ob1,vtime "$PROGRAMS/faults" nothing
}

@test "a run too long to model" {
    refuses 'virtual time would pass 50 days' \
        exact network.bandwidth=1B/s 2 "$PROGRAMS/large_messages" of_400_megabytes
}

@test "a deadlock of receives" {
    refuses deadlock timed "" 3 "$PROGRAMS/faults" receive_first
    said 'rank 0 waits since .* for a receive from rank 1 \(tag 7, MPI_COMM_WORLD\)'
    said 'rank 2 waits since .* for a receive from rank 0 '
}

@test "a deadlock that depends on the target's eager limit" {
    refuses deadlock exact "" 2 "$PROGRAMS/faults" send_first
    said 'rank 1 waits since 0 s for a send of 100000 bytes to rank 0'
    passes exact mpi.eager_limit=1MB 2 "$PROGRAMS/faults" send_first
}

@test "a deadlock in a collective, and in creating a communicator" {
    refuses deadlock exact "" 3 "$PROGRAMS/faults" missing_from_barrier
    said 'rank 1 waits in MPI_Barrier'
    said 'in MPI_Finalize: rank 0$'
    refuses deadlock exact "" 2 "$PROGRAMS/faults" missing_from_duplication
}

# warns PATTERN CASE: the job is stuck until the warning has come, and then ends well.
warns() {
    exact "" 2 "$PROGRAMS/faults" "$2" 2>errors 3>&- &
    eventually grep -E "^vtime: warning: $1" errors
    touch stop
    wait $!
}

@test "the watchdog names a rank that holds time back" {
    warns 'rank 1 has held virtual time at 0 s' hold_time_back
}

@test "the watchdog reports ranks that poll in vain" {
    warns 'no rank has sent anything .*polling: rank 0, 1' poll_in_vain
}

@test "a message that is never received is reported, and the job ends" {
    passes exact "" 2 "$PROGRAMS/faults" never_received
    summary_has '.caveats == ["Messages that were sent and never received: 1."]'
}

@test "the job ends with thousands of freed requests pending" {
    passes exact "" 2 "$PROGRAMS/faults" many_freed_requests
}

@test "a sender may be far ahead of its receiver" {
    passes exact "" 2 "$PROGRAMS/faults" outrun_receiver
}

@test "the job ends although an attribute callback fails in MPI_Finalize" {
    passes exact "" 2 "$PROGRAMS/faults" failing_attribute
    summary_has '.ranks == 2'
    # Without its fence, MPI_Finalize never drives progress.
    rm summary.json
    passes exact "" 2 --mca async_mpi_finalize 1 "$PROGRAMS/faults" failing_attribute
    summary_has '.ranks == 2'
}

@test "an attribute callback's communication in MPI_Finalize is timed" {
    passes exact "" 2 "$PROGRAMS/faults" barrier_in_finalize
    # One empty message each way, at once, over two links of 50 us.
    summary_has '.messages == 2 and .predicted_seconds == 100e-6'
}

# with_vtime_if TEST: four ranks, of which those whose number passes the test select vtime. The
# others wait in a receive: mpirun itself can hang if it ends ranks that are in MPI_Finalize.
with_vtime_if() {
    plain 4 sh -c "[ \$OMPI_COMM_WORLD_RANK $1 ] && export OMPI_MCA_pml=vtime; exec \$0 \$1" \
        "$PROGRAMS/faults" receive_first
}

@test "vtime on only some ranks" {
    refuses 'only some ranks: not on rank 2, 3' with_vtime_if "-lt 2"
    refuses 'only some ranks: not on rank 0' with_vtime_if "-gt 0"
}

@test "spawn and connect" {
    refuses MPI_Comm_spawn timed "" 4 "$PROGRAMS/faults" spawn
    refuses MPI_Comm_connect timed "" 4 "$PROGRAMS/faults" connect
}

@test "Sessions and partitioned communication" {
    has_open_mpi_5 || skip "Open MPI 4.1 has neither"
    refuses Sessions timed "" 3 "$PROGRAMS/faults" session
    refuses Sessions timed "" 3 "$PROGRAMS/faults" session_without_world
    refuses partitioned timed "" 2 "$PROGRAMS/faults" partitioned
}

ranks_are_gone() {
    local pid
    while read -r _ pid; do
        is_gone "$pid" || return
    done < <(grep '^pid ' pids)
}

# A new file in /dev/shm that a process has mapped is another job's.
files_are_gone() {
    { cat before && grep -ohs '/dev/shm/[^ ]*' /proc/[0-9]*/maps; } | sort >accounted
    [[ -z $(find /dev/shm | sort | comm -13 accounted -) ]]
}

# leaves_nothing COMMAND...: it fails, and the ranks whose ids it prints, and their files, are gone.
leaves_nothing() {
    local status=0
    find /dev/shm | sort >before
    "$@" >pids || status=$?
    [[ $status != 0 && $status != 124 && $(grep -c '^pid ' pids) == 3 ]]
    eventually ranks_are_gone
    eventually files_are_gone
}

@test "a rank that aborts, is killed or exits early leaves nothing behind" {
    for case in aborts is_killed exits; do
        leaves_nothing timed "" 3 "$PROGRAMS/faults" "$case"
    done
}

all_have_started() {
    [[ $(grep -c '^pid ' pids) == 3 ]]
}

interrupted_job() {
    # timeout passes the signal on. In the foreground it does so once, as one Ctrl-C would.
    timeout --foreground 60 vtime run -- --oversubscribe -np 3 "$PROGRAMS/faults" runs_on 3>&- &
    eventually all_have_started
    kill -INT $!
    wait $!
}

@test "Ctrl-C leaves nothing behind" {
    leaves_nothing interrupted_job
}
