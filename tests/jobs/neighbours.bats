#!/usr/bin/env bats
# Replays beside other jobs, and beside background traffic.
# shellcheck disable=SC2154 # bats sets status, output and stderr

load helpers

# undisturbed_on_star PROGRAM ARGUMENT...: as the job and as its neighbours, it takes its live time.
undisturbed_on_star() {
    recorded exact "" 4 "$PROGRAMS/$1" "${@:2}" >/dev/null
    limited vtime replay trace --with trace --with trace@random --summary shared.json
    jq -e --argjson live "$(jq .predicted_seconds summary.json)" \
        '[.predicted_seconds, .neighbours.jobs[].predicted_seconds] == [$live, $live, $live]' shared.json
}

# bats test_tags=sanitized
@test "a neighbour's communicators and background operations are its own" {
    undisturbed_on_star gridded in_background
}

@test "on a star, a neighbour with every kind of call takes as long as it does by itself" {
    undisturbed_on_star collectives every_kind
    undisturbed_on_star one_sided skewed_fences
    undisturbed_on_star one_sided contended_lock
    undisturbed_on_star random_program 300 3
}

@test "background traffic slows a job on a tapered tree, by its seed, and the report says so" {
    needs chartjs
    real 16 "$PROGRAMS/gridded" transposes
    tree=(--platform "$EXAMPLE" --compute off --set "network.topology=fat_tree,network.radix=8,network.taper=3")
    limited vtime replay trace "${tree[@]}" --background 30% --summary summary.json
    summary_has '.predicted_seconds > 1.02 * .neighbours.alone_seconds and .neighbours.background_asked == 0.3'
    limited vtime replay trace "${tree[@]}" --background 30% --summary again.json
    [[ $(jq .predicted_seconds summary.json) == "$(jq .predicted_seconds again.json)" ]]
    run limited vtime report trace "${tree[@]}" --background 30% --with trace@after --output page.html
    [[ $status == 0 && $output == *"Beside its neighbours the job takes"*"% against"* ]]
    limited vtime export trace "${tree[@]}" --with trace --format paje --output timeline.paje
    refuses 'from 0.1% to 100%' vtime replay trace --background 30
    refuses 'the placements are: interleaved, random, after' vtime replay trace --with trace@beside
    refuses 'would overwrite the input' vtime replay "$SOURCE/tests/fixtures/trace-v2" --with trace --summary trace/trace.json
}
