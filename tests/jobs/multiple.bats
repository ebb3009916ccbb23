#!/usr/bin/env bats
# MPI_THREAD_MULTIPLE. The program has the derived times.

load helpers

LAZY=mpi.async_progress=false,mpi.poll_overhead=10us

# as_derived exact|timed OVERRIDES RANKS CASE: and a replay ends each rank at the same time.
as_derived() {
    passes recorded "$1" "$2" "$3" "$PROGRAMS/multiple" "$4"
    limited vtime replay trace --summary replayed.json
    diff <(jq '.per_rank[].finish_seconds' summary.json) <(jq '.per_rank[].finish_seconds' replayed.json)
}

# replays_in MILLISECONDS OVERRIDES: to within 1%.
replays_in() {
    limited vtime replay trace --platform "$EXAMPLE" --set "$2" --compute off --summary summary.json
    summary_has "(.predicted_seconds * 1000 / $1 - 1 | fabs) < 0.01"
}

# bats test_tags=sanitized
@test "two threads on one link, and to one peer" {
    as_derived exact "" 3 one_link
    said 'caveat +Several threads of a rank called MPI'
    as_derived exact "" 2 one_peer
    as_derived timed "" 2 team_on_one_link
}

@test "a thread that blocks does not stop another, on any network" {
    as_derived exact "" 2 one_blocks
    replays_in 51 network.latency=500us
    replays_in 200 network.latency=5ms
}

@test "a progress thread moves a transfer on beside one that computes" {
    as_derived exact "$LAZY" 2 waiting_progress_thread
    as_derived exact "$LAZY" 2 polling_progress_thread
    # It polls for as long as the other needs, and no longer.
    replays_in 15 "$LAZY,network.bandwidth=80MB/s"
    replays_in 20.3 "$LAZY,network.bandwidth=50MB/s"
}

@test "a thread that is handed work is not earlier than the one that handed it, on any network" {
    for way in condition future generalized_request; do
        as_derived exact "" 2 "by_$way"
        replays_in 25.4 network.bandwidth=50MB/s
        replays_in 6.4 network.bandwidth=1GB/s
    done
    as_derived timed "" 2 by_condition
    passes timed "" 2 "$PROGRAMS/multiple" by_spinning
    passes exact "" 2 "$PROGRAMS/multiple" by_spinning
    said 'caveat +A rank went on without a thread'
}

@test "requests that pass between threads, probes, windows, and many threads" {
    for case in passed_request two_probes windows many_threads; do
        as_derived exact "" 2 $case
    done
    replays_in 80.4 network.bandwidth=50MB/s
}

# bats test_tags=sanitized
@test "threads in collectives at once" {
    as_derived exact mpi.send_overhead=1us,mpi.recv_overhead=2us 3 collectives
    passes exact node.ranks=2,mpi.collectives=hierarchical 4 "$PROGRAMS/multiple" collectives
}

@test "threads that make communicators at once are replayed on any network" {
    passes recorded exact "" 4 "$PROGRAMS/multiple" makes_communicators
    replays_in "$(jq '.predicted_seconds * 1000' summary.json)" name=example
    limited vtime replay trace --platform ideal
    passes real 4 "$PROGRAMS/multiple" makes_communicators
    for platform in ideal ethernet-10g; do
        limited vtime replay trace --platform $platform
    done
}

@test "threads that call MPI inside a lock take as long as one after the other" {
    for compute in exact timed; do
        TEST_THREAD_SERIALIZED=1 passes $compute network.latency=10ms 2 "$PROGRAMS/multiple" calls_in_locks
        passes recorded $compute network.latency=10ms 2 "$PROGRAMS/multiple" calls_in_locks
        replays_in 120 network.latency=1ms
    done
    passes real 2 "$PROGRAMS/multiple" calls_in_locks
    replays_in 120 network.latency=1ms
    passes real 2 "$PROGRAMS/multiple" calls_in_tried_lock
    replays_in 8 network.latency=1ms
}

@test "a call inside a lock follows what other threads did in it" {
    for case in call_after_work_in_lock sleeps_in_lock; do
        TEST_THREAD_SERIALIZED=1 passes timed "" 2 "$PROGRAMS/multiple" $case
        passes recorded timed "" 2 "$PROGRAMS/multiple" $case
        limited vtime replay trace --summary replayed.json
        summary_has "(.predicted_seconds / $(jq .predicted_seconds replayed.json) - 1 | fabs) < 0.01"
    done
}

@test "a deadlock is reported only if no thread can go on" {
    for compute in exact timed; do
        passes $compute "" 2 "$PROGRAMS/multiple" sleeper_sends
        passes $compute "" 2 "$PROGRAMS/multiple" thread_from_before_init
        refuses deadlock $compute "" 2 "$PROGRAMS/multiple" deadlock
        said 'rank 0 waits .*tag 0' | grep 'tag 1'
    done
}

@test "a recording of a real run gives the derived times" {
    needs chartjs
    passes real 3 "$PROGRAMS/multiple" one_link
    replays_in 20.3 name=example
    passes real 2 "$PROGRAMS/multiple" by_condition
    replays_in 15.4 name=example
    passes real 2 "$PROGRAMS/multiple" polling_progress_thread
    replays_in 15 "$LAZY"
    for case in collectives windows; do
        passes real 2 "$PROGRAMS/multiple" $case
        limited vtime replay trace
    done
    limited vtime report trace --output report.html
    refuses 'several threads' limited vtime extrapolate trace --ranks 8 --output larger
    refuses 'several threads' limited vtime export trace --format paje --output trace.paje
}

@test "in a real run, waiting beside a nonblocking collective is not computing" {
    passes real 2 "$PROGRAMS/multiple" waits_past_a_collective
    limited vtime replay trace --platform ideal --set node.cpu_speedup=100 --summary summary.json
    summary_has '.predicted_seconds > 0.004 and .predicted_seconds < 0.007'
}

@test "without it, a real recording says that work beside a call is not overlapped" {
    for case in works_beside_a_caller joins_worker_and_caller; do
        TEST_THREAD_SERIALIZED=1 passes real 2 "$PROGRAMS/multiple" $case
        limited vtime replay trace --summary summary.json
        summary_has '.caveats | any(contains("while their rank was in MPI"))'
    done
}

@test "Python's threads" {
    needs mpi4py
    cat >threads.py <<'END'
import threading
from mpi4py import MPI

def exchange(tag):
    for _ in range(200):
        MPI.COMM_WORLD.Sendrecv(bytes(80), peer, tag, bytearray(80), peer, tag)

peer = 1 - MPI.COMM_WORLD.rank
threads = [threading.Thread(target=exchange, args=(tag,)) for tag in range(2)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
END
    # Side by side, they take half as long as one after the other.
    exact "" 2 "$PYTHON" threads.py
    summary_has '.predicted_seconds > 0.0201 and .predicted_seconds < 0.021'
    real 2 "$PYTHON" threads.py
    limited vtime replay trace --platform "$EXAMPLE" --compute off --summary summary.json
    summary_has '.predicted_seconds > 0.0201 and .predicted_seconds < 0.0404'
}

@test "asking for it changes no time of a program with one thread that calls MPI" {
    TEST_THREAD_MULTIPLE=1 passes recorded timed "" 1 --bind-to none taskset -c "$(first_cpu)" \
        "$PROGRAMS/threads" all
    jq -e '.threads == false' trace/trace.json
    passes exact "" 4 "$PROGRAMS/collectives" every_kind
    mv summary.json single.json
    TEST_THREAD_MULTIPLE=1 passes exact "" 4 "$PROGRAMS/collectives" every_kind
    diff <(jq .per_rank single.json) <(jq .per_rank summary.json)
}
