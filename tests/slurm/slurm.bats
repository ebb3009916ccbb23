#!/usr/bin/env bats
# The job scripts of docs/clusters.md, and srun as the launcher.
# shellcheck disable=SC2154 # bats sets status, output and stderr

load ../jobs/helpers

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    printf '#!/bin/sh\nexec "%s" halos\n' "$PROGRAMS/gridded" >app
    chmod +x app
    # The node has more CPUs than this host may.
    export OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_hwloc_base_binding_policy=none
}

under_slurm() {
    LIMIT=240 limited "$BATS_TEST_DIRNAME/private-slurm" "$(mktemp -d "$BATS_RUN_TMPDIR/XXX")" "$@"
}

# submit NUMBER: that job script of the docs.
submit() {
    awk -v wanted="$1" '/^    #!/ { number++; inside = 1 } !/^    / { inside = 0 }
        inside && number == wanted { print substr($0, 5) }' "$SOURCE/docs/clusters.md" >job.sh
    under_slurm sbatch --wait --output job.out job.sh || { cat job.out && false; }
}

@test "a job script runs vtime through mpirun" {
    submit 1
    jq -e '.ranks == 4 and .platform == "infiniband-ndr" and .messages > 0' run.json
}

@test "a job script records and sweeps through srun" {
    submit 2
    [[ $(cut -d, -f1 out.csv | xargs) == "network.latency 1us 2us" ]]
    limited vtime replay run.trace --summary summary.json
    summary_has '.ranks == 4 and .whole'
}

@test "srun gives the times that mpirun does" {
    exact "" 4 ./app
    under_slurm vtime run --launcher srun --platform "$EXAMPLE" --compute off --summary srun.json -- -n 4 ./app
    diff <(jq .per_rank summary.json) <(jq .per_rank srun.json)
}

@test "a job that fails under srun ends, and so does one without the plugin" {
    run --separate-stderr under_slurm vtime run --launcher srun -- -n 2 true
    [[ $status == 1 ]]
    said 'plugin never ran'
    run --separate-stderr under_slurm vtime run --launcher srun -- -n 3 "$PROGRAMS/running_ahead" no_such_case
    [[ $status != 0 && $status != 124 ]]
}

@test "a calibration through srun writes a platform" {
    under_slurm vtime calibrate --launcher srun --output mine.toml -- -n 2
    limited vtime platform show mine.toml
}
