#!/usr/bin/env bats
# The report's workloads and prices, each platform's own overrides, and the page in a browser.
# shellcheck disable=SC2154 # bats sets status and output

load helpers

# One empty message, which takes two links' latency; and 1 ms of compute.
two_traces() {
    printf '%s\n' '0 '{init,'send 1 0 0 6',finalize} '1 '{init,'recv 0 0 0 6',finalize} >ping.txt
    printf '%s\n' {0,1}' '{init,'compute 1000000',finalize} >work.txt
}

# In ms, on the example platform:
#   rank 0 computes until 1, waits for rank 2 until 15.2, and computes from 15.3 to 16.3
#   rank 1 waits for rank 0 until 1, computes from 1.11 to 3.11, and waits for rank 2 until 4
#   rank 2 computes until 4, gets 1 MB by 14.2, and computes until 15.2
relay() {
    printf '%s\n' \
        '0 '{init,'compute 1000000','send 1 0 1000 6','recv 2 0 0 6','compute 1000000',finalize} \
        '1 '{init,'recv 0 0 1000 6','compute 2000000','send 2 0 1000000 6',finalize} \
        '2 '{init,'compute 4000000','recv 1 0 1000000 6','compute 1000000','send 0 0 0 6',finalize} >relay.txt
}

@test "each platform has its own overrides, between those of --set and --vary" {
    two_traces
    cp "$EXAMPLE" a:b.toml
    vtime sweep ping.txt --set network.latency=1us --platform a:b.toml --json summary.json \
        --platform a:b.toml:network.latency=2us --platform a:b.toml:name=far,network.latency=3us
    summary_has '[.points[] | .platform, .predicted_seconds] ==
        ["example", 2e-6, "example:network.latency=2us", 4e-6, "far", 6e-6]'
    vtime sweep ping.txt --platform a:b.toml:network.latency=2us --vary network.latency=5us --json summary.json
    summary_has '.points[0].predicted_seconds == 10e-6'
    refuses 'would overwrite' vtime replay ping.txt --platform a:b.toml:node.ranks=1 --summary a:b.toml
    refuses 'is not KEY=VALUE' vtime replay ping.txt --platform efa:network.taper
}

@test "a report weighs its traces, and prices its platforms" {
    needs chartjs
    two_traces
    local report=(vtime report ping.txt work.txt --output page.html --platform "$EXAMPLE"
        --platform "$EXAMPLE:name=slow,network.latency=800us")
    # The message takes 16 times as long on slow. The fourth root of that is 2, and the square root 4.
    run "${report[@]}" --weight 1,3 --price 3 --price 1
    [[ $output == "example is the fastest over the 2 traces."*"slow takes 2.0 times as long."* ]]
    [[ $output == *"slow is the cheapest for the same work. example costs 50% more."* ]]
    run "${report[@]}" --price 4,1
    [[ $output == *"slow takes 4.0 times as long."*"tie for the cheapest"* ]]
    # The square root of 1.04 is 1.0198.
    run "${report[@]:0:8}" --platform "$EXAMPLE:name=slow,network.latency=52us"
    [[ $output == "The platform hardly matters: all are within 5.0% over"*"slow takes 2.0% more."* ]]
    refuses 'one number for each trace: 2, not 1' "${report[@]}" --weight 1
    refuses 'one number for each --platform: 2, not 3' "${report[@]}" --price 1,200,900
    refuses 'price 0 must be' "${report[@]}" --price 0,1
    refuses 'work.txt takes no time' "${report[@]}" --compute off
    refuses 'would overwrite' vtime report ping.txt work.txt --platform efa --output work.txt
}

@test "a report's words agree with its figures" {
    needs chartjs
    printf '%s\n' '0 '{init,'compute 1000000','send 1 0 0 6',finalize} \
        '1 '{init,'compute 1000000','recv 0 0 0 6',finalize} >run.txt
    # 1 ms of compute, and then 0.1 ms, 0.2 ms or 0.5 ms of latency.
    run vtime report run.txt --output page.html --platform "$EXAMPLE" --platform "$EXAMPLE:network.latency=100us"
    [[ $output == *"9.1% more. The gap is chiefly latency, but the run as a whole is bound by compute."* ]]
    run vtime report run.txt --output page.html --platform "$EXAMPLE:network.latency=250us"
    [[ $output == "On example the run takes 1.5 ms, and is bound by compute, then latency."* ]]
    vtime report run.txt --output page.html --platform "$EXAMPLE:network.topology=fat_tree,network.radix=4"
    grep -q ' children and 1 parent"' page.html
}

@test "the page names waits, partners and the critical path, for keys, paper and phones too" {
    needs chartjs chromium
    relay
    printf '%s\n' {0..3}' '{init,barrier,finalize} >meet.txt
    vtime report relay.txt meet.txt "$SOURCE/tests/fixtures/trace-v5" --output page.html \
        --price 1,2 --platform "$EXAMPLE" \
        --platform "$EXAMPLE:name=packed,node.ranks=2,node.cpu_speedup=2,mpi.collectives=hierarchical"
    browse page.html "$(<"$SOURCE/tests/fixtures/drive_report.js")" >driven
    sed -n '/<body/,$p' driven | tee found
    local line
    while read -r line; do
        grep -Eq "$line" found || { echo "missing: $line" && false; }
    done <<'END'
trail: 2 0-4, 2 14.2-15.2, 0 15.3-16.3$
^rank 1 at 55. µs Late sender: 100% Waits longest for rank 0$
^rank 1 at 3.5. ms Late receiver: 100% Waits longest for rank 2$
^rank 2 at 2.0. ms Compute: 100% On the critical path$
^rank 1 at 16.0. ms Finished$
^Load balance 60% 40% is lost
^Rank 2 computes the longest: 5 ms, against a mean of 3 ms
^The heaviest pair is rank 1 to rank 2, with 1 MB
^cable: node1 to switch.*: 61% busy switch.* to node1: .*0.1% busy$
^curves: example packed$
^tolerances: \+1% \+2% \+5%$
^keys reach: comparison-chart latency-chart bandwidth-chart ranks-chart timeline matrix network$
^wheel taken: false true$
^zoom kept: 0.8$
^node.ranks 2 the command line$
^rank 3 sends to rank 0: 1 0$
^The recorded command was ./multiple one_blocks$
^plain us: false$
^themes differ: true$
^overflows: false false$
END
}
