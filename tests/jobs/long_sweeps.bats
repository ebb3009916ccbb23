#!/usr/bin/env bats
# Sweeps and reports through a launcher, and after a stop.
# shellcheck disable=SC2154 # bats sets status, output and stderr

load helpers

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    printf '%s\n' '0 compute 1e6' '0 send 1 0 1000000 6' '1 recv 0 0 1000000 6' >pair.txt
    SWEEP=(vtime sweep pair.txt --platform "$EXAMPLE" --platform efa --vary "network.latency=1us,2us"
        --search latency --json sweep.json)
}

# fake_srun SCRIPT: it gets srun's arguments.
fake_srun() {
    mkdir -p bin
    printf '#!/bin/sh\n%s\n' "$1" >bin/srun
    chmod +x bin/srun
    PATH=$PWD/bin:$PATH
}

@test "a sweep and a report through mpirun write what they would have alone" {
    needs chartjs
    limited "${SWEEP[@]}" >alone.txt
    mv sweep.json alone.json
    limited "${SWEEP[@]}" --launcher mpirun -- --oversubscribe -np 3 >shared.txt
    diff alone.txt shared.txt
    diff alone.json sweep.json
    local report=(vtime report pair.txt ./pair.txt --platform "$EXAMPLE" --platform efa --with pair.txt --output page.html)
    limited "${report[@]}"
    mv page.html alone.html
    limited "${report[@]}" -- --oversubscribe -np 2
    cmp alone.html page.html
    [[ $(echo page.html* sweep.json*) == "page.html sweep.json" ]]
}

@test "a sweep goes on from the replays that its launcher had finished" {
    limited "${SWEEP[@]}"
    mv sweep.json alone.json
    # Its one process fails at the third replay, since that claim's name is taken by a file.
    # shellcheck disable=SC2016 # for the script
    fake_srun 'shift; touch "$4/2"; exec "$@"'
    run -1 --separate-stderr limited "${SWEEP[@]}" --launcher srun
    said 'srun has ended with status 1 before all replays were done'
    [[ $(wc -l <sweep.json.partial) == 3 ]]
    cp -a sweep.json.replays kept
    run --separate-stderr "${SWEEP[@]}" --jobs 1
    said 'resumed .*: 2'
    diff alone.json sweep.json

    mv kept sweep.json.replays
    sed -i s/1e6/2e6/ pair.txt
    run --separate-stderr "${SWEEP[@]}"
    run ! said resumed
    jq -e --slurpfile old alone.json '.points[0].predicted_seconds - $old[0].points[0].predicted_seconds - 0.001 |
        fabs < 1e-9' sweep.json
}

@test "errors of a spread sweep are told once, and nothing of the user's is removed" {
    printf '%s\n' '0 send 1 0 1000 6' '0 recv 1 0 1000 6' '1 send 0 0 1000 6' '1 recv 0 0 1000 6' >both.txt
    run limited vtime sweep both.txt --vary mpi.eager_limit=10kB,10B -- --oversubscribe -np 3
    [[ $status == 1 && $(grep -c 'vtime: error: .*eadlock' <<<"$output") == 1 ]]
    [[ -z $(find . -name '*.replays') ]]
    refuses 'unexpected argument "both.txt"' "${SWEEP[@]}" both.txt
    mkdir sweep.json.replays
    touch sweep.json.replays/notes
    refuses 'holds something else' "${SWEEP[@]}"
    [[ -e sweep.json.replays/notes ]]
}
