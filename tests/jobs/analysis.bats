#!/usr/bin/env bats
# What vtime replay, sweep and report say of a trace. tests/unit/analysis_test.cpp has the figures.
# shellcheck disable=SC2154 # bats sets status and output

load helpers

# Three senders of 1 MB to rank 0, as an index and a file for each rank.
incast() {
    printf '0 %s\n' init 'irecv '{1,2,3}' 0 1000000 6' waitall finalize >rank0.txt
    for rank in 1 2 3; do
        printf '%s\n' "$rank "{init,'send 0 0 1000000 6',finalize} >rank$rank.txt
    done
    printf '%s\n' rank{0..3}.txt >incast.txt
}

# record RANKS PROGRAM ARGS...: with the overrides in SET.
record() {
    rm -rf run.trace
    limited vtime run --platform "$EXAMPLE" --set "${SET:-name=example}" --compute off \
        --record run.trace -- --oversubscribe -np "$@" >/dev/null
}

# replayed OVERRIDES JQ_FILTER
replayed() {
    vtime replay run.trace --no-ideal --set "$1" --summary summary.json >/dev/null
    jq -e "$2" summary.json
}

# The path adds up, and no rank waits for longer than it is in MPI.
adds_up() {
    replayed "$1" '((.critical_path | add) - .predicted_seconds | fabs) < 1e-12
        and ([.critical_path[]] | min) >= 0
        and all(.per_rank[]; (.waiting | add) <= .finish_seconds + 1e-12)'
}

# is_slope OVERRIDES PART FROM TO: a cost grows by a millionth, and the run by a millionth of that
# part of its critical path. Within 2%, since another path may take over.
is_slope() {
    local part before after
    part=$(replayed "$1,$3" ".critical_path.$2_seconds")
    before=$(jq .predicted_seconds summary.json)
    after=$(replayed "$1,$4" .predicted_seconds)
    holds "(($after - $before) * 1e6 / $part - 1) ^ 2 < 0.02 ^ 2"
}

@test "replay diagnoses an incast" {
    incast
    run vtime replay incast.txt --platform "$EXAMPLE" --summary summary.json
    [[ $output == *"bound by contention"* && $output == *"switch to node0 99% busy"* ]]
    summary_has '.bottleneck == "contention" and .critical_path == {compute_seconds: 0,
        latency_seconds: 0.0003, bandwidth_seconds: 0.01, contention_seconds: 0.02, overhead_seconds: 0}'
    summary_has '.busiest_links[0].bytes == 3000000 and (.efficiency.transfer | numbers) < 1e-6'
    vtime replay incast.txt --no-ideal --summary summary.json
    summary_has '.efficiency.transfer == null'
    vtime replay incast.txt --ideal --summary summary.json
    summary_has '.efficiency.transfer != null'
    vtime replay incast.txt --platform "$EXAMPLE" --no-diagnosis --summary summary.json
    summary_has '.predicted_seconds == 0.0303 and .critical_path == null'
}

# These programs choose their calls by the time, so each is replayed where it was recorded.
@test "the critical paths of random programs add up" {
    local stream=mpi.control_queues=true,mpi.async_progress=false,mpi.send_buffer=20kB
    for SET in network.topology=torus,node.ranks=2,mpi.recv_overhead=700ns,mpi.offload_limit=1kB \
        "$stream,nic.queue=16kB,nic.message_rate=100kHz,noise.period=70us,noise.length=9us"; do
        record 5 "$PROGRAMS/random_program" 700 2
        adds_up name=again
    done
}

@test "where bytes take no time, no wait of a random program is blamed on them" {
    SET=network.bandwidth=1e9TB/s,node.bandwidth=1e9TB/s,mpi.async_progress=false
    record 4 "$PROGRAMS/random_program" 710 4
    replayed name=again '.critical_path | .contention_seconds + .bandwidth_seconds == 0'
}

@test "a one-sided program's path adds up, and each point of its sweep is a single replay" {
    record 4 "$PROGRAMS/window_semantics" digest
    adds_up node.ranks=2,mpi.async_progress=false
    replayed network.bandwidth=1e9TB/s '.critical_path.contention_seconds == 0'
    vtime sweep run.trace --platform efa --platform "$EXAMPLE" --set node.ranks=2 --csv sweep.csv \
        --json sweep.json --vary network.latency=1us,30us --vary mpi.send_overhead=0ns,2us --no-assumptions
    [[ $(head -n 1 sweep.csv) == platform,network.latency,mpi.send_overhead,predicted_seconds,* ]]
    local platform latency overhead seconds point=0
    while IFS=, read -r platform latency overhead seconds _; do
        vtime replay run.trace --platform "${platform/example/$EXAMPLE}" --summary summary.json \
            --set "node.ranks=2,network.latency=$latency,mpi.send_overhead=$overhead" >/dev/null
        summary_has ".predicted_seconds == $seconds"
        jq -e ".points[$point].predicted_seconds == $seconds" sweep.json
        point=$((point + 1))
    done < <(tail -n +2 sweep.csv)
    [[ $point == 8 && $(cut -d, -f4 sweep.csv | sort -u | wc -l) == 9 ]]
}

@test "a search finds what an incast tolerates" {
    # 30.3 ms are six link latencies and 3 MB. 5% more are 1.515 ms.
    incast
    vtime sweep incast.txt --platform "$EXAMPLE" --search latency,bandwidth --within 5 --json out.json
    jq -e '.points[0].limits | (.latency[0].latency_seconds / 302.5e-6 | . > 0.99 and . <= 1)
        and (.bandwidth[0].bandwidth_bytes_per_second / (3e6 / 0.031515) | . >= 1 and . < 1.01)' out.json
}

@test "a sweep refuses mistakes, and keeps its inputs" {
    needs chartjs
    incast
    local sweep=(vtime sweep incast.txt --csv out.csv --vary)
    refuses 'did you mean "network.latency"' "${sweep[@]}" network.latncy=1us
    refuses '"2" has no unit' "${sweep[@]}" network.latency=1us,2
    refuses 'empty value' "${sweep[@]}" network.latency=1us,
    refuses 'twice' "${sweep[@]}" node.ranks=1 --vary node.ranks=2
    refuses 'with network.nodes=3' "${sweep[@]}" network.nodes=4,3
    refuses 'two outputs' "${sweep[@]}" node.ranks=1 --json ./out.csv
    refuses 'would overwrite' "${sweep[@]}" node.ranks=1 --plot rank2.txt
    refuses 'nothing to sweep' vtime sweep incast.txt
    refuses 'must be above 0' vtime sweep incast.txt --search latency --within 0
    [[ ! -e out.csv ]]
    refuses 'cannot write' vtime sweep incast.txt --vary node.ranks=1 --csv /dev/full
    refuses 'would overwrite' vtime report incast.txt --output incast.txt
    refuses 'cannot write' vtime report incast.txt --output /dev/full
}

@test "names stay text in CSV and SVG" {
    incast
    vtime sweep incast.txt --vary 'name==1+1,<b>&"x"' --csv out.csv --plot out.svg
    [[ $(cut -d, -f1 out.csv | tr '\n' ' ') == "name '=1+1 \"<b>&\"\"x\"\"\" " ]]
    grep -F '>&lt;b&gt;&amp;"x"<' out.svg
}

@test "the report works in a browser, and names stay text there" {
    needs chartjs chromium
    record 2 "$PROGRAMS/annotated" categories
    local name='</script><img src=x onerror=console.error(1)><!--'
    printf 'name = "%s"\nnetwork = { bandwidth = "1MB/s", latency = "1ms" }\n' "$name" >odd.toml
    mv run.trace '<i>.trace'
    vtime report '<i>.trace' --output report.html --platform tofu-d --platform odd.toml
    browse report.html '
        const found = [document.body.dataset.state, byId("headline").textContent];
        byId("platforms").lastChild.click();
        const picture = byId("timeline").toDataURL();
        byId("zoom-in").click();
        found.push(picture !== byId("timeline").toDataURL() && "zoomed");
        for (const id of ["timeline", "matrix", "network"]) {
          byId(id).onmousemove({ offsetX: 100, offsetY: 10, clientX: 0, clientY: 0 });
        }
        found.push(document.images.length + " images", byId("categories").rows.length + " rows");
        document.body.textContent = found.join("|") + "|" + byId("run").textContent + "|" +
          byId("platform-verdict").textContent;' >page.html
    grep -o '<body.*' page.html | tee found
    grep -F '>drawn|tofu-d is the fastest, at 7' found
    grep -F '|zoomed|0 images|4 rows|&lt;i&gt;.trace' found
    grep -F 'On &lt;/script&gt;&lt;img src=x onerror=console.error(1)&gt;&lt;!-- the run takes' found
}

@test "the tutorial's commands run, and the parts of LAMMPS's path are the slopes of its time" {
    needs lmp chartjs
    cp -r "$SOURCE/examples" .
    sed -n 's/^    \$ //p' "$SOURCE/docs/tutorial.md" >commands
    sed -i '/--output melt.trace/! s/--repeat 3 --solo //' commands # once is enough, and saves a minute
    [[ $(grep -c '^vtime ' commands) -ge 5 ]]
    LIMIT=400 limited bash -ex commands >log
    grep -E 'the fastest|hardly matters' log
    [[ $(wc -l <three.csv) == 4 && -s melt.html && -s bandwidth.svg ]]
    mv melt.trace run.trace
    local instant=network.bandwidth=1e9TB/s,mpi.async_progress=false
    is_slope $instant latency network.latency=10us network.latency=10.00001us
    is_slope $instant overhead mpi.recv_overhead=9us mpi.recv_overhead=9.000009us
}
