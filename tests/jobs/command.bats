#!/usr/bin/env bats
# The vtime command, and the installed plugin.

load helpers

@test "installed but not selected, the plugin does nothing and says nothing" {
    passes plain 2 "$PROGRAMS/faults" nothing
    [[ -z $stderr ]]
}

@test "the plugin exports its component and nothing else" {
    run nm -D --defined-only --format=just-symbols "$VTIME_PLUGIN_DIR/mca_pml_vtime.so"
    [[ $output == mca_pml_vtime_component ]]
}

@test "the built-in platform is the default, and --set may be repeated" {
    passes limited vtime run --compute off --set network.bandwidth=100MB/s \
        --set "network.latency=50 µs" -- --oversubscribe -np 2 "$PROGRAMS/transfers" large
    said '^vtime: platform +default: '
}

@test "vtime run reports a mistake before any rank starts" {
    refuses 'did you mean "node.ranks"' limited vtime run --set node.rank=2 -- -np 1 touch started
    refuses '"network.latency" or "node.latency"' limited vtime run --set latency=1us -- touch started
    run ! --separate-stderr limited vtime run -np 1 touch started
    said '^  vtime run .* -- -np'
    refuses 'would switch vtime off' limited vtime run -- --mca pml ob1 -np 1 touch started
    [[ ! -e started ]]
}

@test "the summary never replaces the platform, and a refused command keeps the old one" {
    cp "$EXAMPLE" mine.toml
    refuses 'would overwrite' limited vtime run --platform mine.toml --summary ./mine.toml -- true
    echo earlier >summary.json
    refuses 'did you mean' exact node.rank=2 2 true
    [[ $(<summary.json) == earlier ]]
}

@test "a run or a replay that fails leaves no earlier summary in its place" {
    echo earlier | tee plain.json replayed.json
    run ! plain 2 --mca pml vtime --mca pml_vtime_summary plain.json "$PROGRAMS/faults" aborts
    recorded exact mpi.eager_limit=1MB 2 "$PROGRAMS/faults" send_first
    refuses deadlock vtime replay trace --set mpi.eager_limit=1kB --summary replayed.json
    echo earlier >summary.json
    run ! exact "" 2 false
    [[ ! -e summary.json && ! -e plain.json && ! -e replayed.json ]]
}

@test "a full disk leaves each output as it was, or absent" {
    needs chartjs
    needs_small_disk
    local trace=$SOURCE/tests/fixtures/trace-v1 sweep
    sweep="sweep $trace --vary network.latency=1us,2us"
    cat >outputs <<END
echo earlier >disk/old
cat /dev/zero >disk/filler
vtime report $trace --output disk/old && exit 1
vtime $sweep --csv disk/new && exit 1
vtime $sweep --json disk/new && exit 1
vtime $sweep --plot disk/new && exit 1
vtime replay $trace --summary disk/new && exit 1
vtime platform show efa --picture disk/new && exit 1
vtime platform import $SOURCE/tests/fixtures/machines/cluster.xml --output disk/new && exit 1
vtime run --summary disk/new -- -np 1 $PROGRAMS/faults nothing && exit 1
vtime doctor >/dev/full && exit 1
test ! -e disk/new && grep -x earlier disk/old
END
    with_small_disk sh outputs
}

@test "a summary that cannot be written fails the job, after the text" {
    run --separate-stderr limited vtime run --summary /dev/full -- -np 1 "$PROGRAMS/faults" nothing
    [[ $status == 1 ]]
    said '^vtime: predicted'
    said '^vtime: error: cannot write the summary to /dev/full'
}

@test "files are named from where vtime run is typed, and names stay text" {
    mkdir elsewhere
    sed 's/"example"/"a \\"b\\" {} %s é"/' "$EXAMPLE" >"my platform.toml"
    passes limited vtime run --platform "my platform.toml" --summary summary.json -- \
        --wdir elsewhere -np 1 "$PROGRAMS/faults" nothing
    summary_has '.platform == "a \"b\" {} %s é"'
}

@test "vtime run ends with the application's status" {
    run limited vtime run -- --oversubscribe -np 2 "$PROGRAMS/faults" aborts
    [[ $status == 3 ]]
}

@test "doctor finds the installation in order, and names the meter" {
    run limited "$PROGRAMS/without_perf" vtime doctor
    [[ $status == 0 && $output == *"Open MPI loads"* && $output == *"slower proc meter"* ]]
    [[ $(grep -cE "^(ok +built +with|note +built +without) (chartjs|otf2|libdw|ucx|papi|ebpf|fortran)," <<<"$output") == 7 ]]
}

@test "doctor fails on another mpirun, and without the plugin" {
    mkdir bin
    printf '#!/bin/sh\necho "HYDRA build details:"\n' >bin/mpirun
    chmod +x bin/mpirun
    PATH=$PWD/bin:$PATH run limited vtime doctor
    [[ $status == 1 && $output == *FAILED*HYDRA* ]]
    cp "$(command -v vtime)" bin/
    run limited bin/vtime doctor
    [[ $status == 1 && $output == *"the plugin is not at"* ]]
}
