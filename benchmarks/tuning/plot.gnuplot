# Draws docs/tuning.svg:
#   ./dev bench tuning trace > build/trace.csv
#   gnuplot -c benchmarks/tuning/plot.gnuplot build/trace.csv > docs/tuning.svg

# The build's own messages may come before the figures.
trace = "< grep -E '^[0-9.,]+$' " . ARG1
set datafile separator ','

set terminal svg size 820,520 font 'sans-serif,13' background 'white'
set multiplot layout 2,1 title '2,400 requests a second, to a backend that is ten times as slow from 10 s to 12 s'
set lmargin 11
set rmargin 14
set border 3 linecolor '#777777'
set tics nomirror
set grid ytics linetype 1 linecolor '#e6e6e6'
set key outside right top reverse Left samplen 2
set xrange [0:30]
set style data lines
set linetype 1 linecolor '#d55e00' linewidth 2
set linetype 2 linecolor '#0072b2' linewidth 2
set linetype 3 linecolor '#555555' dashtype 2

set ylabel 'workers'
set logscale y 2
set yrange [16:2048]
set ytics 16, 4
plot trace using 1:2 title 'classic', trace using 1:4 title 'guarded', 64 title 'knee'

set ylabel 'successes in time, a second'
set xlabel 'seconds'
unset logscale y
set yrange [0:4000]
set ytics 0, 1000
plot trace using 1:3 title 'classic', trace using 1:5 title 'guarded', 2400 title 'arrivals'
