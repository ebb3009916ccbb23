#!/usr/bin/env bats
# Ties, assumed figures, known errors and idle links, in sweeps and reports.
# tests/unit/standings_test.cpp has the rules.
# shellcheck disable=SC2154 # bats sets status and output

load helpers

# Ten round trips of an empty message. Each way takes both overheads and two links.
ping_pong() {
    {
        printf '%s\n' '0 init' '1 init'
        for _ in {1..10}; do
            printf '%s\n' '0 send 1 0 0 6' '0 recv 1 0 0 6' '1 recv 0 0 0 6' '1 send 0 0 0 6'
        done
        printf '%s\n' '0 finalize' '1 finalize'
    } >run.txt
}

# machine NAME LATENCY LINES...
machine() {
    printf '%s\n' "description = '$1'" "network = { bandwidth = '1GB/s', latency = '$2' }" "${@:3}" \
        >"$1.toml"
}

# A way takes 2.4 us on near, and 2.7 us on far. They are level if far's overheads are 300 ns.
two_machines() {
    ping_pong
    machine near 1us "mpi = { send_overhead = '200ns', recv_overhead = '200ns' }"
    machine far 900ns "mpi = { send_overhead = '450ns', recv_overhead = '450ns' }" \
        "source.mpi = { send_overhead = 'assumed: <b>a guess</b>', recv_overhead = 'assumed' }"
}

# swept ARGS...
swept() {
    run vtime sweep run.txt --json summary.json --csv sweep.csv --plot sweep.svg "$@"
    echo "$output"
    [[ $status == 0 ]]
}

# bats test_tags=sanitized
@test "a sweep names the assumed figure that flips the order, and its value" {
    two_machines
    swept --platform far.toml --platform near.toml
    [[ $output == *"The order rests on assumed figures (2 more replays)."* ]]
    [[ $output == *"far would overtake near with mpi.send_overhead and mpi.recv_overhead on far below about 300 ns (assumed 450 ns, range 180 ns to 1.1"* ]]
    summary_has '.assumptions.leads[0] | .ahead == 1 and .behind == 0 and .outcome == "flips"
        and .flips[0].level_at["mpi.send_overhead"] == "300ns"'
    summary_has '.points[0] | (.vs_best - 2.7 / 2.4 | fabs) < 1e-9 and .place == 2'
    grep -E '^near,.*,1,clear,true,,mpi.recv_overhead mpi.send_overhead$' sweep.csv
    grep -F 'rests on assumed figures' sweep.svg

    swept --platform far.toml --platform near.toml --no-assumptions
    [[ $output == *"--assumptions would vary"* ]]
    summary_has '.assumptions == null'
    swept --platform far.toml --platform near.toml --set mpi.send_overhead=1us,mpi.recv_overhead=2us
    summary_has '.assumptions | .replays == 0 and .leads[0].outcome == "nothing_assumed"'
}

@test "the order holds within a stated range, unless several figures add up" {
    two_machines
    echo "range.mpi = { send_overhead = '350ns to 1us', recv_overhead = '350ns to 1us' }" >>far.toml
    swept --platform far.toml --platform near.toml
    [[ $output == *"(1 more replay)"*"near stays ahead of far, even with all"* ]]
    # Each takes 200 ns of the lead of 300.
    echo "range.network.latency = '1us to 1.1us'" >>near.toml
    swept --platform far.toml --platform near.toml
    summary_has '.assumptions.leads[0].outcome == "holds_singly"'
    sed -i 's/1us to 1.1us/1us to 2us/' near.toml
    swept --platform far.toml --platform near.toml
    summary_has '.assumptions.leads[0].flips | length == 1 and .[0].level_at == {"network.latency": "1.15us"}'
    sed -i "s/^source.mpi.*/range.network.latency = '0ns to 1us'/" far.toml
    swept --platform far.toml --platform near.toml
    [[ $output == *"may not stay ahead of far: a replay within the ranges failed: network.latency"* ]]
}

@test "a figure that two platforms share flips their order only if it does so on both" {
    # Computing takes 100 us on each, so half the speed on one alone would outweigh the lead of 4 us.
    ping_pong
    sed -i 's/^0 init$/&\n0 compute 100000/' run.txt
    machine one 1us "source.node.flops = 'assumed'"
    machine other 1.1us "source.node.flops = 'assumed'"
    swept --platform one.toml --platform other.toml
    summary_has '.assumptions | .replays == 4 and .leads[0].outcome == "holds"'
    # Cores that are 25% faster win 20 us, and make up for 400 ns on each link, or 16 us. That ends
    # once computing takes 80 us.
    machine other 1.4us "source.node.flops = 'assumed'" "node.slowdown.0 = 0.8"
    swept --platform one.toml --platform other.toml
    [[ $output == *"one would overtake other with node.flops on both above about 1."[23]" Gflop/s"* ]]
}

@test "a tie is called a tie" {
    needs chartjs
    ping_pong
    machine one 1us
    machine other 1.0005us
    machine slow 2us
    swept --platform other.toml --platform one.toml --platform slow.toml
    [[ $(grep -c '1 (tie)' <<<"$output") == 2 && $(grep -c '1 (tie)' sweep.svg) == 2 ]]
    summary_has '[.points[] | .place, .margin] == [1, "tie", 1, "tie", 3, "clear"]'
    [[ $(grep -c ',1,tie,' sweep.csv) == 2 ]]
    run vtime report run.txt --platform other.toml --platform one.toml --output report.html
    [[ $output == "one and other tie for the fastest, at 40 us."* ]]
}

@test "links that carried nothing are said to have" {
    needs chartjs
    ping_pong
    swept --platform infiniband-hdr --set node.ranks=2 --vary network.latency=1us,2us --search latency
    [[ $output == *"links unused"*"All ranks are on one node, so the links between nodes carried nothing"* ]]
    summary_has 'all(.points[]; .uses_network or .limits.latency[0].uses_network | not)'
    swept --platform infiniband-hdr --vary node.ranks=1,2 --vary network.latency=1us,2us
    [[ $output == *"No message leaves its node on infiniband-hdr with node.ranks=2,network.latency=1us;"* ]]
    swept --platform infiniband-hdr --set network.nodes=100 --vary network.taper=1,3 \
        --vary network.latency=1us,2us --vary node.latency=1us,2us
    summary_has '.notes == ["network.taper changes no time at all: no link between two switches carried any bytes.",
        "node.latency changes no time at all: no message stayed within a node."]'
    printf '%s\n' {0,1}' '{init,'compute 1000',finalize} >run.txt
    run vtime report run.txt --platform efa --platform ideal --output report.html
    [[ $output == *"No message leaves its node, so the links between nodes carried nothing"* ]]
}

@test "a preset's known error stands beside its result, but not beside a fit's" {
    ping_pong
    swept --platform infiniband-ndr --platform efa
    [[ $output == *"infiniband-ndr: never compared with hardware."*"efa: median error "*"aws-hpc6a"* ]]
    run vtime replay run.txt --platform efa --no-diagnosis --summary summary.json
    [[ $output == *"accuracy   median error "*" for pairs"* ]]
    summary_has '.known_error.pairs > 0 and any(.assumed[]; . == "mpi.recv_overhead")'
    vtime calibrate --from "$SOURCE/bench/published/points.csv" --machine orfeo \
        --platform infiniband-ndr --output fit.toml
    vtime replay run.txt --platform fit.toml --summary summary.json
    summary_has '.known_error == null and all(.assumed[]; . != "node.nic_latency")
        and any(.assumed[]; . == "node.latency")'
}

@test "the report shows what the order rests on, in a browser" {
    needs chartjs chromium
    two_machines
    echo "known_error = { against = '<i>ours</i>', pairs = 0.04 }" >>near.toml
    run vtime report run.txt --platform far.toml --platform near.toml --output report.html
    [[ $output == "near is the fastest, at 48 us, but the order rests on assumed figures."* ]]
    browse report.html '
        byId("platforms").firstChild.click();
        document.body.textContent = ["comparison", "trust", "assumed"].map((id) => byId(id).innerText)
          .join("|").replace(/\s+/g, " ");' >page.html
    grep -o '<body.*' page.html | tee found
    grep -E 'far .* 54 µs 1.125× 2 .*far would overtake near .* about 300 ns' found
    grep -F 'near median error 4.0% for pairs, against &lt;i&gt;ours&lt;/i&gt;' found
    grep -E 'mpi.send_overhead 450 ns 180 ns to 1.1[23] µs &lt;b&gt;a guess' found
}
