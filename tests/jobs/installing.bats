#!/usr/bin/env bats
# What ./quickstart and ./check ask of conda for a user without root. A script stands in for conda.

load helpers

@test "on a host that has nothing, each missing package is asked for by its own name" {
    printf '#!/bin/sh\nprintf "%%s\\n" "$@" >asked\n' >manager
    chmod +x manager
    # shellcheck source=build-aux/conda
    source "$SOURCE/build-aux/conda"
    CXX=false MAMBA_EXE=$PWD/manager use_conda_for_missing "$PWD/libraries" missing_test_tools
    grep -x elfutils asked
    grep -x gtest asked
    [[ $(sed '1,/^conda-forge$/d' asked) != *' '* ]]
}
