#!/usr/bin/env bats
# Traces of more ranks than were recorded, against recordings of that size.
# shellcheck disable=SC2154 # bats sets status, output and stderr

load helpers

# record_as FOLDER RANKS MPIRUN_ARGS...
record_as() {
    real "${@:2}" >/dev/null
    rm -rf "$1" && mv trace "$1"
}

# figures TRACE: its time, messages and bytes without the bursts.
figures() {
    limited vtime replay "$1" --platform "$EXAMPLE" --compute off --summary summary.json >&2
    jq -c '[.predicted_seconds, .messages, .bytes]' summary.json
}

# extends_exactly SMALL LARGE CASE
extends_exactly() {
    record_as small "$1" "$PROGRAMS/gridded" "$3"
    record_as large "$2" "$PROGRAMS/gridded" "$3"
    limited vtime extrapolate small --ranks "$2" --output extended --overwrite
    figures large >expected
    figures extended >found
    diff expected found
}

# bats test_tags=sanitized
@test "a grid with edges extends to another shape, also if its tags are ranks" {
    extends_exactly 9 20 halos
    summary_has '.ranks == 20 and (.caveats[0] | contains("3x3 to become 5x4") and contains("weak scaling"))'
}

@test "collectives are made anew, in the background and on rows and columns too" {
    for case in in_background transposes halos_in_lists; do
        extends_exactly 9 20 $case
    done
}

@test "ranks that alternate keep doing so, or the size is refused" {
    extends_exactly 6 12 even_ranks_first
    refuses 'repeats only after 2 ranks' vtime extrapolate small --ranks 11 --output odd
    [[ ! -e odd ]]
}

@test "what fits no grid is refused, with its call and its share" {
    record_as small 9 "$PROGRAMS/gridded" master_and_workers
    refuses 'MPI_Send sends between ranks that are no neighbours.*% of the messages and .*% of the bytes' \
        vtime extrapolate small --ranks 16 --output large
    record_as small 4 "$PROGRAMS/gridded" one_sided
    refuses 'MPI_Put is one-sided' vtime extrapolate small --ranks 16 --output large
    record_as small 4 "$PROGRAMS/gridded" halos
    refuses 'along an axis of 2 ranks.*record more ranks' vtime extrapolate small --ranks 16 --output large
    refuses 'only a trace from vtime extrapolate' vtime sweep small --vary ranks=4,16
    [[ ! -e large ]]
}

@test "every command takes an extrapolated trace, and its size on disk does not grow" {
    record_as small 9 "$PROGRAMS/gridded" halos
    limited vtime extrapolate small --grid 1000x1000 --output million
    holds "$(du -sb million | cut -f1) < $(du -sb small | cut -f1) + 10000"
    limited vtime extrapolate small --ranks 36 --output extended
    limited vtime sweep million --compute off --platform "$EXAMPLE" --vary ranks=16,36 --json sweep.json
    [[ $(jq '.points[1].predicted_seconds' sweep.json) == "$(figures extended | jq ".[0]")" ]]
    limited vtime export extended --format perfetto --output timeline.json
    refuses 'it is extrapolated' vtime merge extended small --output merged
    refuses 'holds a trace already' vtime extrapolate small --ranks 16 --output extended
    refuses 'would overwrite the recording' vtime extrapolate small --ranks 16 --output small --overwrite
    touch extended/notes
    limited vtime record --output extended --overwrite -- -np 1 "$PROGRAMS/gridded" halos
    [[ $(cd extended && echo *) == "notes rank-0.vtime sites.json trace.json" ]]
}

@test "a report draws the scaling curve, with the times of recordings at those sizes" {
    needs chartjs chromium
    record_as small 9 "$PROGRAMS/gridded" halos
    record_as middle 16 "$PROGRAMS/gridded" halos
    limited vtime extrapolate small --ranks 36 --output extended
    limited vtime report extended --platform "$EXAMPLE" --compute off --output page.html
    browse page.html 'document.body.textContent = JSON.stringify(Chart.getChart("scaling-chart").data.datasets[0].data)' |
        grep -o '<body[^>]*>\[.*\]' | cut -d'>' -f2 >curve.json
    jq -e --argjson middle "$(figures middle)" 'map(.x) == [9, 16, 25, 36] and .[1].y == $middle[0]' curve.json
}

@test "a sweep that is killed keeps its finished points" {
    record_as small 9 "$PROGRAMS/gridded" halos
    limited vtime extrapolate small --ranks 16 --output extended
    vtime sweep extended --platform "$EXAMPLE" --compute off --vary ranks=9,250000 --jobs 1 --csv sweep.csv 3>&- &
    eventually grep '^example,9,' sweep.csv.partial
    kill -KILL $!
    [[ $(cut -d, -f3 sweep.csv.partial | xargs) == "predicted_seconds $(figures small | jq '.[0]')" && ! -e sweep.csv ]]
    limited vtime sweep extended --vary ranks=9,16 --csv sweep.csv
    [[ $(echo sweep.csv*) == sweep.csv && $(cut -d, -f1 sweep.csv | xargs) == "ranks 9 16" ]]
}

@test "a long extrapolation is sampled, unless it is to be exact" {
    needs chartjs chromium
    record_as small 9 "$PROGRAMS/gridded" many_steps
    limited vtime extrapolate small --ranks 36 --output extended
    local options=(--platform "$EXAMPLE" --compute off)
    limited vtime replay extended "${options[@]}" --exact --summary exact.json
    limited vtime replay extended "${options[@]}" --message-budget 3000 --summary summary.json
    jq -e --slurpfile exact exact.json '$exact[0] as $all | $all.sample == null and
        .sample.timed_steps < .sample.steps / 2 and .messages == $all.messages and
        (.predicted_seconds / $all.predicted_seconds - 1 | fabs) < 0.02 and
        any(.caveats[]; contains("--exact"))' summary.json
    limited vtime report extended "${options[@]}" --message-budget 3000 --output page.html
    browse page.html '' | grep -q 'only the steps that were timed'
}
