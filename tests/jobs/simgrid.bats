#!/usr/bin/env bats
# SimGrid's traces, against Debian's SMPI.
# shellcheck disable=SC2154 # bats sets output and stderr

load helpers

FIXTURES=$SOURCE/tests/fixtures/simgrid

setup_file() {
    [[ ! $MAY_SKIP_TESTS ]] || has smpicc || return 0
    smpicc -O1 -o "$BATS_FILE_TMPDIR/for_smpi" "$SOURCE/tests/programs/for_smpi.c"
}

# smpi RANKS SMPIRUN_ARGS...: with SMPI's plain model of the example platform.
smpi() {
    limited smpirun -platform "$FIXTURES/example.xml" --cfg=network/model:CM02 \
        --cfg=network/crosstraffic:0 --cfg=network/TCP-gamma:0 \
        --cfg=smpi/async-small-thresh:65536 --cfg=smpi/host-speed:1Gf -np "$@"
}

# smpi_records CASE [OPTION...]: into CASE.txt. Prints what the case returns.
smpi_records() {
    smpi 4 -trace-ti -trace-file "$1.txt" --cfg=tracing/smpi/sleeping:yes "${@:2}" \
        "$BATS_FILE_TMPDIR/for_smpi" "$1" 2>/dev/null
}

# smpi_replays RANKS INDEX: prints the time. A deadlock prints none, and still exits with 0.
smpi_replays() {
    smpi "$1" -replay "$2" >smpi.log 2>&1 || true
    tail -n 5 smpi.log >&2
    ! grep -qE '/(WARNING|ERROR|CRITICAL)\]' smpi.log && grep -oP 'Simulation time \K.*' smpi.log
}

# replayed TRACE [OPTION...]
replayed() {
    limited vtime replay "$@" --platform "$EXAMPLE" --summary summary.json
}

# within FRACTION SECONDS: the last replay took that long.
within() {
    summary_has "(.predicted_seconds / $2 - 1 | fabs) <= $1"
}

# exports RANKS PROGRAM CASE...: into out.txt, which SMPI and vtime both replay. Sets `recorded`.
exports() {
    rm -rf run out.txt out.txt_files
    OMPI_MCA_pml_vtime_record=run exact "" "$1" "$PROGRAMS/$2" "${@:3}"
    recorded=$(jq .predicted_seconds summary.json)
    limited vtime export run --format simgrid --output out.txt 2>notes
    cat notes
    smpi_replays "$1" out.txt
    replayed out.txt
    summary_has '.caveats == []'
}

@test "SMPI's traces replay within 1% of its plain model" {
    needs smpirun
    for case in ring collectives; do
        smpi_records "$case"
        seconds=$(smpi_replays 4 "$case.txt")
        replayed "$case.txt"
        within 0.01 "$seconds"
    done
}

@test "a shared trace that SMPI cannot replay comes within 1% of its live run" {
    needs smpirun
    seconds=$(smpi_records pipeline --cfg=smpi/simulate-computation:no --cfg=smpi/grow-injected-times:no \
        --cfg=tracing/smpi/format/ti-one-file:yes)
    replayed pipeline.txt
    within 0.01 "$seconds"
    replayed pipeline.txt_files/*
    within 0.01 "$seconds"
}

@test "every datatype has SMPI's size" {
    needs smpirun
    bytes=$(smpi_records datatypes)
    replayed datatypes.txt
    summary_has ".per_rank[0].bytes == $bytes"
}

@test "mistakes are refused with their file and line" {
    needs smpirun
    smpi_records sub_communicators
    refuses 'rank-2.txt, line [0-9]+: rank 1 has bcast of 101 bytes.*sub-communicator' \
        replayed sub_communicators.txt
    cp -r "$FIXTURES/current" .
    sed -i '$d' current/ranks/1.txt
    refuses 'ranks/1.txt, line 8: the trace is cut short' replayed current/index.txt
    gzip -n <"$FIXTURES/2016.txt" >packed.gz
    refuses 'packed.gz, line 1: this is not plain text' replayed packed.gz
    replayed <(zcat packed.gz) --start-delay 0=1ms
    within 1e-9 0.02470008
    printf '0 recv 1 0 8\n1 compute 1\n1 recv 0 0 8\n' >stuck.txt
    refuses deadlock replayed stuck.txt
    said 'stuck.txt, line 3'
    printf '0 send 1 1000000 6\n1 recv 0 1000000 6\n' >either.txt
    refuses 'give --dialect' replayed either.txt
    replayed either.txt --dialect 2016
    within 1e-9 0.0103
}

@test "1,024 ranks replay and export under ulimit -n 1024" {
    # Each step of the ring is 1 ms of computing and 0.11 ms for 1,000 bytes.
    awk 'BEGIN {
        for (rank = 0; rank < 1024; rank++) {
            print rank ".txt" >"index"
            for (step = 0; step < 10; step++) {
                print rank, "compute 1e6" >rank ".txt"
                print rank, "sendRecv 1000", (rank + 1) % 1024, 1000, (rank + 1023) % 1024, "6 6" >rank ".txt"
            }
            close(rank ".txt")
        }
    }'
    ulimit -n 1024
    replayed index
    within 1e-9 0.0111
    limited vtime export index --platform "$EXAMPLE" --format simgrid --output out.txt
    replayed out.txt
    within 1e-9 0.0111
}

@test "smpirun replays an export of every action" {
    needs smpirun
    limited vtime export "$FIXTURES/every-action.txt" --platform "$EXAMPLE" --format simgrid \
        --output out.txt
    smpi_replays 3 out.txt
    printf '0 compute 1e6\n0 send 1 0 65536\n1 compute 1\n' >unreceived.txt
    limited vtime export unreceived.txt --platform "$EXAMPLE" --format simgrid --output left.txt
    smpi_replays 2 left.txt
}

@test "smpirun replays exported collectives, and vtime reads them back to the same time" {
    needs smpirun
    exports 4 collectives every_kind
    within 1e-6 "$recorded"
}

@test "smpirun replays exports with wildcards, polls, sub-communicators and nonblocking collectives" {
    needs smpirun
    exports 4 random_program 1 2
    grep 'Wildcard receives' notes
    grep 'written as their messages' notes
}

@test "smpirun replays exported one-sided calls" {
    needs smpirun
    exports 4 window_semantics every_case
    grep 'One-sided operations' notes
}
