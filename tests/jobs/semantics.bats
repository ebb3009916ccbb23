#!/usr/bin/env bats
# Transparency: the application computes what it would natively.

load helpers

@test "the expectations hold natively" {
    use_transport ob1 # natively the others differ in corners, such as a truncated message's data
    passes native 4 "$PROGRAMS/semantics" all
}

# bats test_tags=sanitized
@test "and under vtime" {
    passes timed "" 4 "$PROGRAMS/semantics" all
}

@test "with compute=off, and MPI_THREAD_MULTIPLE asked for" {
    TEST_THREAD_MULTIPLE=1 passes exact "" 4 "$PROGRAMS/semantics" all
}

# bats test_tags=sanitized
@test "when every message is a rendezvous" {
    passes exact mpi.eager_limit=0B,node.ranks=2 4 "$PROGRAMS/semantics" all
}

@test "when the real transport needs both sides to move a message" {
    passes exact "" 4 "${NO_SINGLE_COPY[@]}" "$PROGRAMS/semantics" all
    passes exact "" 4 --mca btl self,tcp --mca btl_tcp_if_include lo "$PROGRAMS/semantics" all
}

# bats test_tags=sanitized
@test "over the ucx PML" {
    UCX_TLS=self,sm passes exact "" 4 --mca pml_vtime_real_pml ucx --mca pml_ucx_tls any \
        --mca pml_ucx_devices any "$PROGRAMS/semantics" all
}
