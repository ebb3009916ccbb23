#!/usr/bin/env bats
# The PML that moves the bytes: which one it is, and how much it is given.

load helpers

@test "the site's PML moves the bytes, and the summary names it" {
    needs pml_ucx
    use_transport ucx
    export OMPI_MCA_btl=self
    passes exact "" 2 "$PROGRAMS/transfers" large
    summary_has '.real_pml == "ucx"'
    passes plain 2 --mca pml vtime "$PROGRAMS/faults" nothing
    said '^vtime: real PML +ucx$'
    passes real 2 "$PROGRAMS/faults" nothing
    said '^vtime: real PML +ucx$'
}

@test "a site may give a list or exclusions, and real_pml comes first" {
    needs pml_cm
    use_transport cm
    OMPI_MCA_pml=^ob1,ucx passes exact "" 2 "$PROGRAMS/faults" nothing
    summary_has '.real_pml == "cm"'
    OMPI_MCA_pml=ob1,cm OMPI_MCA_mtl=^ofi passes exact "" 2 "$PROGRAMS/faults" nothing
    summary_has '.real_pml == "ob1"'
    OMPI_MCA_pml_vtime_real_pml=ob1 passes exact "" 2 "$PROGRAMS/faults" nothing
    summary_has '.real_pml == "ob1"'
}

@test "no count of messages confuses two" {
    needs pml_cm
    use_transport cm
    # This leaves it 20 bits for tags. A million messages over TCP take a while.
    LIMIT=300 OMPI_MCA_mtl_ofi_tag_mode=ofi_tag_2 passes exact mpi.eager_limit=0B 2 "$PROGRAMS/transport" more_sends_than_tags
}

@test "a send that waits for a connection does not hang ranks that are ahead" {
    needs pml_cm
    use_transport cm
    limited vtime run --platform "$EXAMPLE" --compute off \
        --set node.ranks=2,mpi.send_overhead=300ns,mpi.recv_overhead=7us,mpi.async_progress=false \
        -- --oversubscribe -np 6 "$PROGRAMS/running_ahead" random_traffic | grep -x passed
}

# bats test_tags=sanitized
@test "a communicator may be freed before its receives complete" {
    needs pml_ucx
    use_transport ucx
    passes real 2 "$PROGRAMS/transport" freed_communicator
    limited vtime replay trace
    passes recorded exact "" 2 "$PROGRAMS/transport" freed_communicator
    replay_is_exact
}

# bats test_tags=sanitized
@test "with GPU support, eager messages reach a buffer only through Open MPI's convertor" {
    passes exact "" 2 "$PROGRAMS/transport" device_memory
}

# bats test_tags=sanitized
@test "many pending sends may be received in any order" {
    passes exact "" 2 "$PROGRAMS/transport" many_sends_backwards
    # The first takes three latencies and each other two, with 800 us for its 80 kB.
    summary_has '(.predicted_seconds - 1500 * 1e-3 - 100e-6 | fabs) < 1e-9'
    passes exact mpi.eager_limit=1MB 2 "${NO_SINGLE_COPY[@]}" "$PROGRAMS/transport" many_sends_backwards
}

@test "a receiver outside MPI holds up no send to another" {
    passes timed "" 3 "$PROGRAMS/transport" one_receiver_is_away
}

# bats test_tags=sanitized
@test "many pending collectives go on as a few would" {
    for ranks in 3 5; do
        passes recorded exact mpi.send_overhead=300ns,mpi.recv_overhead=700ns "$ranks" "$PROGRAMS/transport" many_collectives
        replay_is_exact
    done
}

@test "holding a sender back changes no time" {
    passes recorded exact mpi.send_overhead=100ns,mpi.recv_overhead=1us 2 "$PROGRAMS/transport" stream
    # The first message takes 100 ns, a latency and 40 ns. From then on the receiver is busy.
    summary_has '[.per_rank[].finish_seconds] == [0.01, 0.10010014]'
    replay_is_exact
    passes exact mpi.send_overhead=100ns,mpi.recv_overhead=1us 2 "$PROGRAMS/transport" stream
    summary_has '[.per_rank[].finish_seconds] == [0.01, 0.10010014]'
}

@test "running out of memory is told with its cause" {
    # The overhead moves the clock, or a slow host would first warn that it stands still.
    # shellcheck disable=SC2016 # for the inner shell
    refuses 'out of memory for .* sent and not yet received' \
        exact mpi.send_overhead=1ns 2 sh -c 'ulimit -d 250000 && exec "$0" endless_stream' "$PROGRAMS/transport"
}
