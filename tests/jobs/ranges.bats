#!/usr/bin/env bats
# A replay on another platform than the recorded one, against a live run there.
# shellcheck disable=SC2154 # bats sets status, output and stderr

load helpers

# Dear polls make few, and so quick tests.
declare -gA NETWORKS=([slow]="name=slow,mpi.poll_overhead=2us"
    [fast]="name=fast,mpi.poll_overhead=2us,network.bandwidth=10GB/s,network.latency=1us")
declare -gA OTHER=([slow]=fast [fast]=slow)

# both_ways CASE JQ_CONDITION: records it on each network, and replays it on the other. $live is
# the time there, and $low and $high are the range, which a clock's last read may miss.
both_ways() {
    local network
    for network in slow fast; do
        recorded exact "${NETWORKS[$network]}" 4 "$PROGRAMS/steered" "$1" >/dev/null
        replay_is_exact
        jq -e '.predicted_range == [.predicted_seconds, .predicted_seconds]' replayed.json
        mv summary.json "$network.json"
        rm -rf "$network" && mv trace "$network"
    done
    for network in slow fast; do
        replay_has "$network" "${OTHER[$network]}" "$2"
    done
}

# replay_has TRACE NETWORK JQ_CONDITION
replay_has() {
    limited vtime replay "$1" --platform "$EXAMPLE" --set "${NETWORKS[$2]}" --compute off --summary summary.json
    summary_has "$(jq .predicted_seconds "$2.json") as \$live | .predicted_range as [\$low, \$high] |
        (\$low // 0) <= \$live + 1e-7 and \$live - 1e-7 <= (\$high // infinite) and ($3)"
}

# shellcheck disable=SC2016 # jq's variables
readonly IS_POINT='$low == $high and $low != null and .doubts == []' IS_BOUNDED='$low > 0 and $high != null'

@test "a program that time does not steer has a point, and no caveat about Open MPI's wildcards" {
    both_ways unsteered "$IS_POINT"' and all(.caveats[]; contains("ildcard") | not)'
}

@test "work between polls gives a range, and none of it is dropped" {
    for case in spin work_until_done long_work_until_done bounded_filler probe_between_work talk_until_done; do
        both_ways "$case" "$IS_BOUNDED"
    done
    both_ways small_work_between_polls "$IS_BOUNDED and .predicted_seconds > 6e-3"
    both_ways work_after_spin "$IS_BOUNDED and .predicted_seconds > 5e-3"
    summary_has '.doubts[0] | .rank == 0 and .call == "MPI_Test"'
}

# bats test_tags=sanitized
@test "a wait for a message or a generalized request is a wait" {
    both_ways generalized_request "$IS_POINT"
}

@test "a loop of atomics is a wait for its value" {
    for case in ticket_lock flag_by_get own_flag exchange_lock compare_and_swap_lock; do
        both_ways "$case" "$IS_POINT"
    done
    real 4 "$PROGRAMS/steered" compare_and_swap_lock
    replay_has trace slow true
}

@test "a look at a flag that may or may not be a wait has the live time in its range" {
    for case in flag_at_first_look work_until_flag flag_sampled; do
        both_ways "$case" true
    done
}

@test "a master's choice of workers gives a range" {
    both_ways master_with_wildcards "$IS_BOUNDED"' and .doubts[0].cause == "wildcard"'
    both_ways master_with_waitany "$IS_BOUNDED"' and .doubts[0].call == "MPI_Waitany"'
}

@test "a loop on the clock gives a range, unless it plainly lasts a fixed time" {
    both_ways for_a_fixed_time "$IS_BOUNDED"' and .doubts[0].call == "MPI_Wtime"'
    both_ways at_a_fixed_pace "$IS_BOUNDED"
    both_ways spin_as_work "$IS_POINT"
}

@test "a spin on the clock lasts as long on a faster processor" {
    recorded timed "" 1 "$PROGRAMS/steered" spin_alone
    limited vtime replay trace --set node.cpu_speedup=4 --summary summary.json
    summary_has '.predicted_range[1] >= 0.05'
}

@test "a side that cannot be bounded is null" {
    both_ways shared_counter '.predicted_range[0] == null and .predicted_range[1] != null'
    both_ways flag_by_loads '.predicted_range == [null, null] and .doubts[0].call == "MPI_Win_sync"'
    both_ways cancel_after_a_while '.predicted_range == [null, null] and .doubts[0].cause == "cancel"'
}

# bats test_tags=sanitized
@test "verdicts, sweeps and reports claim nothing that the range does not support" {
    needs chartjs
    recorded exact "${NETWORKS[slow]}" 4 "$PROGRAMS/steered" work_until_done
    vtime platform show "$EXAMPLE" --set "${NETWORKS[slow]}" >slow.toml
    vtime platform show "$EXAMPLE" --set "${NETWORKS[fast]}" >fast.toml
    run vtime replay trace --platform fast.toml
    [[ $output == *"range      106"*" us to 10.3"*"depends on MPI_Test of rank 0"*"verdict    open."* ]]
    run vtime sweep trace --platform slow.toml --platform fast.toml --search bandwidth \
        --json summary.json --csv sweep.csv --plot sweep.svg
    [[ $status == 0 && $output == *"106 us to 10.3 ms  unknown"* && $output != *1.000x* ]]
    summary_has '.points[1] | .predicted_range[0] < 2e-4 and .bottleneck == "unknown" and
        all(.limits.bandwidth[]; .supported or .found | not)'
    grep -E ',unknown,,,,0.000106[0-9]*,0.0103[0-9]*,.*,1,open,true,' sweep.csv
    grep '<title>106.* us to 10.3' sweep.svg
    run vtime report trace --platform slow.toml --platform fast.toml --output report.html
    [[ $output == *"does not settle which platform"*"On fast: 106 us to 10.3 ms"* ]]
    run vtime report trace --output report.html
    [[ $output == *"twice the bandwidth an unknown part"* ]]
}
