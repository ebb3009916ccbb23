#!/usr/bin/env bats
# Recording, and replaying what was recorded.
# shellcheck disable=SC2154 # bats sets status, output and stderr

load helpers

STREAM=mpi.control_queues=true,mpi.async_progress=false,mpi.send_buffer=20kB,mpi.eager_limit=255B
NOISE=noise.period=70us,noise.length=9us,noise.transfer=0.05
OVERHEADS=mpi.send_overhead=300ns,mpi.recv_overhead=700ns

replay() {
    limited vtime replay trace --summary replayed.json "$@"
}

replays_exactly() {
    recorded "$@" >/dev/null
    replay_is_exact
}

predicted() {
    jq .predicted_seconds "$1"
}

within_one_percent() {
    holds "$(predicted "$1") > 0.99 * $(predicted "$2") && $(predicted "$1") < 1.01 * $(predicted "$2")"
}

@test "random programs replay exactly" {
    replays_exactly exact "$OVERHEADS" 5 "$PROGRAMS/random_program" 200 4
    replays_exactly timed node.ranks=3,node.latency=5us,node.cpu_speedup=1.7,mpi.eager_limit=255B 6 \
        "$PROGRAMS/random_program" 300 3
    replays_exactly timed "$STREAM,$NOISE,$OVERHEADS,nic.queue=16kB" 4 "$PROGRAMS/random_program" 500 3
    replays_exactly exact network.topology=torus,mpi.offload_limit=1kB,mpi.async_progress=false 6 \
        "$PROGRAMS/random_program" 600 3
    replays_exactly timed "$STREAM,$NOISE,$OVERHEADS,node.ranks=2,mpi.collectives=hierarchical,mpi.reduce_bandwidth=1GB/s" 5 \
        "$PROGRAMS/random_program" 800 3
    local hyperx=network.topology=hyperx,network.dimensions=3,network.nics_per_switch=4
    replays_exactly timed "$hyperx,network.routing=adaptive,node.nics=2,mpi.rails=2,mpi.eager_limit=255B" 6 \
        "$PROGRAMS/random_program" 700 3
}

@test "every kind of call replays exactly" {
    replays_exactly timed "$OVERHEADS,mpi.async_progress=false" 4 "$PROGRAMS/semantics" all
    replays_exactly exact "" 4 "$PROGRAMS/collectives" every_kind
    replays_exactly timed "" 4 "$PROGRAMS/window_semantics" every_case
    replays_exactly exact "" 2 "$PROGRAMS/annotated" categories
    replays_exactly exact "" 2 "$PROGRAMS/traced" tests_for_all_then_any
}

@test "a trace that was recorded on any preset opens" {
    for name in $(vtime platform list | awk 'NR > 1 { print $1 }'); do
        EXAMPLE=$name replays_exactly exact "" 2 "$PROGRAMS/traced" waits
    done
}

@test "recording changes no virtual time" {
    exact "$OVERHEADS" 4 "$PROGRAMS/random_program" 40 3 >plain
    recorded exact "$OVERHEADS" 4 "$PROGRAMS/random_program" 40 3 >traced
    [[ -s plain ]]
    diff plain traced
}

@test "a replay on another platform gives the time of a live run there, from a real run too" {
    local others=("network.bandwidth=5GB/s,network.latency=1us,mpi.eager_limit=1MB,mpi.offload_limit=64B"
        "network.bandwidth=20MB/s,mpi.eager_limit=0B,mpi.async_progress=false,$OVERHEADS")
    for other in 0 1; do
        exact "${others[other]}" 5 "$PROGRAMS/traced" mixed
        mv summary.json "live-$other.json"
    done
    for source in "recorded timed name=first" "recorded exact mpi.offload_limit=8B" real; do
        read -ra words <<<"$source"
        passes "${words[@]}" 5 "$PROGRAMS/traced" mixed
        for other in 0 1; do
            replay --platform "$EXAMPLE" --set "${others[other]}" --compute off
            within_one_percent replayed.json "live-$other.json"
        done
    done
}

# The request to send arrives at 350 us, the test at 400 us answers it, and the send ends at 602 us.
@test "tests that had nothing left to test in a real run still help a rendezvous along" {
    passes real 2 "$PROGRAMS/traced" tests_after_success
    replay --platform "$EXAMPLE" --set mpi.eager_limit=0B,mpi.async_progress=false --compute off
    jq -e '.predicted_seconds - 0.003602 | fabs < 2e-6' replayed.json
}

@test "poll loops leave nothing of the recorded network in a replay" {
    # Each of the two waits for 1 MB takes 100 ms when it is recorded, and 1.3 ms in the replay.
    passes recorded timed network.bandwidth=10MB/s,node.cpu_speedup=4 2 "$PROGRAMS/traced" long_polls
    replay --set network.bandwidth=1GB/s
    jq -e '.predicted_seconds > 2.6e-3 and .predicted_seconds < 0.04' replayed.json
    replay --set network.bandwidth=1GB/s --compute off
    jq -e '.predicted_seconds >= 2.6e-3 and .predicted_seconds < 2.6005e-3' replayed.json
}

# bats test_tags=sanitized
@test "a real run keeps its results and its clocks" {
    passes real 4 "$PROGRAMS/window_semantics" every_case
    replay
    jq -e '.whole and .bytes > 0' replayed.json
    passes real 1 "$PROGRAMS/traced" real_clock
    use_transport ob1 # a real run has its PML's corner cases, and these are ob1's
    passes real 4 "$PROGRAMS/semantics" all
    replay
    passes real 2 "$PROGRAMS/traced" failed_wait
    replay
    jq -e '.per_rank[1].finish_seconds > 0.06' replayed.json
}

@test "a killed job's trace replays up to its last whole blocks, and says so" {
    vtime record --output trace -- --oversubscribe -np 2 "$PROGRAMS/traced" endless </dev/null 3>&- &
    local job=$!
    has_grown() { [[ $(find trace -name 'rank-*' -size +8k | wc -l) == 2 ]]; }
    eventually has_grown || true
    kill "$job"
    wait "$job" || true
    run replay
    [[ $status == 0 && $output == *"The trace is incomplete"* ]]
    jq -e '.whole == false and .messages > 100' replayed.json
}

# bats test_tags=sanitized
@test "a full disk is reported, and the application finishes" {
    needs_small_disk
    # shellcheck disable=SC2016 # for the inner shell
    passes with_small_disk sh -c \
        'vtime record --output disk/trace -- -np 1 "$0" noisy && cp -r disk/trace .' "$PROGRAMS/traced"
    said "cannot write .*rank-0.vtime: No space left on device"
    said "the trace in .* is incomplete"
    replay
    jq -e '.whole == false and .messages > 1000' replayed.json
}

@test "a trace is not overwritten unasked" {
    passes real 2 "$PROGRAMS/traced" waits
    cp -r trace before
    refuses 'holds a trace already' vtime record --output trace -- -np 1 true
    refuses 'holds a trace already' plain 2 --mca pml vtime --mca pml_vtime_record trace "$PROGRAMS/traced" waits
    refuses 'would overwrite the input' vtime replay trace --summary trace/trace.json
    diff -r before trace
    echo mine >trace/notes.txt
    passes real 1 "$PROGRAMS/traced" waits
    [[ -e trace/notes.txt && ! -e trace/rank-1.vtime ]]
}

@test "what a recording or a replay cannot do is refused" {
    refuses 'needs a folder to record into' vtime run --platform none -- -np 1 true
    refuses 'summary needs a modelled machine' vtime run --platform none --record t --summary s -- -np 1 true
    refuses 'cannot record into .*Not a directory' vtime record --output "$EXAMPLE/trace" -- -np 1 true
    refuses 'is not a vtime trace' vtime replay .
    passes recorded exact "" 2 "$PROGRAMS/traced" waits
    refuses 'compute = time needs a trace that was recorded with it' replay --compute time
    truncate -s -5 trace/rank-1.vtime
    refuses 'rank-1.vtime \(rank 1\): it is truncated' replay
    replay --partial
    rm trace/rank-0.vtime
    refuses 'rank-0.vtime \(rank 0\): this file is missing' replay
}
