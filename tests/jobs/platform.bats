#!/usr/bin/env bats
# vtime platform, and jobs on topologies and placements.

load helpers

MACHINES=$SOURCE/tests/fixtures/machines

# shows PATTERN: a line of the last run's output matches.
shows() {
    grep -E "$1" <<<"$output"
}

# imported ATTRIBUTES: shows the fixture's cluster of 100 MB/s and 50 us, with these added.
imported() {
    sed "s|<cluster |&$1 |" "$MACHINES/cluster.xml" >cluster.xml
    vtime platform import cluster.xml --output cluster.toml && vtime platform show cluster.toml
}

# large_takes SECONDS OVERRIDES: 1 MB from rank 0 to rank 1 takes three latencies and its flow.
large_takes() {
    passes exact "$2" 2 "$PROGRAMS/transfers" one_megabyte
    summary_has "(.predicted_seconds - $1 | fabs) < 5e-8"
}

@test "every listed preset can be shown, and what is shown is a platform file" {
    names=$(vtime platform list | awk 'NR > 1 { print $1 }')
    [[ $(wc -w <<<"$names") == 15 ]]
    for name in $names; do
        vtime platform show "$name" >shown.toml
        grep -E '^network.latency = .* # (measured|vendor|assumed)' shown.toml
        diff shown.toml <(vtime platform show shown.toml)
    done
}

@test "show gives the diameter and the bisection" {
    # Four leaves of 30 nodes, with 10 links up from each.
    run vtime platform show infiniband-hdr --set network.taper=3 --nodes 120
    shows '^# diameter +4 hops$'
    shows '^# bisection +500 GB/s'
    run vtime platform show default --set network.topology=torus,node.ranks=4 --ranks 4000
    shows '^# network +torus of 10x10x10$'
    shows '^# diameter +15 hops$'
    shows '^# bisection +2.5 TB/s'
    refuses 'too large' limited vtime platform show tofu-d --nodes 99999999
    refuses 'nearest preset is "omni-path"' vtime platform show omnipath
}

@test "a picture keeps names as text, and has a size limit" {
    vtime platform show "$MACHINES/graph.toml" --set 'name=<b>&' --picture graph.svg
    grep -F '>&lt;b&gt;&amp;<' graph.svg
    [[ $(grep -c '<path' graph.svg) == 5 ]]
    refuses 'at most 2048' vtime platform show default --nodes 5000 --picture large.svg
    refuses 'cannot write' vtime platform show default --picture /dev/full
    [[ ! -e large.svg ]]
}

@test "a file comes before a preset of its name, except before the default" {
    cp "$EXAMPLE" efa
    cp "$EXAMPLE" default
    mkdir elsewhere
    passes limited vtime run --platform efa --compute off -- --wdir elsewhere --oversubscribe \
        -np 2 "$PROGRAMS/transfers" large
    run vtime platform show default
    shows '^name = "default"'
}

@test "SimGrid's four kinds of cluster" {
    run imported ''
    shows '^# job +ranks: 12, nodes: 12$'
    shows '^# latency +100 us'
    shows '^vtime: note: speed=1Gflop/s prices the flops'
    run imported 'bb_bw="2Gbps" bb_lat="1e-3"'
    shows '^# latency +1.1 ms'
    shows '^# bisection +250 MB/s'
    run imported 'bb_bw="10MBps" bb_lat="1ms" bb_sharing_policy="FATPIPE"'
    shows '^# latency +1.1 ms'
    shows '^nic.flow_bandwidth = "80Mbps"'
    run imported 'topology="TORUS" topo_parameters="3,2,2"'
    shows '^# latency +150 us'
    run imported 'topology="FAT_TREE" topo_parameters="2;6,2;1,2;1,2"'
    shows '^# latency +200 us'
    shows '^# bisection +400 MB/s'
    run imported 'topology="DRAGONFLY" topo_parameters="2,3;1,1;3,2;2"'
    shows '^# latency +250 us'
    shows '^# bisection +300 MB/s'
}

@test "an imported host has SimGrid's speed, the first if there are several" {
    printf '0 init\n0 compute 1e10\n0 finalize\n' >work.txt
    for speed in 200Gf 2e11 "200Gf, 50Gf"; do
        sed "s/1Gf/$speed/" "$MACHINES/cluster.xml" >cluster.xml
        vtime platform import cluster.xml --output cluster.toml
        vtime replay work.txt --platform cluster.toml --summary summary.json
        summary_has '.predicted_seconds == 0.05'
    done
}

@test "import refuses by name what it cannot carry over" {
    refuses 'sharing_policy="WIFI" cannot' imported 'sharing_policy="WIFI"'
    refuses '"bb_bandwidth"' imported 'bb_bandwidth="1GBps"'
    refuses 'fewer hosts' imported 'topology="TORUS" topo_parameters="4,4"'
    refuses 'topo_parameters=' imported 'topology="FAT_TREE" topo_parameters="2;4;1;1"'
    refuses '<include> cannot' imported 'id="c" radical="0" speed="1" bw="1"\/><include '
    refuses 'cluster.xml:4: not XML' imported '<'
    [[ ! -e cluster.toml ]]
    cp "$MACHINES/cluster.xml" .
    refuses 'would overwrite' vtime platform import cluster.xml --output ./cluster.xml
}

@test "SimGrid's own routes and sharing give SMPI's times" {
    needs smpirun
    # Each rank sends 100 MB to the one two places on, and to the one halfway round.
    for rank in {0..5}; do
        echo "$rank.txt" >>index
        printf "$rank %s\n" init "irecv $(((rank + 4) % 6)) 0 100000000" \
            "irecv $(((rank + 3) % 6)) 0 100000000" "isend $(((rank + 2) % 6)) 0 100000000" \
            "isend $(((rank + 3) % 6)) 0 100000000" waitall finalize >"$rank.txt"
    done
    # SimGrid shares a link equally only among flows of the same latency, so there is none.
    sed -E 's/"[0-9]+us"/"0"/' "$MACHINES/zones.xml" >zones.xml
    for shape in TORUS=6 'FAT_TREE=2;3,2;1,1;1,2' 'DRAGONFLY=1,1;2,1;3,1;1'; do
        sed "s/0-9,20-21/0-5/; s/50us/0/; s/<cluster /&topology=\"${shape%=*}\" topo_parameters=\"${shape#*=}\" /" \
            "$MACHINES/cluster.xml" >"${shape%=*}.xml"
    done
    sed 's/<cluster /&limiter_link="300MBps" /' TORUS.xml >limited.xml
    for file in *.xml; do
        seconds=$(limited smpirun -platform "$file" --cfg=network/model:CM02 --cfg=network/crosstraffic:0 \
            --cfg=network/TCP-gamma:0 -np 6 -replay index 2>&1 | grep -oP 'Simulation time \K.*')
        vtime platform import "$file" --simgrid-routes --output imported.toml
        vtime replay index --platform imported.toml --summary summary.json
        summary_has "(.predicted_seconds / $seconds - 1 | fabs) < 0.01"
    done
}

@test "a missing route is reported on import, and stops only a job that needs it" {
    sed '/zoneRoute/,/zoneRoute/d' "$MACHINES/zones.xml" >apart.xml
    vtime platform import apart.xml --output apart.toml 2>&1 | grep 'no route, such as node0 to node4'
    printf '%s bcast 8\n' {0..3} >four.txt
    vtime replay four.txt --platform apart.toml
    printf '%s bcast 8\n' {0..4} >five.txt
    refuses 'no route from node[0-3] to node4' vtime replay five.txt --platform apart.toml
}

@test "Slurm's tree takes its figures from the command line" {
    vtime platform import "$MACHINES/topology.conf" --bandwidth 1GB/s --latency 2us --output tree.toml
    run vtime platform show tree.toml
    shows '^# latency +8 us'
    shows '^# bisection +at most 4 GB/s'
    refuses 'gives its own' vtime platform import "$MACHINES/zones.xml" --latency 2us
    refuses 'vtime platform import' vtime platform show "$MACHINES/topology.conf"
}

@test "a tapered tree's uplink is shared, and cyclic placement changes who shares it" {
    # Ranks 0 and 1 send to 2 and 3 through one spine: 3 x 200 us, and 20 ms for both.
    passes exact network.topology=fat_tree,network.children=2x2,network.parents=1x1 4 \
        "$PROGRAMS/transfers" one_megabyte
    summary_has '(.predicted_seconds - 0.0206 | fabs) < 5e-8'
    # Now each pair shares a node: 3 x 200 ns, and 100 us at 10 GB/s.
    passes exact node.ranks=2,placement.policy=cyclic 4 "$PROGRAMS/transfers" one_megabyte
    summary_has '(.predicted_seconds - 0.0001006 | fabs) < 5e-8 and .nodes == 2'
    said '4 ranks on 2 nodes \(cyclic placement\)'
}

@test "a map, a detour and a slowed link on a ring" {
    printf '0\r\n2' >ranks.map
    ring=network.topology=torus,network.dimensions=7,placement.map_file=ranks.map
    large_takes 0.0103 "$ring"
    large_takes 0.01075 "$ring,link.removed.node1-node2=true"
    large_takes 0.1003 "$ring,link.bandwidth.node0-node1=10MB/s"
    refuses 'would overwrite' limited vtime run --set "$ring" --summary ranks.map -- true
}

@test "two ranks that share a package of an hwloc file" {
    node=node.ranks=4,node.hwloc_file=$MACHINES/node.xml
    large_takes 0.000506 "$node,node.latency_within.package=2us,node.bandwidth_within.numa=2GB/s"
}

@test "a preset's overheads and its cap on a flow are in a job's time" {
    passes limited vtime run --platform ethernet-100g --compute off --summary summary.json -- \
        --oversubscribe -np 2 "$PROGRAMS/transfers" one_megabyte
    summary_has '(.predicted_seconds - (6e-6 + 3 * 6e-6 + 1e6 / 0.94 / 4.625e9) | fabs) < 5e-8'
}

@test "a machine that cannot run the job ends it with one message" {
    refuses 'disconnects the job' exact link.removed.node1-switch=true 2 "$PROGRAMS/faults" nothing
    refuses 'node.slowdown would have no effect' limited vtime run --compute counters \
        --set node.slowdown.0=2,counters.frequency=1GHz -- -np 1 true
}
