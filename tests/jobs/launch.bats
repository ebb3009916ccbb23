#!/usr/bin/env bats
# A run that is no prediction must not look like one.
# shellcheck disable=SC2154,SC2016 # bats sets status, output and stderr; inner shells expand the rest

load helpers

# script FILE TEXT
script() {
    mkdir -p "$(dirname "$1")"
    printf '#!/bin/sh\n%s\n' "$2" >"$1"
    chmod +x "$1"
}

@test "a program without MPI, or with another MPI, fails and is named" {
    needs mpicc.mpich
    refuses 'plugin never ran, so there is no prediction.*no MPI' exact "" 2 true
    refuses 'plugin never ran, so there is no whole trace.*no MPI' real 2 true
    mpicc.mpich -o other "$SOURCE/tests/programs/clock.c"
    refuses '"./other" uses libmpich' exact "" 1 sh -c 'exit 0' ./other
    use_transport ob1 # with a site's choice of PML, rank 0 warns as well
    refuses 'sets OMPI_MCA_pml' limited vtime run -- -np 1 env OMPI_MCA_pml=ob1 "$PROGRAMS/faults" nothing
}

@test "each rank may have a user namespace of its own" {
    # Open MPI's own start-up fails if a rank's user id differs from mpirun's.
    unshare -Uc true || skip "this user may not make one"
    passes timed "" 3 "${NO_SINGLE_COPY[@]}" -x OMPI_MCA_pml_vtime_run_ahead=off \
        unshare -Uc "$PROGRAMS/running_ahead" stays_for_the_engine
}

@test "a site that pins the PML" {
    mkdir etc
    echo 'pml = ob1' >etc/openmpi-mca-params-override.conf
    # Open MPI 5's warning ends in a null byte, at which bats stops reading.
    export OPAL_SYSCONFDIR=$PWD/etc OMPI_MCA_mca_base_suppress_override_warning=1
    touch etc/openmpi-default-hostfile
    run --separate-stderr exact "" 2 "$PROGRAMS/faults" nothing
    [[ $status == 1 ]]
    said '^vtime: error: the plugin never ran.*pins pml = ob1'
    run limited vtime doctor
    [[ $status == 1 && $output == *FAILED*"pins pml = ob1"* ]]
}

@test "a job that ends well before MPI_Finalize" {
    OMPI_MCA_orte_allowed_exit_without_sync=1 PRTE_MCA_prte_allowed_exit_without_sync=1 \
        refuses 'ended before MPI_Finalize' exact "" 1 sh -c '"$0" exits; true' "$PROGRAMS/faults"
}

@test "the plugin is heard of although its output is hidden, or its host is another" {
    passes exact "" 2 sh -c '"$0" nothing 2>/dev/null' "$PROGRAMS/faults"
    passes exact "" 2 env -u VTIME_RECEIPT "$PROGRAMS/faults" nothing
    passes real 2 env -u VTIME_RECEIPT "$PROGRAMS/faults" nothing
}

@test "another MPI's mpirun does not give jobs of one rank" {
    needs mpicc.mpich
    mkdir bin
    ln -s "$(command -v mpirun.mpich)" bin/mpirun
    PATH=$PWD/bin:$PATH refuses 'HYDRA' limited vtime run -- -np 2 touch started
    PATH=$PWD/bin:$PATH refuses 'HYDRA' limited vtime calibrate --output mine.toml -- -np 2
    [[ ! -e started ]]
    run --separate-stderr with_plugin OMPI_MCA_pml=vtime mpirun.mpich -np 2 "$PROGRAMS/faults" nothing
    [[ $status != 0 && $stderr != *predicted* ]]
    said '^vtime: error: this process is one of several \(PMI_SIZE=2\)'
}

@test "srun before vtime run is refused, but not a shell that srun has started" {
    export SLURM_STEP_NUM_TASKS=2
    refuses 'several copies of this command \(SLURM_STEP_NUM_TASKS=2\)' exact "" 1 touch started
    [[ ! -e started ]]
    SLURM_PTY_PORT=1 passes exact "" 1 "$PROGRAMS/faults" nothing
}

@test "another installation of the same version is refused, and a script around ours is not" {
    script bin/mpirun "exec $(command -v mpirun) \"\$@\""
    PATH=$PWD/bin:$PATH passes exact "" 1 "$PROGRAMS/faults" nothing
    script bin/ompi_info true
    PATH=$PWD/bin:$PATH refuses 'belongs to another installation' exact "" 1 true
    PATH=$PWD/bin:$PATH run limited vtime doctor
    [[ $status == 1 && $output == *FAILED*"another installation"* ]]
}

@test "the plugin refuses an Open MPI that it was not built for" {
    cc -shared -fPIC -o other.so -x c - <<<'#include <string.h>
        int PMPI_Get_library_version(char* text, int* length) {
            *length = strlen(strcpy(text, "Open MPI v4.1.0, package: Other"));
            return 0;
        }'
    refuses 'does not fit this Open MPI.*runs with "Open MPI v4.1.0, package: Other"' \
        exact "" 2 -x LD_PRELOAD="$PWD/other.so" "$PROGRAMS/faults" nothing
    passes plain 2 -x LD_PRELOAD="$PWD/other.so" "$PROGRAMS/faults" nothing
    [[ -z $stderr ]]
}

@test "vtime's parameters without the PML get one warning" {
    for pml in ^ucx ob1; do
        OMPI_MCA_pml=$pml passes plain 3 --mca pml_vtime_platform efa "$PROGRAMS/faults" nothing
        [[ $stderr == 'vtime: warning: pml_vtime_platform=efa has no effect, '* && ${#stderr_lines[@]} == 1 ]]
    done
}

@test "a signal to the process group reaches mpirun once" {
    script bin/mpirun "[ \"\$1\" = --version ] && exec $(command -v mpirun) --version
        trap 'echo USR1 >>signals' USR1; echo \$PPID >vtime.pid
        while [ ! -e stop ]; do sleep 0.01 & wait; done; exit 3"
    PATH=$PWD/bin:$PATH setsid vtime run -- true </dev/null 3>&- &
    eventually test -s vtime.pid
    # Stopped, it cannot pass the signal on, so any that comes is a second one.
    kill -STOP "$(<vtime.pid)"
    kill -USR1 -- "-$(<vtime.pid)"
    sleep 0.2
    kill -CONT "$(<vtime.pid)"
    eventually test -s signals
    sleep 0.2
    touch stop
    wait
    [[ $(<signals) == USR1 ]]
}

@test "mpirun may be asked for its version, and a script may hold the summary open" {
    limited vtime run -- --version
    touch summary.json
    { passes exact "" 1 "$PROGRAMS/faults" nothing && jq -e '.ranks == 1' <&5; } 5<summary.json
}

@test "mpirun does not outlive a vtime run that is killed" {
    vtime run -- -np 1 sh -c 'echo $PPID >mpirun.pid; exec sleep 20' </dev/null &>/dev/null 3>&- &
    eventually test -s mpirun.pid
    kill -KILL $!
    eventually is_gone "$(<mpirun.pid)"
}
