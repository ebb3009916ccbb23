#!/usr/bin/env bats
# compute=counters, through real PAPI.

load helpers

export OMPI_MCA_pml_vtime_compute=counters
# A nanosecond on the host's CPU is a quarter on the target's: at 2 GHz, and 2 for each cycle.
TASK_CLOCK=counters.instruction_event=perf::TASK-CLOCK,counters.frequency=2GHz,counters.ipc=2

setup_file() {
    if [[ $(vtime doctor) == *"without papi"* ]]; then
        export NO_COUNTERS="built without PAPI"
    elif ! OMPI_MCA_pml_vtime_meter=perf OMPI_MCA_pml_vtime_compute=time limited vtime run -- -np 1 \
        "$PROGRAMS/faults" nothing; then
        export NO_COUNTERS="perf events are forbidden here"
    fi
}

setup() {
    [[ ! $NO_COUNTERS ]] || skip "$NO_COUNTERS"
    cd "$BATS_TEST_TMPDIR" || return
}

has_pmu() {
    [[ $(vtime doctor) == *"PAPI counts instructions"* ]]
}

@test "counts become time by the platform's coefficients, and sleep stays" {
    passes timed "$TASK_CLOCK" 2 "$PROGRAMS/bursts" speedup
    summary_has '.compute == "counters"'
}

@test "a trace keeps the counts, and a replay prices them anew" {
    passes recorded timed "$TASK_CLOCK" 2 "$PROGRAMS/traced" waits
    replay_is_exact
    limited vtime replay trace --set counters.ipc=1 --summary slower.json
    # Twice the cycles for the same instructions. The ranks declare 80 and 160 us, which stay.
    local counted='(.compute_seconds - .sleep_seconds - 120e-6)'
    summary_has "$(jq "$counted" slower.json) / $counted > 1.5"
    refuses 'prices perf::PAGE-FAULTS, which the trace did not count' \
        vtime replay trace --set counters.cost.perf::PAGE-FAULTS=1ns
}

@test "memory traffic bounds the time" {
    local traffic=counters.memory_event=perf::TASK-CLOCK,counters.memory_bandwidth=256GB/s
    passes timed "$TASK_CLOCK,counters.ipc=50,$traffic" 2 "$PROGRAMS/bursts" speedup
}

@test "a replay uses the memory event that the trace counted, with that event's bytes" {
    passes recorded timed counters.memory_event=perf::TASK-CLOCK,counters.memory_bandwidth=256GB/s \
        2 "$PROGRAMS/traced" waits
    # As if from a POWER9, whose lines have twice the bytes.
    sed -i s/perf::TASK-CLOCK/PM_DATA_FROM_MEMORY/ trace/trace.json
    limited vtime replay trace --platform "$EXAMPLE" --set counters.memory_bandwidth=512GB/s \
        --summary replayed.json
    summary_has "$(jq .compute_seconds replayed.json) / .compute_seconds | . > 0.999 and . < 1.001"
}

@test "doctor tries the events of a platform" {
    run limited vtime doctor --platform "$EXAMPLE" --set "$TASK_CLOCK"
    [[ $status == 0 && $output == *"counts instructions with perf::TASK-CLOCK"* ]]
    run limited vtime doctor --set "$TASK_CLOCK,counters.cost.NO_SUCH_EVENT=1ns"
    [[ $status == 1 && $output == *FAILED*"cannot count NO_SUCH_EVENT"* ]]
    run limited vtime doctor --set counters.memory_bandwidth=1GB/s
    if has_pmu; then
        [[ $status == 0 && $output == *"counts memory traffic with"* ]]
    else
        [[ $status == 1 && $output == *FAILED*"none of the memory events"* ]]
    fi
}

@test "any event can be given a cost, and the application may use PAPI itself" {
    passes timed counters.cost.perf::PAGE-FAULTS=1s 2 "$PROGRAMS/bursts" page_faults
}

@test "a counting rank's clock is seen to move" {
    passes timed "$TASK_CLOCK" 2 "$PROGRAMS/bursts" live_bound
}

@test "an event that cannot be counted is an error, with the remedy" {
    refuses 'cannot count NO_SUCH_EVENT.*papi_avail' \
        timed counters.cost.NO_SUCH_EVENT=1ns 3 "$PROGRAMS/faults" nothing
    refuses 'cannot count perf::CONTEXT-SWITCHES' \
        timed counters.cost.perf::CONTEXT-SWITCHES=1us 2 "$PROGRAMS/faults" nothing
    WRAPPER=$PROGRAMS/without_perf refuses 'cannot count perf::TASK-CLOCK.*perf_event_paranoid' \
        timed "$TASK_CLOCK" 2 "$PROGRAMS/faults" nothing
    refuses 'set counters.frequency' timed "" 2 "$PROGRAMS/faults" nothing
}

@test "an event that stays at zero is reported" {
    passes timed counters.cost.perf::MAJOR-FAULTS=1ns 2 "$PROGRAMS/faults" nothing
    said 'caveat +perf::MAJOR-FAULTS counted nothing'
}

@test "instructions are counted where there is a PMU, and refused where there is none" {
    if has_pmu; then
        passes timed counters.frequency=1GHz 1 "$PROGRAMS/bursts" instructions
    else
        refuses 'cannot count PAPI_TOT_INS.*need a PMU' \
            timed counters.frequency=1GHz 2 "$PROGRAMS/faults" nothing
    fi
}
