#!/usr/bin/env bats

load helpers

@test "every collective, blocking and not, is right and takes modelled time" {
    passes exact "" 4 "$PROGRAMS/collectives" every_kind
    passes exact "" 4 "$PROGRAMS/collectives" neighbourhoods
}

@test "components that bypass the PML stay out, whatever their priority" {
    passes exact "" 4 --mca coll_sm_priority 100 --mca coll_han_priority 100 \
        --mca coll_adapt_priority 100 "$PROGRAMS/collectives" every_kind
}

# bats test_tags=sanitized
@test "Open MPI's parameters choose the algorithm, and the summary accounts for it" {
    passes exact "" 4 --mca coll_tuned_priority 100 --mca coll_tuned_use_dynamic_rules 1 \
        --mca coll_tuned_bcast_algorithm 1 "$PROGRAMS/collectives" linear_broadcast
    summary_has '.collective_calls == 4 and (.collective_seconds - 0.0303 | fabs) < 1e-9'
    passes exact "" 4 --mca coll_tuned_use_dynamic_rules 1 \
        --mca coll_tuned_allreduce_algorithm 3 "$PROGRAMS/collectives" doubling_allreduce
}

# bats test_tags=sanitized
@test "a nonblocking collective overlaps with computation" {
    passes exact "" 2 "$PROGRAMS/collectives" overlap
}

@test "creating a communicator takes the same time again after a free" {
    passes exact "" 2 "$PROGRAMS/collectives" duplication
}
