#!/usr/bin/env bats
# Merging recordings, and stalls of the host in a single one.
# shellcheck disable=SC2154 # bats sets status, output and stderr

load helpers

# twice COMMAND...: records into the folders "first" and "second", and merges them into "trace".
twice() {
    local name
    for name in first second; do
        "$@" >/dev/null
        rm -rf "$name" && mv trace "$name"
    done
    limited vtime merge first second --output trace
}

# bats test_tags=sanitized
@test "a stall is reported live and in a replay, and a second run removes it" {
    STALL_AT=20 passes recorded timed "" 4 "$PROGRAMS/bursts" stall
    said "caveat +The host may have stalled.* on rank 3,"
    local found='.stalls.cost_seconds > 0.4 and .stalls.longest[0].rank == 3 and
        .predicted_seconds > 0.58 and .predicted_range[0] < .predicted_seconds - 0.4'
    summary_has "$found"
    replay_is_exact
    mv replayed.json summary.json
    summary_has "$found"' and .stalls.cost_is_exact and .bottleneck != "imbalance" and
        ([.caveats[] | select(contains("stalled"))] | length) == 1'
    mv trace first
    STALL_AT=30 passes real 4 "$PROGRAMS/bursts" stall
    run vtime merge first trace --output merged
    [[ $status == 0 && $output == *"merged     2 runs"* && $output != *"another course"* ]]
    limited vtime replay merged --summary summary.json
    summary_has '.runs == 2 and .stalls.count == 0 and .predicted_seconds > 0.08 and .predicted_seconds < 0.4 and
        .predicted_range[0] < .predicted_seconds and .predicted_seconds < .predicted_range[1]'
}

@test "without measured bursts, a merged trace replays as its runs do" {
    twice recorded exact "" 4 "$PROGRAMS/collectives" every_kind
    replay_is_exact
    jq -e '.predicted_range == [.predicted_seconds, .predicted_seconds] and .caveats == []' replayed.json
}

@test "real runs that take other courses merge into the course of the first" {
    # These send as much as the host's speed allows, so two runs may rightly count as different programs.
    export TEST_LEFT_OUT=talk_until_done,for_a_fixed_time
    for program in "steered all" "random_program 300 3"; do
        read -ra words <<<"$program"
        rm -rf trace
        twice real 4 "$PROGRAMS/${words[0]}" "${words[@]:1}"
        for name in first trace; do
            limited vtime replay "$name" --compute off --summary "$name.json"
        done
        diff <(jq -c '.predicted_range, .per_rank' first.json) <(jq -c '.predicted_range, .per_rank' trace.json)
    done
}

@test "a merge that cannot be done is refused, and loses nothing" {
    passes real 2 "$PROGRAMS/traced" waits
    mv trace waits
    passes real 2 "$PROGRAMS/bursts" stall
    cp -r "$SOURCE/tests/fixtures/trace-v2" four
    cp -r four kept
    chmod -R u+w four kept
    refuses 'holds a trace already' vtime merge waits trace --output kept
    refuses 'not runs of one program' vtime merge waits trace --output kept --overwrite
    refuses 'different numbers of ranks: 2 in "waits", and 4 in "four"' vtime merge waits four --output new
    diff -r four kept
    [[ ! -e new ]]
}
