# For the scripts here, which build vtime in other ways. Each works in the folder that it is given.
# shellcheck source=build-aux/packages
source build-aux/packages
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
checkout=$PWD
mkdir -p "$1"
# shellcheck disable=SC2034 # used by the scripts that read this
work=$(cd "$1" && pwd)

# copy_sources FOLDER: without what earlier builds have left.
copy_sources() {
    rm -rf "$1"
    mkdir -p "$1"
    git ls-files -z --cached --others --exclude-standard | tar -c --null -T - | tar -x -C "$1"
}

# The vtime and the Open MPI in PATH run, record and replay a job, far from the checkout.
runs_the_main_job() (
    cd "$(mktemp -d)" || return
    trap 'rm -rf "$PWD"' EXIT
    cp "$checkout/tests/fixtures/example.toml" .
    OMPI_CC=gcc mpicc -o clock "$checkout/tests/programs/clock.c"
    vtime doctor
    # A megabyte takes 10.3 ms there.
    timeout 120 mpirun --mca pml vtime --mca pml_vtime_platform example.toml --mca pml_vtime_compute off \
        --oversubscribe -np 2 ./clock </dev/null | grep '^10300 '
    timeout 120 vtime record --output trace -- --oversubscribe -np 2 ./clock </dev/null
    vtime replay trace --platform example.toml --compute off | grep -E 'predicted +10.3 ms'
)
