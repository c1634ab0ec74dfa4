"""`python -m benchmarks [SUITE ...]` prints one Markdown table."""

import importlib
import sys

from benchmarks.timing import product_rate
from chainer_nlp.kernels.threads import available_cores

SUITES = ["article", "modern", "crf"]

if unknown := set(sys.argv[1:]) - set(SUITES):
    sys.exit(f"unknown suite {min(unknown)!r}; there are {', '.join(SUITES)}")
print(f"{available_cores()} cores; {product_rate() / 1e9:.0f} GFLOP/s in a large float32 product\n")
print("| work | ours, s | peer, s | fastest peer | ratio | note |\n| --- | --- | --- | --- | --- | --- |")
for suite in sys.argv[1:] or SUITES:
    importlib.import_module(f"benchmarks.{suite}").main()
