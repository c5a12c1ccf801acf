"""Each public operation at one size and at ten times that size. bench_wide runs them."""

from . import io, runtime, stages

GROUPS = {"wide-runtime": runtime.ROWS, "wide-stages": stages.ROWS, "wide-io": io.ROWS}
