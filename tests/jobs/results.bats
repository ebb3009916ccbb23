#!/usr/bin/env bats
# vtime calibrate --from and vtime platform check; and a node's memory in live runs.

load helpers

# 2 us for an empty message, 3 us more from 1,000 B on, and 1 GB/s. The largest has a handshake.
write_latencies() {
    printf '%s\n' '# OSU MPI Latency Test v5.6.2' '# Size          Latency (us)' \
        '0 2.00' '1000 6.00' '10000 15.00' '1000000 1009.00' >latency.txt
}

@test "a platform that is fitted to a ping-pong gives it back" {
    write_latencies
    run --separate-stderr limited vtime calibrate --from latency.txt@2x1 \
        --set network.bandwidth=1GB/s --output fit.toml
    [[ $status == 0 && $output == *"memory is that of \"default\""* ]]
    grep -E '^node.nic_latency = "(499|50[01])' fit.toml
    grep -E '^mpi.protocol_latency_at.10+(k?B) = "(2\.99|3(\.00|us))' fit.toml
    limited vtime platform check fit.toml --against latency.txt@2x1 --csv errors.csv --plot errors.svg
    awk -F, 'NR > 1 && $9 ^ 2 < 0.005 ^ 2 { close_ones++ } END { exit close_ones != 4 }' errors.csv
    grep -F 'osu_latency 2x1' errors.svg
}

@test "a check prints each size's error" {
    write_latencies
    run limited vtime platform check default --against latency.txt@2x1
    grep -E '^osu_latency 2x1 +0 +2.00 +1.00 us +-50.0%$' <<<"$output"
}

@test "a fit and a check replace none of their inputs" {
    write_latencies
    refuses 'would overwrite the input' vtime calibrate --from latency.txt@2x1 --output latency.txt
    refuses 'would overwrite the input' vtime platform check default --against latency.txt@2x1 --csv latency.txt
    grep -F 1009.00 latency.txt
}

@test "copies in the caches and through memory replay exactly" {
    local node=node.ranks=3,node.copy_bandwidth=20MB/s,node.cached_copy_bandwidth=50MB/s,mpi.cache_limit=600B
    local software=mpi.local_overhead=1us,mpi.crowd_overhead=2us,mpi.protocol_latency_at.1kB=30us
    for kind in flat hierarchical; do
        passes recorded exact "$node,$software,mpi.collectives=$kind" 4 "$PROGRAMS/collectives" every_kind
        replay_is_exact
        # Without a recording, ranks run ahead.
        mv summary.json recorded.json
        passes exact "$node,$software,mpi.collectives=$kind" 4 "$PROGRAMS/collectives" every_kind
        diff <(jq -c '[.per_rank[].finish_seconds]' recorded.json) <(jq -c '[.per_rank[].finish_seconds]' summary.json)
    done
}
