#!/usr/bin/env bats
# Jobs on several hosts: network namespaces of bench/testnet, which reach only each other.

load helpers

TESTNET=$SOURCE/bench/testnet

setup_file() {
    export TESTNET_NAME="vt$$h" TMPDIR=$BATS_FILE_TMPDIR
    if ! "$TESTNET" up 8 10gbit; then
        export NO_HOSTS="this user may not make network namespaces"
        echo "# skipping the tests on several hosts: $NO_HOSTS" >&3
    fi
}

teardown_file() {
    "$TESTNET" down
}

setup() {
    [[ ! $NO_HOSTS ]] || skip "$NO_HOSTS"
    cd "$BATS_TEST_TMPDIR" || return
    unset OMPI_MCA_btl
}

# across HOSTS RANKS_ON_EACH OVERRIDES MPIRUN_ARGS...: like "exact", unless COMPUTE is set. The
# platform's file is on the first host alone.
across() {
    printf '#!/bin/sh\ncp "%s" /dev/shm/example.toml && exec vtime run "$@"\n' "$EXAMPLE" >launch
    chmod +x launch
    local options="--platform /dev/shm/example.toml --summary summary.json --compute ${COMPUTE:-off}"
    TESTNET_TIMEOUT=$LIMIT TESTNET_MPIRUN="./launch $options --set ${3:-name=example} --" \
        env -u UCX_TLS -u FI_TCP_IFACE "$TESTNET" run --oversubscribe --map-by "ppr:$2:node:oversubscribe" -np $(($1 * $2)) "${@:4}" </dev/null
}

# same_as_on_one HOSTS RANKS_ON_EACH OVERRIDES MPIRUN_ARGS...: the output, and every rank's account.
same_as_on_one() {
    set -o pipefail
    local times='del(.host_seconds, .hosts, .batches_to_engine, .batches_from_engine)'
    OMPI_MCA_btl=self,vader exact "$3" $(($1 * $2)) "${@:4}" | sed '/% CPU use/d' >one-host
    jq "$times" summary.json >>one-host
    across "$@" | sed '/% CPU use/d' >several-hosts
    jq "$times" summary.json >>several-hosts
    summary_has ".hosts == $1 and .messages > 0"
    diff one-host several-hosts
}

# Between hosts without RDMA, Open MPI 4.1 has only this one-sided component.
one_sided_component() {
    has_open_mpi_5 && return
    export OMPI_MCA_osc=pt2pt,sm
    [[ $TRANSPORT != ucx ]] || unset OMPI_MCA_pml # over that it hangs, without vtime too
}

@test "random programs give the one-host times on 2, 4 and 8 hosts" {
    local stream=mpi.control_queues=true,mpi.async_progress=false,nic.queue=16kB,noise.transfer=0.05
    recorded same_as_on_one 2 3 "" "$PROGRAMS/random_program" 700 1
    replay_is_exact
    same_as_on_one 4 2 "$stream,node.ranks=3,node.latency=50us" --rank-by node \
        "$PROGRAMS/random_program" 710 1
    same_as_on_one 8 2 network.topology=torus,mpi.offload_limit=64B "$PROGRAMS/random_program" 720 1
    same_as_on_one 2 3 mpi.collectives=hierarchical,node.ranks=2 "$PROGRAMS/hierarchical" random_results
}

@test "one-sided operations give the one-host times" {
    one_sided_component
    local windows=(env TEST_WITHOUT_SHARED_WINDOWS=1 "$PROGRAMS/window_semantics")
    same_as_on_one 2 2 "" "${windows[@]}" every_case
    same_as_on_one 4 2 "" "${windows[@]}" digest
    passes across 2 1 "" "$PROGRAMS/one_sided" spin_on_own_window
}

@test "LAMMPS gives the one-host output and times" {
    needs lmp
    same_as_on_one 4 2 "" lmp -in "$SOURCE/examples/melt.lammps" -log none
}

@test "a shared window across hosts is refused" {
    one_sided_component
    refuses 'a shared window joins ranks 0 and 2, which are on different hosts' \
        across 2 2 node.ranks=4 "$PROGRAMS/window_semantics" every_case
}

@test "a remote rank's clock is seen to move, and a host can have its own scale" {
    COMPUTE='time' passes across 2 1 "" "$PROGRAMS/bursts" remote_live_bound
    # Bursts count double, which node.cpu_speedup = 8 turns into the 4 that the program expects.
    OMPI_MCA_pml_vtime_host_speed=${TESTNET_NAME}0=2,${TESTNET_NAME}1=2 COMPUTE='time' \
        passes across 2 1 node.cpu_speedup=8 "$PROGRAMS/bursts" speedup
    OMPI_MCA_pml_vtime_host_speed=elsewhere=2 refuses 'names no host of this job' \
        across 2 1 "" "$PROGRAMS/faults" nothing
}

@test "a rank says so when its bytes stay on another host" {
    COMPUTE='time' across 2 1 "" "$PROGRAMS/faults" hold_bytes_back 2>errors 3>&- &
    eventually grep -E '^vtime: warning: rank 0 has waited 5 s .* rank 1, on another host' errors
    touch stop
    wait $!
}

@test "a deadlock names the calls of remote ranks" {
    refuses deadlock across 3 1 "" "$PROGRAMS/faults" missing_from_barrier
    said 'rank 2 waits in MPI_Barrier'
}

@test "eager messages leave a sender that waits outside MPI" {
    COMPUTE='time' passes across 2 1 "" "$PROGRAMS/transport" sender_waits_outside
}

@test "threads give the one-host times" {
    same_as_on_one 3 1 "" "$PROGRAMS/multiple" one_link
    same_as_on_one 2 1 "" "$PROGRAMS/multiple" one_blocks
    passes across 2 2 node.ranks=2,mpi.collectives=hierarchical "$PROGRAMS/multiple" collectives
}

@test "the relay follows the choice of interface" {
    unset OMPI_MCA_pml # the ucx PML would fail before the relay does
    UCX_NET_DEVICES=lo OMPI_MCA_pml_vtime_host_timeout=2 run ! --separate-stderr \
        across 2 1 "" -x UCX_NET_DEVICES "$PROGRAMS/faults" nothing
    said '^vtime: error: .*Name a network that all hosts are on'
}

@test "a host with another version is refused by name" {
    mkdir other
    sed 's/ from sources / from SOURCES /' "$VTIME_PLUGIN_DIR/mca_pml_vtime.so" >other/mca_pml_vtime.so
    # shellcheck disable=SC2016 # for the ranks' shell
    refuses "host ${TESTNET_NAME}1 has vtime .* from SOURCES [0-9]+, and host ${TESTNET_NAME}0 has" \
        across 2 1 "" bash -c '((OMPI_COMM_WORLD_RANK == 0)) ||
            export OMPI_MCA_mca_base_component_path=$PWD/other:$1; exec "$0" nothing' \
        "$PROGRAMS/faults" "$OMPI_COMPONENT_DIR"
}

# ends_after HOSTS COMMAND...: a job that would run for 100 s ends after the command, and before
# its timeout. Sets "status".
ends_after() {
    local job pid start=$SECONDS
    status=0
    OMPI_MCA_pml_vtime_host_timeout=3 OMPI_MCA_pml_vtime_progress=1 COMPUTE='time' \
        across "$1" 1 "" "$PROGRAMS/faults" runs_on >pids 2>errors &
    job=$!
    eventually grep -E '^vtime: progress +[0-9.]+ m?s after [0-9]+ s on the host; ' errors
    "${@:2}"
    wait $job || status=$?
    cat errors
    ((SECONDS - start < LIMIT))
    # Open MPI 5's mpirun exits with 0 after losing a daemon, and needs SIGKILL after a cut link.
    has_open_mpi_5 || [[ $status != 0 && $status != 124 && $status != 137 ]]
    while read -r _ pid; do
        eventually is_gone "$pid"
    done < <(grep '^pid ' pids)
}

stop_host() {
    ip netns pids "$1" | xargs kill -KILL
}

@test "a host that dies ends the job" {
    ends_after 3 stop_host "${TESTNET_NAME}2"
    grep -E "${TESTNET_NAME}2" errors
}

@test "a link that is cut ends the job" {
    ends_after 3 "$TESTNET" cut "${TESTNET_NAME}1"
    grep -E "^vtime: error: host ${TESTNET_NAME}1, with rank 1, has been silent for 3 s" errors
    [[ $status != 0 ]]
}
