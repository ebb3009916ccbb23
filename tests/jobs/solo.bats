#!/usr/bin/env bats
# vtime record --repeat and --solo.
# shellcheck disable=SC2154 # bats sets status, output and stderr

load helpers

# solo RANKS MPIRUN_ARGS...
solo() {
    limited vtime record --solo --output trace --overwrite -- --oversubscribe -np "$@"
}

# fails PATTERN COMMAND...: in time, and with an error that matches.
fails() {
    run --separate-stderr "${@:2}"
    echo "$stderr"
    [[ $status != 0 && $status != 124 && $status != 137 ]]
    said "^vtime: error: .*$1"
}

# The folder holds a whole trace of so many ranks, and nothing else.
only_trace_of() {
    [[ $(find trace -mindepth 1 | wc -l) == $(($1 + 2)) ]]
    limited vtime replay trace --summary summary.json >/dev/null
    summary_has ".whole and .ranks == $1"
}

unsaid() {
    ! said "$1"
}

# bats test_tags=sanitized
@test "a solo run sees the matches, polls, cancels and clocks of the logged run" {
    passes limited vtime record --repeat 2 --solo --output trace -- --oversubscribe -np 3 "$PROGRAMS/solo" chance
    for file in seen-{0,1,2}; do
        [[ $(wc -l <"$file") == 3 && $(uniq "$file" | wc -l) == 1 && $(wc -w <"$file") -gt 500 ]]
    done
    said "side effects"
    said "for the logged run, and .*B of disk"
    said "for solo run 2 of 2"
    unsaid "other contents|shared .* cores?\."
    only_trace_of 3
}

# bats test_tags=sanitized
@test "programs that check their messages pass alone on their logs" {
    TEST_SOLO=1 passes solo 4 "$PROGRAMS/semantics" all
    only_trace_of 4
}

@test "on one core, each rank runs from start to end before the next" {
    passes limited taskset -c "$(first_cpu)" vtime record --solo --output trace -- \
        --oversubscribe --bind-to none -np 3 "$PROGRAMS/solo" turns
    [[ $(head -n 3 turns | grep -c begin) == 3 ]]
    [[ $(tail -n 6 turns | xargs) == "begin 0 end 0 begin 1 end 1 begin 2 end 2" ]]
}

@test "a rank that departs from its log is named, and the ordinary recording stays" {
    for case in "other_size:sends 20 bytes to rank 0 with tag 0, and in the log it next sends 10 bytes" \
        "endless_polls:makes a further call" "early_end:calls MPI_Finalize"; do
        rm -rf runs-* trace
        fails "rank 1 has departed from its log after 0 sends: it ${case#*:}" solo 2 "$PROGRAMS/solo" "${case%%:*}"
        said "from the first run alone"
        only_trace_of 2
    done
}

@test "a rank that waits outside MPI does not hang its solo run" {
    fails "rank 1 has departed from its log: it has made no MPI call" solo 2 "$PROGRAMS/solo" endless_sleep
}

@test "messages with other contents are a caveat of the trace" {
    passes solo 2 "$PROGRAMS/solo" other_contents
    said "1 of 2 messages had other contents .* rank 1"
    only_trace_of 2
    summary_has '.caveats | any(contains("other contents"))'
}

@test "what a log cannot serve is refused, and the ordinary recording stays" {
    fails "no solo run: the program uses a window" solo 4 "$PROGRAMS/window_semantics" every_case
    [[ $output == passed ]]
    only_trace_of 4
    cp -r trace before
    fails "no solo run: the program uses MPI-IO" solo 2 "$PROGRAMS/semantics" files
    said "trace is as it was"
    diff -r --exclude 'runs-*' before trace
    limited vtime replay trace/runs-*/logged
    refuses "holds a trace already" vtime record --solo --output trace -- -np 1 true
    refuses "compute = off measures none" vtime record --repeat 2 --compute off --output other -- -np 1 true
    [[ ! -e other ]]
}

@test "a log that does not fit stops before the disk is full, and states its size" {
    needs_small_disk
    # shellcheck disable=SC2016 # for the inner shell
    fails "the log needs 5\.00. MB, and its disk has" with_small_disk sh -c \
        'vtime record --solo --output disk/trace -- --oversubscribe -np 2 "$0" megabytes ||
            { cp -r disk/trace .; exit 1; }' "$PROGRAMS/solo"
    [[ $output == passed ]]
    only_trace_of 2
}

@test "every run gets the standard input, from a file or a pipe" {
    local record=(timeout "$LIMIT" vtime record --repeat 2 --overwrite --output trace -- -np 1 "$PROGRAMS/solo" input)
    echo file >text
    "${record[@]}" <text >printed
    echo pipe | "${record[@]}" >>printed
    [[ $(xargs <inputs) == "file file pipe pipe" && $(xargs <printed) == "passed passed" ]]
    only_trace_of 1
}

@test "after an interruption, the runs that have finished are kept" {
    timeout "$LIMIT" vtime record --repeat 3 --output trace -- --oversubscribe -np 2 "$PROGRAMS/solo" \
        endless_sleep </dev/null 2>errors 3>&- &
    local job=$! status=0
    eventually test -e asleep || true
    kill "$job"
    wait "$job" || status=$?
    cat errors
    [[ $status != 0 && $(wc -l <runs-0) == 2 ]]
    grep "interrupted in run 2 of 3" errors
    grep "from only 1 of 3 runs" errors
    only_trace_of 2
}
