#!/usr/bin/env bats
# vtime export, read back by otf2-print, pj_dump and jq. The scenes are in programs/exported.cpp.
# shellcheck disable=SC2016,SC2154 # the dollars are awk's and jq's; bats sets stderr

load helpers

TRACES=$BATS_FILE_TMPDIR

# record NAME PROGRAM...: also keeps the live run's summary.
record() {
    limited vtime run --platform "$EXAMPLE" --compute off --record "$TRACES/$1" \
        --summary "$TRACES/$1.json" -- --oversubscribe -np 4 "${@:2}"
}

setup_file() {
    for scene in incast communicators window; do
        record "$scene" "$PROGRAMS/exported" "$scene"
    done
    record random "$PROGRAMS/random_program" 1 3
}

# otf2 NAME OPTION...: definitions and events into the file "printed", with single blanks.
otf2() {
    vtime export "$TRACES/$1" --format otf2 --output "$1" "${@:2}"
    otf2-print --warnings-as-errors --show-all "$1/traces.otf2" >wide
    tr -s ' ' <wide >printed
}

# paje NAME OPTION...: into the file "printed".
paje() {
    vtime export "$TRACES/$1" --format paje --output out.paje --overwrite "${@:2}"
    pj_dump --user-defined --float-precision "${DIGITS:-4}" out.paje >printed
}

# printed PATTERN...: each matches a line.
printed() {
    for pattern; do
        grep -E -- "$pattern" printed || { echo "missing: $pattern" && return 1; }
    done
}

# ring RANKS: a trace in SimGrid's format, in which each rank passes 1,000 bytes on.
ring() {
    awk -v n="$1" 'BEGIN { for (r = 0; r < n; ++r) {
        print r " init\n" r " isend " (r + 1) % n " 7 1000\n" r " recv " (r + n - 1) % n " 7 1000"
        print r " waitall\n" r " finalize" } }'
}

@test "OTF2 has the times of the timing rules, on the chosen platform" {
    needs otf2 otf2-print
    otf2 incast
    printed 'Ticks per Seconds: 1000000000000,' \
        '^MPI_ISEND 1 0 Receiver: 0 .*WORLD.*Tag: 11, Length: 1000000,' \
        '^MPI_IRECV 0 15300000000 Sender: 1 ' '^MPI_ISEND_COMPLETE 1 15300000000 ' \
        '^LEAVE 2 5000000000 Region: "compute"' '^MPI_SEND 2 5000000000 ' \
        '^MPI_IRECV 0 20300000000 Sender: 2 ' '^ENTER 1 0 Region: "halo"'
    # Rank 1 is now on rank 0's node, and rank 2 has a link of 1 GB/s to itself.
    otf2 incast --overwrite --set node.ranks=2,network.bandwidth=1GB/s
    printed '^MPI_IRECV 0 6300000000 Sender: 2 ' '^LOCATION_GROUP 3 .*Parent: "node::node1"' \
        '^SYSTEM_TREE_NODE 2 Name: "node1".*Parent: "machine::example"'
}

@test "OTF2 numbers ranks within communicators, and within an intercommunicator's other side" {
    needs otf2 otf2-print
    otf2 communicators
    awk -f "$SOURCE/tests/fixtures/otf2_rules.awk" printed
    printed '^GROUP .* 2 Members: 2 \("rank 2" <2>\), 0 ' '^INTER_COMM ' \
        '^MPI_SEND 3 .* Receiver: 1 \("rank 1".*Tag: 21,' '^MPI_IRECV 1 .* Sender: 0 \("rank 3".*Tag: 21,' \
        '^MPI_SEND 3 .* Receiver: 1 \("rank 0".*Tag: 22,' \
        '^MPI_RECV 0 .* Sender: 0 \("rank 3".*Tag: 22, Length: 22$' '^MPI_REQUEST_CANCELLED 2 ' \
        '^MPI_COLLECTIVE_END 0 .*BCAST.*Root: 1 \("rank 0".*Sent: 24, Received: 0' \
        '^MPI_COLLECTIVE_END 2 .*BCAST.*Root: 1 \("rank 0".*Sent: 0, Received: 24' \
        '^MPI_COLLECTIVE_END 0 .*BCAST.*Root: SELF' '^MPI_COLLECTIVE_END 2 .*BCAST.*Root: THIS_GROUP' \
        '^MPI_COLLECTIVE_END 3 .*BCAST.*Root: 1 \("rank 0"'
    [[ $(grep -c '^NON_BLOCKING_COLLECTIVE_COMPLETE.*ALLGATHER.*Sent: 26, Received: 104' printed) == 4 ]]
}

@test "OTF2 has one-sided accesses, from their issue to their completion" {
    needs otf2 otf2-print
    otf2 window
    awk -f "$SOURCE/tests/fixtures/otf2_rules.awk" printed
    # In ns after the put. It takes 10 us + L and the fence 2L; the post's message L; the get
    # 2L + 5 us; and the lock, the atomic with its two flows of 40 ns, and the unlock 2L each.
    awk '$2 == 3 && $1 == "RMA_PUT" { put = $3 } put && $2 == 3 && /^RMA/ { print $1, ($3 - put) / 1000 }' printed |
        head -n 13 | diff - <(printf 'RMA_%s\n' 'PUT 0' 'COLLECTIVE_BEGIN 0' \
        {OP_COMPLETE_NON_BLOCKING,OP_COMPLETE_REMOTE,COLLECTIVE_END}' 310000' {GROUP_SYNC,GET}' 410000' \
        {OP_COMPLETE_NON_BLOCKING,GROUP_SYNC,REQUEST_LOCK}' 615000' {ACQUIRE_LOCK,ATOMIC}' 815000' \
        'OP_COMPLETE_BLOCKING 1015080')
    printed '^RMA_PUT 3 .*Remote: 1 \("rank 2".*Bytes: 1000,' '^RMA_GET 3 .*Bytes: 500,' \
        '^RMA_ACQUIRE_LOCK 3 .*Remote: 1 .*EXCLUSIVE' '^RMA_RELEASE_LOCK 3 ' '^RMA_GROUP_SYNC 2 '
    [[ $(grep -cE '^RMA_WIN_(CREATE|DESTROY)' printed) == 8 ]]
}

# bats test_tags=sanitized
@test "an export to OTF2 replays within 1% when it is read back, also on another network" {
    needs otf2
    local name network
    for name in incast communicators random; do
        vtime export "$TRACES/$name" --format otf2 --output "$name"
        for network in name=same network.latency=20us,network.bandwidth=1GB/s; do
            limited vtime replay "$TRACES/$name" --set $network --summary direct.json >/dev/null
            limited vtime replay "$name/traces.otf2" --platform "$EXAMPLE" --set $network --summary summary.json >/dev/null
            summary_has "(.predicted_seconds / $(jq .predicted_seconds direct.json) - 1 | fabs) < 0.01"
        done
    done
    vtime export "$TRACES/window" --format otf2 --output window
    run limited vtime replay window
    [[ $status != 0 && $output == *"one-sided accesses"* ]]
    truncate -s 100 random/traces/1.evt
    run limited vtime replay random
    [[ $status != 0 && $output == *"OTF2"* ]]
}

@test "Perfetto's arrows lie in the calls that send and receive" {
    vtime export "$TRACES/incast" --format perfetto --output out.json
    jq -r 'foreach .traceEvents[] as $event ({};
            ($event.tid | tostring) as $tid |
            if $event.ph == "B" then .[$tid] += [$event.name] elif $event.ph == "E" then .[$tid] |= .[:-1] else . end;
            select($event.id) | [$event.ph, $event.tid - 1, $event.ts * 1, .[$event.tid | tostring][]] | tojson)' out.json |
        sort | diff - <(printf '%s\n' '["f",0,15300,"MPI_Wait","received"]' '["f",0,20300,"MPI_Wait","received"]' \
        '["s",1,0,"halo","MPI_Isend","sent"]' '["s",2,5000,"a \"b\" #c\n�\\","MPI_Send","sent"]')
    jq -e '[.traceEvents[] | select(.id)] | group_by(.id) | map(map(.ts)) | sort == [[0, 15300], [5000, 20300]]' out.json
}

@test "Paje shares a link between categories, as they were at the post" {
    needs pj_dump
    paje incast --set $'name=my "own" #1'
    local odd='a \\u0022b\\u0022 #c\\n�[\]{2}'
    printed '^Link, platform my \\u0022own\\u0022 #1, Message, 0.0000, 0.0153, .*rank 1, rank 0, .*, 1000000, 11$' \
        '^Link, .* 0.0050, 0.0203, .*rank 2, rank 0,' '^State, rank 2, Activity, 0.0000, 0.0050, .*compute$' \
        '^State, rank 3, Category, .*, s0$' "^State, rank 2, Category, 0.0000, 0.0203, .*, $odd$" \
        '^Variable, switch to node0, Use by halo, 0.0002, 0.0052, .*, 100000000\.' \
        '^Variable, switch to node0, Use by halo, 0.0052, 0.0152, .*, 50000000\.' \
        "^Variable, switch to node0, Use by $odd, 0.0052, 0.0152, .*, 50000000\." \
        "^Variable, node2 to switch, Use by $odd, 0.0152, 0.0202, .*, 100000000\."
}

@test "Paje gives a sprayed link its share" {
    needs pj_dump
    paje incast --set network.topology=fat_tree,network.children=2x2,network.routing=spray
    printed '^Variable, switch1_1 to switch2_0 and 1 like it, Use by .*, 25000000\.'
}

@test "every format has a random program's messages, and the links carry their bytes" {
    needs otf2 otf2-print
    read -r messages bytes < <(jq -r '"\(.messages) \(.bytes)"' "$TRACES/random.json")
    otf2 random
    [[ $(awk -f "$SOURCE/tests/fixtures/otf2_rules.awk" printed) == "$messages $bytes" ]]
    vtime export "$TRACES/random" --format perfetto --output out.json
    jq -e --argjson messages "$messages" '.traceEvents |
        (map(select(.id)) | group_by(.id) | map(select(map(.ph) == ["s", "f"] and .[0].ts <= .[1].ts)) | length) == $messages
        and (map(select(.ph == "B" or .ph == "E")) | group_by(.tid) |
            all(map(.ts) == (map(.ts) | sort) and (map(if .ph == "B" then 1 else -1 end) | add) == 0))' out.json
    for overrides in name=example nic.queue=64KiB; do
        DIGITS=12 paje random --set "$overrides"
        awk -F', ' -v messages="$messages" '
            $1 == "Link" { --messages }
            $1 == "Link" && $8 != $9 { sent["node" substr($8, 6) " to switch"] += $11; sent["switch to node" substr($9, 6)] += $11 }
            $1 == "Variable" && $3 ~ /^Use/ { carried[$2] += $6 * $7 }
            END {
                for (link in sent) { print link, sent[link], carried[link]; good += (carried[link] / sent[link] - 1) ^ 2 < 1e-10 }
                exit messages != 0 || good != 8
            }' printed
    done
}

@test "1,024 ranks need few files" {
    needs otf2 otf2-print pj_dump
    ring 1024 >ring.txt
    ulimit -n 64
    for format in otf2 perfetto paje simgrid; do
        vtime export ring.txt --platform "$EXAMPLE" --format $format --output $format
    done
    otf2-print --warnings-as-errors --location 1023 otf2/traces.otf2 | grep -E '^MPI_RECV +1023 +110000000 +Sender: 1022 '
    jq -e '[.traceEvents[] | select(.ph == "f" and .ts == 110)] | length == 1024' perfetto
    [[ $(pj_dump paje | grep -c '^Link, .*, 0.000000, 0.000110,') == 1024 ]]
    [[ $(xargs cat <simgrid | grep -c ' isend ') == 1024 ]]
}

@test "an export replaces nothing unasked, and never its input" {
    needs otf2
    echo old >old.json
    refuses 'old.json exists.*--overwrite' vtime export "$TRACES/incast" --format perfetto --output old.json
    [[ $(<old.json) == old ]]
    vtime export "$TRACES/incast" --format perfetto --output old.json --overwrite
    jq -e .traceEvents[0] old.json
    mkdir folder && touch folder/thesis
    refuses 'holds thesis' vtime export "$TRACES/incast" --format otf2 --output folder --overwrite
    refuses 'an input' vtime export "$TRACES/incast" --format otf2 --output "$TRACES/incast/" --overwrite
    ln -s "$TRACES/incast/trace.json" alias
    refuses 'an input' vtime export "$TRACES/incast" --format paje --output alias --overwrite
    vtime export "$TRACES/incast" --format simgrid --output index
    refuses 'an input' vtime export index --format paje --output "$(head -n 1 index)" --overwrite
}

@test "a failed export leaves nothing" {
    needs otf2
    mkdir out
    printf '%s\n' '0 init' '0 recv 1 0 8' '0 finalize' '1 init' '1 recv 0 0 8' '1 finalize' >stuck.txt
    for format in otf2 perfetto paje simgrid; do
        run ! vtime export stuck.txt --format $format --output out/stuck
        [[ $output == *deadlock* ]]
        refuses 'cannot write .*(too large|too big)' bash -c 'ulimit -f 1 && exec "$@"' - \
            vtime export "$TRACES/random" --format $format --output out/large
    done
    [[ -z $(ls -A out) ]]
}
