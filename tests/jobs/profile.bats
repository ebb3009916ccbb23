#!/usr/bin/env bats
# Call sites, regions and what-ifs. In programs/late_sender.c a step takes 5 ms and two messages. On
# the example platform a message of 1,000 bytes takes 110 us, and a barrier of two ranks 100 us.
# shellcheck disable=SC2016,SC2154 # the dollars are awk's; bats sets stderr

load helpers

PLANTED=$SOURCE/tests/programs/late_sender.c
TRACE=$BATS_FILE_TMPDIR/late

line_of() {
    echo "late_sender.c:$(grep -n "// $1$" "$PLANTED" | cut -d: -f1)"
}

# record_into FOLDER PROGRAM...
record_into() {
    limited vtime run --platform "$EXAMPLE" --compute off --record "$1" --overwrite -- --oversubscribe -np 2 "${@:2}"
}

setup_file() {
    mpicc -g -I"$SOURCE" -o "$BATS_FILE_TMPDIR/planted" "$PLANTED"
    record_into "$TRACE" "$BATS_FILE_TMPDIR/planted"
}

# predicts MILLISECONDS TRACE OPTION...
predicts() {
    limited vtime replay "${@:2}" --summary summary.json
    summary_has "(.predicted_seconds * 1000 - $1 | fabs) < 1e-6"
}

# cell FILE ROW COLUMN_NAME
cell() {
    awk -F, -v row="$2" -v name="$3" 'NR == 1 { for (i = 1; i <= NF; ++i) if ($i == name) column = i }
        NR == row + 1 { print $column }' "$1"
}

near() {
    holds "(($1) - ($2)) ^ 2 < 1e-18"
}

@test "the profile's first row is the line that waits for a planted late sender, and names that" {
    needs libdw
    limited vtime profile "$TRACE" --csv profile.csv | tee printed
    sed -n 4p printed | grep "^$(line_of waits) .*MPI_Send at $(line_of late) (100%), most for rank 0"
    [[ $(cell profile.csv 1 function) == hand_over && $(cell profile.csv 1 calls) == 20 ]]
    # Its answer is 110 us ahead from the second step on. Times are means of two ranks.
    near "$(cell profile.csv 1 waiting_seconds)" "(4e-3 + 19 * 4.11e-3) / 2"
    near "$(awk -F, -v site="$(line_of late)" '$1 == site { print $10 }' profile.csv)" 0.1
    near "$(awk -F, 'NR > 1 { sum += $9 + $10 } END { printf "%.12f", sum }' profile.csv)" "(30.1 + 20 * 5.22 + 10.1) / 1000"
}

@test "rows by call, size and region" {
    limited vtime profile "$TRACE" --by call --csv profile.csv
    [[ $(cell profile.csv 1 call) == MPI_Recv && $(cell profile.csv 1 calls) == 40 ]]
    limited vtime profile "$TRACE" --by size --csv profile.csv
    [[ $(cell profile.csv 1 size) == "512 to 1023 B" && $(cell profile.csv 1 bytes) == 40000 ]]
    limited vtime profile "$TRACE" --by region --csv profile.csv
    [[ $(cell profile.csv 1 region) == steps && $(cell profile.csv 1 calls) == 80 ]]
}

@test "sites of stripped and fixed binaries, and with further frames" {
    needs libdw
    mpicc -g -no-pie -I"$SOURCE" -o fixed "$PLANTED"
    OMPI_MCA_pml_vtime_frames=2 record_into trace ./fixed
    limited vtime profile trace --csv profile.csv
    [[ $(cell profile.csv 1 site) == "$(line_of waits) < $(line_of caller)" ]]
    strip -o stripped "$BATS_FILE_TMPDIR/planted"
    record_into trace ./stripped
    limited vtime profile trace --csv profile.csv
    local site
    site=$(cell profile.csv 1 site)
    [[ $site == stripped+0x* && $(addr2line -e "$BATS_FILE_TMPDIR/planted" "${site#*+}") == *"$(line_of waits)"* ]]
}

@test "sites in Fortran" {
    needs libdw
    printf '%s\n' 'program p' 'use mpi_f08' 'call MPI_Init()' 'call MPI_Barrier(MPI_COMM_WORLD)' 'call MPI_Finalize()' end >meet.f90
    mpifort -g -o meet meet.f90
    record_into trace ./meet
    limited vtime profile trace | grep -E '^meet.f90:4 +MPI_Barrier'
}

@test "sites in Python" {
    needs mpi4py
    printf '%s\n' 'from mpi4py import MPI' 'MPI.COMM_WORLD.Barrier()' >meet.py
    record_into trace "$PYTHON" meet.py
    limited vtime profile trace | grep -E '^meet.py:2 +MPI_Barrier'
}

@test "a region is a category, what MPI_Pcontrol marks, or a span that the profile suggests" {
    predicts 144.6 "$TRACE"
    predicts 104.4 "$TRACE" --region steps
    predicts 104.4 "$TRACE" --region pcontrol
    limited vtime profile "$TRACE" | grep -Fx "  --region 'MPI_Barrier#1..MPI_Barrier#2'"
    predicts 104.6 "$TRACE" --region 'MPI_Barrier#1..MPI_Barrier#2'
    predicts 134.3 "$TRACE" --region ..MPI_Barrier#-1 --scale-compute MPI_Barrier=0.99
    limited vtime sweep "$TRACE" --region steps --vary network.latency=25us,50us --csv sweep.csv
    near "$(cell sweep.csv 1 predicted_seconds)" "20 * 5.12e-3"
}

@test "regions and changes that cannot be meant are refused" {
    local option pattern
    while IFS='|' read -r option pattern; do
        run limited vtime replay "$TRACE" "$option"
        [[ $status != 0 && $output == *"$pattern"* ]]
    done <<END
--region=step|no rank enters a category
--region=MPI_Barrier#3..|makes 2 such calls
--region=MPI_Barrier#2..MPI_Barrier#1|ends before it begins
--region=MPI_Barrier#x..|must be followed by a number
--region=MPI_Send#2..MPI_Send#4|not received there
--scale-compute=nowhere.c:1=2|no call is made at
--scale-bytes=MPI_Send=-1|with a factor from 0
--balance=0-2|from 0 to 1
END
}

@test "what if a site computed or sent otherwise, or the ranks were balanced" {
    needs libdw
    predicts "20 * 2.22" "$TRACE" --region steps --scale-compute "$(line_of late)=0.4"
    predicts "20 * 5.24" "$TRACE" --region steps --scale-bytes "$(line_of late)=3"
    predicts "20 * 3.22" "$TRACE" --region steps --balance all
}

@test "diff puts the greatest change first" {
    needs libdw
    sed 's/5e-3/7e-3/' "$PLANTED" >late_sender.c
    mpicc -g -I"$SOURCE" -o slower late_sender.c
    record_into trace ./slower
    limited vtime diff "$TRACE" trace --csv diff.csv
    near "$(awk -F, -v site="$(line_of late)" 'NR <= 3 && $1 == site { print $12 - $7 }' diff.csv)" "20 * 2e-3 / 2"
    sed 's/50us/100us/' "$EXAMPLE" >far.toml
    limited vtime diff "$TRACE" --platform "$EXAMPLE" --platform far.toml --by call --csv diff.csv
    near "$(cell diff.csv 1 second_mpi_seconds) - $(cell diff.csv 1 first_mpi_seconds)" "(20 + 19.5) * 100e-6"
}

@test "a report's timeline names the line that waits" {
    needs libdw chartjs chromium
    limited vtime report "$TRACE" --region steps --output page.html --platform "$EXAMPLE"
    browse page.html 'document.body.textContent = timeline.describe(timeline.width * 3 / 104.4, 1.5 * timeline.rowHeight)' |
        sed -n '/<body/,$p' | grep -F "In MPI_Recv at $(line_of waits)"
}

@test "the table of events has each call and each message" {
    limited vtime export "$TRACE" --format csv --output events.csv
    [[ $(awk -F, 'NF != 13' events.csv) == "" ]]
    [[ $(grep -c '^call,1,MPI_Recv,.*,steps,' events.csv) == 20 ]]
    near "$(awk -F, '$1 == "message" && $3 == "MPI_Send" { sum += $7 - $6 } END { print sum }' events.csv)" "40 * 110e-6"
}

@test "place finds the blocks of a grid, and its map gives that time" {
    limited vtime record --output trace -- --oversubscribe -np 16 "$PROGRAMS/gridded" halos
    local machine=(--platform "$EXAMPLE" --compute off --set "node.ranks=4,node.latency=1us,node.bandwidth=10GB/s")
    limited vtime place trace "${machine[@]}" --set placement.policy=random --map best.map --rankfile best.ranks >printed
    grep -E ' -[1-9][0-9]\.[0-9]%  best' printed
    limited vtime replay trace "${machine[@]}" --set placement.map_file=best.map >replayed
    grep -F "$(awk '$2 == "predicted" { print $3, $4 }' replayed)" printed | grep best
    diff <(grep -v '#' best.map) <(sed -E 's/^rank ([0-9]+)=\+n([0-9]+) slot=[0-3]$/\1 \2/' best.ranks)
}

@test "mpirun takes the rankfile" {
    (($(nproc --all) >= 2)) || skip "it needs two cores"
    limited vtime place "$TRACE" --set node.ranks=2,node.latency=1us,node.bandwidth=10GB/s --rankfile best.ranks --hosts localhost
    native 2 --use-hwthread-cpus --rankfile best.ranks true
}
