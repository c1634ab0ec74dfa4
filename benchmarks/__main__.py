"""`python -m benchmarks [SUITE[.FUNCTION] ...]` prints one Markdown table."""

import contextlib
import importlib
import sys
import tempfile

from benchmarks.timing import HEADING, product_rate
from chainer_nlp.machine import default_threads

SUITES = [
    "article",
    "modern",
    "ngrams",
    "crf",
    "estimator",
    "tagging",
    "raw_text",
    "unusual",
    "growth",
    "ranks",
    "launches",
]

if unknown := {name.partition(".")[0] for name in sys.argv[1:]} - set(SUITES):
    sys.exit(f"unknown suite {min(unknown)!r}; there are {', '.join(SUITES)}")
print(f"{default_threads()} cores; {product_rate() / 1e9:.0f} GFLOP/s in a large float32 product\n")
print(HEADING)
for name in sys.argv[1:] or SUITES:
    suite, _, function = name.partition(".")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        getattr(importlib.import_module(f"benchmarks.{suite}"), function or "main")()
