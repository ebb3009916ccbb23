#!/usr/bin/env bats
# Threads are priced as if each had a core. All of these run on one.

load helpers

CONSTRUCTS=(equal phases dynamic nine_chunks tasks critical brief_locks nested own_clocks serialized)

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    mpicc -fopenmp -o gcc "$SOURCE/tests/programs/openmp.c"
    OMPI_CC=clang mpicc -fopenmp -Wl,-z,now -o clang "$SOURCE/tests/programs/openmp.c" ||
        echo "# skipping LLVM's OpenMP runtime, which needs clang and libomp-dev" >&3
}

# on_one_core OVERRIDES RANKS COMMAND...
on_one_core() {
    timed "$1" "$2" --bind-to none taskset -c "$(first_cpu)" "${@:3}"
}

@test "OpenMP's constructs, with GCC's runtime" {
    passes on_one_core "" 1 "$BATS_FILE_TMPDIR/gcc" "${CONSTRUCTS[@]}"
    said 'caveat +Threads shared cores'
    run ! said 'not seen to wait'
    OMP_WAIT_POLICY=active OMPI_MCA_pml_vtime_meter=proc passes on_one_core "" 1 \
        "$BATS_FILE_TMPDIR/gcc" equal phases
}

@test "OpenMP's constructs, under MPI_THREAD_MULTIPLE" {
    TEST_THREAD_MULTIPLE=1 passes on_one_core "" 1 "$BATS_FILE_TMPDIR/gcc" "${CONSTRUCTS[@]}"
    TEST_THREAD_MULTIPLE=1 passes recorded on_one_core "" 2 "$BATS_FILE_TMPDIR/gcc" overlap
    replay_is_exact
}

@test "OpenMP's constructs, with LLVM's runtime" {
    [[ -e $BATS_FILE_TMPDIR/clang ]] || skip
    passes on_one_core "" 1 "$BATS_FILE_TMPDIR/clang" "${CONSTRUCTS[@]}"
    run ! said 'not seen to wait'
}

@test "threads compute while their rank is in MPI, and a replay says that it cannot move that" {
    passes recorded on_one_core "" 2 "$BATS_FILE_TMPDIR/gcc" overlap
    replay_is_exact
    jq -e '.caveats | any(contains("while their rank was in MPI"))' replayed.json
}

@test "a platform can give fewer cores, but not to a replay" {
    passes recorded on_one_core node.cores_per_rank=2 1 "$BATS_FILE_TMPDIR/gcc" \
        equal_on_two_cores dynamic_on_two_cores
    run limited vtime replay trace --set node.cores_per_rank=4
    [[ $output == *"cannot change node.cores_per_rank"*"with node.cores_per_rank=2"* ]]
}

@test "a recording of a real run has the threads' modelled time" {
    passes real 1 --bind-to none taskset -c "$(first_cpu)" "$BATS_FILE_TMPDIR/gcc" unchecked
    limited vtime replay trace --summary summary.json
    # Three times 4 ms, where the host needs 18 each time.
    summary_has '.compute_seconds > 0.012 and .compute_seconds < 0.033'
}

# bats test_tags=sanitized
@test "pthreads, also in a program that has the name of an OpenMP runtime" {
    cp "$PROGRAMS/threads" libgomp
    passes on_one_core "" 1 ./libgomp all
    run ! said 'not seen to wait'
}

@test "a rank that waits for a sleeping thread does not hold up the others" {
    passes timed "" 2 "$PROGRAMS/threads" waits_for_other_rank
}

@test "what cannot be priced gets a caveat" {
    passes on_one_core "" 1 "$PROGRAMS/threads" never_joined
    said 'caveat +Ranks ran further threads that they were not seen to wait for'
    passes on_one_core "" 1 "$PROGRAMS/threads" future
    said 'caveat +Ranks with threads slept'
    passes on_one_core "" 1 "$BATS_FILE_TMPDIR/gcc" dependent
    said 'caveat +OpenMP tasks or iterations that depend'
}
