# Shared by all job tests. "make check" puts an installation in PATH, and sets the folders
# VTIME_PLUGIN_DIR, OMPI_COMPONENT_DIR, PMIX_COMPONENT_DIR, PROGRAMS and SOURCE.
# shellcheck disable=SC2154 # bats sets status, output and stderr

bats_require_minimum_version 1.5.0

export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1

# use_transport ob1|ucx|cm: as a site would set it up. Whatever networks this host has, the tests
# use none.
use_transport() {
    unset OMPI_MCA_pml OMPI_MCA_mtl OMPI_MCA_mtl_ofi_provider_include
    export OMPI_MCA_btl=self,vader
    case $1 in
    ob1) ;;
    ucx) export OMPI_MCA_pml=ucx UCX_TLS=self,sm OMPI_MCA_pml_ucx_tls=any OMPI_MCA_pml_ucx_devices=any ;;
    cm) export OMPI_MCA_pml=cm OMPI_MCA_mtl=ofi OMPI_MCA_mtl_ofi_provider_include='tcp;ofi_rxm' FI_TCP_IFACE=lo ;;
    *) return 1 ;;
    esac
}
use_transport "${TRANSPORT:=ob1}"
export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
# mpirun otherwise takes two seconds to end a job that failed.
export OMPI_MCA_odls_base_sigkill_timeout=0
# With these, shared memory needs both sides to move a large message (Open MPI 4.1, and 5).
# shellcheck disable=SC2034 # used by the tests
NO_SINGLE_COPY=(-x OMPI_MCA_btl_vader_single_copy_mechanism=none -x "OMPI_MCA_smsc=^cma,xpmem,knem")
EXAMPLE=$SOURCE/tests/fixtures/example.toml
LIMIT=${LIMIT:-60}
# shellcheck disable=SC2034 # used by the tests
PYTHON=${TEST_PYTHON:-/usr/bin/python3}

setup() {
    needs "pml_$TRANSPORT"
    cd "$BATS_TEST_TMPDIR" || return
}

uses_this_open_mpi() {
    local own
    own=$(ompi_info --parsable --path libdir | cut -d: -f3)/libmpi.so
    [[ $(ldd "$1" | awk '$1 ~ /^libmpi.so/ { print $3 }') -ef $own ]]
}

has() {
    case $1 in
    lmp | hpcc) command -v "$1" && uses_this_open_mpi "$(command -v "$1")" ;;
    mpi4py) [[ $TEST_PYTHON ]] || uses_this_open_mpi "$(find /usr/lib/python3/dist-packages/mpi4py -name 'MPI.*.so' | head -n 1)" ;;
    chartjs | libdw | otf2 | ucx) vtime doctor | grep -E "^ok +built +with $1" ;;
    pml_ucx) ompi_info --parsable | grep '^mca:pml:ucx:' ;;
    pml_cm) ompi_info --parsable | grep '^mca:mtl:ofi:' ;;
    pml_ob1) ;;
    *) command -v "$1" ;;
    esac
}

# needs PROGRAM_OR_PART...: only a user who cannot install it may skip the test.
needs() {
    local thing
    for thing; do
        [[ ! $MAY_SKIP_TESTS ]] || has "$thing" &>/dev/null || skip "it needs $thing, and this user cannot install that"
    done
}

limited() {
    timeout --kill-after=5 "$LIMIT" "$@" </dev/null
}

# native RANKS MPIRUN_ARGS...
native() {
    limited mpirun --oversubscribe -np "$@"
}

# with_plugin COMMAND...: as if the plugin were among Open MPI's own.
with_plugin() {
    limited env OMPI_MCA_mca_base_component_path="$VTIME_PLUGIN_DIR:$OMPI_COMPONENT_DIR" \
        ${PMIX_COMPONENT_DIR:+"PMIX_MCA_mca_base_component_path=$PMIX_COMPONENT_DIR"} "$@"
}

# plain RANKS MPIRUN_ARGS...: through mpirun alone.
plain() {
    with_plugin mpirun --oversubscribe -np "$@"
}

# timed OVERRIDES RANKS MPIRUN_ARGS...: on the example platform, with compute measured.
timed() {
    limited ${WRAPPER:+"$WRAPPER"} vtime run --platform "$EXAMPLE" --summary summary.json \
        --set "${1:-name=example}" -- --oversubscribe -np "${@:2}"
}

# exact OVERRIDES RANKS MPIRUN_ARGS...: the same with compute=off.
exact() {
    OMPI_MCA_pml_vtime_compute=off timed "$@"
}

# real RANKS MPIRUN_ARGS...: records a real run into the folder "trace".
real() {
    limited vtime record --output trace --overwrite -- --oversubscribe -np "$@"
}

# recorded COMMAND...: into the folder "trace".
recorded() {
    OMPI_MCA_pml_vtime_record=trace OMPI_MCA_pml_vtime_overwrite=true "$@"
}

# The trace gives every rank the figures of its live run.
replay_is_exact() {
    limited vtime replay trace --summary replayed.json
    local figures='.per_rank[], .categories[] | del(.waiting)'
    # An interruption in a poll loop may fall on the poll in one, and on the burst in the other.
    if jq -e '.overrides | contains("noise")' summary.json; then
        figures='.per_rank[] | {finish_seconds, messages, bytes}'
    fi
    diff <(jq -c "$figures" summary.json) <(jq -c "$figures" replayed.json)
    jq -e '.whole and .messages > 0' replayed.json
}

# passes COMMAND...: for the programs that check themselves.
passes() {
    run --separate-stderr "$@"
    head -n 40 <<<"$output"$'\n'"$stderr"
    [[ $status == 0 && $output == passed ]]
}

# refuses PATTERN COMMAND...: the job fails in time, with one message of ours, which matches.
refuses() {
    run --separate-stderr "${@:2}"
    head -n 40 <<<"$output"$'\n'"$stderr"
    [[ $status != 0 && $status != 124 && $status != 137 ]]
    [[ $(grep -c '^vtime: ' <<<"$stderr") == 1 ]]
    grep -E "^vtime: error: .*$1" <<<"$stderr"
}

# said PATTERN: a line on the last run's standard error matches.
said() {
    grep -E "$1" <<<"$stderr"
}

# summary_has JQ_CONDITION
summary_has() {
    jq -c 'del(.per_rank)' summary.json
    jq -e "$1" summary.json
}

# browse FILE SCRIPT: prints the page as it is after SCRIPT, and fails on any console message.
browse() {
    local unsandboxed=()
    ((EUID != 0)) || unsandboxed=(--no-sandbox)
    cat "$1" - <<<"<script>$2</script>" >driven.html
    limited chromium --headless "${unsandboxed[@]}" --disable-gpu --disable-quic --no-first-run \
        --disable-background-networking --disable-component-update --disable-sync \
        --user-data-dir="$PWD/profile" --enable-logging=stderr --window-size=1280,900 \
        --dump-dom "file://$PWD/driven.html" 2>browser.log
    [[ $(grep CONSOLE browser.log | tee /dev/stderr) == "" ]]
}

# holds AWK_CONDITION
holds() {
    echo "checking: $1"
    awk "BEGIN { exit !($1) }"
}

# eventually COMMAND...: succeeds within 30 s.
eventually() {
    for _ in {1..300}; do
        "$@" && return
        sleep 0.1
    done
    return 1
}

# with_small_disk COMMAND...: to it alone, the folder "disk" is a file system of 64 KiB.
with_small_disk() {
    mkdir -p disk
    # Open MPI would take the real root's folder in /tmp.
    TMPDIR=$BATS_TEST_TMPDIR limited unshare --mount --map-root-user sh -c 'mount -t tmpfs -o size=64k tmpfs disk && "$@"' sh "$@"
}

needs_small_disk() {
    with_small_disk true || skip "cannot mount a small file system here"
}

is_gone() {
    [[ ! -e /proc/$1 || $(cut -d' ' -f3 "/proc/$1/stat") == Z ]]
}

has_open_mpi_5() {
    [[ $(ompi_info --version) == *"Open MPI v5"* ]]
}

first_cpu() {
    awk '/^Cpus_allowed_list/ { split($2, cpus, /[-,]/); print cpus[1] }' /proc/self/status
}
