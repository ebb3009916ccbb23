# Draws the collectives across nodes in all.csv of bench/published/run as published.svg.
set datafile separator ","
set terminal svg size 760, 460 font "sans-serif,12" background "white" noenhanced
set output "published.svg"
set logscale xy 2
set xlabel "Message size"
set ylabel "Predicted time over measured time"
set xtics ("4 B" 4, "64 B" 64, "1 KiB" 2**10, "16 KiB" 2**14, "256 KiB" 2**18, "4 MiB" 2**22)
set ytics ("1/32" 1./32, "1/16" 1./16, "1/8" 1./8, "1/4" 1./4, "1/2" 1./2, 1, 2, 4, 8)
set xrange [0.7 : 6e6]
set object rectangle from graph 0, first 0.8 to graph 1, first 1.2 behind fillcolor "#e8f0e8" \
    fillstyle solid noborder
set key above horizontal
ratio(role) = strcol(2) eq role && strcol(3) eq "collectives across nodes" ? 1 + column(11) : NaN
plot "all.csv" using ($7 * 0.9):(ratio("studied")) title "studied" pointtype 7 pointsize 0.4 \
         linecolor "#1050a0", \
     "" using ($7 * 1.1):(ratio("held-out")) title "held out" pointtype 6 pointsize 0.4 \
         linecolor "#c05020"
