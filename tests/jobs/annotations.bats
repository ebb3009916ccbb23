#!/usr/bin/env bats

load helpers

@test "an annotated program runs without the plugin" {
    passes native 1 "$PROGRAMS/annotated" natively
}

@test "categories divide time and bytes, and MPI_Pcontrol leaves some out" {
    passes exact "" 2 "$PROGRAMS/annotated" categories
    summary_has '.categories.halo | .bytes == 2000000 and (.mpi_seconds - 0.0206 | fabs) < 1e-9'
    summary_has '.categories["a \"quoted\"\nname"].compute_seconds == 2'
    summary_has '.messages == 3 and (.compute_seconds | numbers) < 2.001 and .predicted_seconds > 7.04'
    said '^vtime: category +"a ."quoted.".nname": compute 2 s'
}

@test "metering can be paused" {
    passes timed "" 2 "$PROGRAMS/annotated" paused
}

@test "a sampled kernel is skipped and charged its mean" {
    passes timed "" 1 "$PROGRAMS/annotated" sampled
}

@test "misuse is refused" {
    refuses 'kernel "kernel" communicates' exact "" 2 "$PROGRAMS/annotated" sampled_communication
    refuses 'time cannot go back' exact "" 2 "$PROGRAMS/annotated" negative_time
    refuses 'without a vtime_pause' exact "" 2 "$PROGRAMS/annotated" lone_resume
    refuses 'may have 128 categories' exact "" 2 "$PROGRAMS/annotated" endless_categories
}

@test "the installed header and Fortran module, through pkg-config" {
    read -ra flags < <(PKG_CONFIG_PATH=${VTIME_PLUGIN_DIR%/*}/pkgconfig \
        pkg-config --define-prefix --cflags --libs vtime)
    mpicc -std=c99 -pedantic -Werror -include vtime.h "$SOURCE/tests/programs/clock.c" "${flags[@]}"
    # Open MPI's own mpi.h has long long.
    mpicc -std=c89 -pedantic -Wno-long-long -Wall -Wextra -Werror -fsyntax-only -x c - "${flags[0]}" <<<'#include <vtime.h>'
    mpifort -o annotated "$SOURCE/tests/programs/annotated.f90" "${flags[@]}"
    [[ $(native 1 ./annotated) == "F 4 0" ]]
    [[ $(exact "" 1 ./annotated) == "T 2 4" ]]
    summary_has '.categories.solver.compute_seconds >= 400'
}
