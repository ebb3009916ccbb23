#!/usr/bin/env bats
# Host independence: with compute=off, no virtual time depends on the host.

load helpers

# same_everywhere OVERRIDES RANKS FIRST_SEED
same_everywhere() {
    local program=("$PROGRAMS/random_program" "$3" 8)
    exact "$1" "$2" "${program[@]}" >all-cores
    exact "$1" "$2" --bind-to none taskset -c "$(first_cpu)" "${program[@]}" >one-core
    exact "$1" "$2" "${NO_SINGLE_COPY[@]}" "${program[@]}" >other-transport
    [[ $(grep -c digest all-cores) == 8 ]]
    diff all-cores one-core
    diff all-cores other-transport
}

@test "random programs on two ranks" {
    same_everywhere "" 2 100
}

@test "random programs on five ranks, with overheads" {
    same_everywhere network.bandwidth=3GB/s,mpi.send_overhead=300ns,mpi.recv_overhead=700ns 5 200
}

@test "random programs on nodes of three ranks, with a small eager limit" {
    same_everywhere node.ranks=3,node.latency=5us,network.bandwidth=9GB/s,mpi.eager_limit=255B 8 300
}

@test "random programs on a stream that needs progress, with queues and noise" {
    local stream=mpi.control_queues=true,mpi.async_progress=false,mpi.send_buffer=20kB,mpi.eager_limit=255B
    local noise=noise.period=70us,noise.length=9us,noise.transfer=0.05
    same_everywhere "$stream,$noise,nic.queue=16kB,nic.burst=3kB,network.bandwidth=2GB/s,node.ranks=2" 5 500
}

@test "random programs on a torus, with in-network collectives and a message rate" {
    same_everywhere network.topology=torus,mpi.offload_limit=1kB,nic.message_rate=100kHz,mpi.async_progress=false 6 600
}

@test "random programs with hierarchical collectives" {
    local fast=network.bandwidth=9GB/s,network.latency=5us,node.latency=2us
    same_everywhere "$fast,mpi.collectives=hierarchical,node.ranks=2,mpi.eager_limit=255B,mpi.async_progress=false" 5 800
}

@test "the digest does depend on the platform" {
    exact "" 3 "$PROGRAMS/random_program" 1 1 >first
    exact network.latency=51us 3 "$PROGRAMS/random_program" 1 1 >second
    [[ $(cut -d' ' -f4 first) != "$(cut -d' ' -f4 second)" ]]
}

@test "random programs deliver the right bytes with compute measured" {
    for ranks in 2 6; do
        timed network.bandwidth=5GB/s "$ranks" "$PROGRAMS/random_program" 400 8 >digests
        [[ $(grep -c digest digests) == 8 ]]
    done
}
