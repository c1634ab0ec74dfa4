"""Timing rivals in turn, and printing the result."""

import functools
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

ROUNDS = int(os.environ.get("BENCH_ROUNDS", 5))


def data_file(name: str) -> Path:
    path = Path(os.environ.get("CHAINER_NLP_DATA", "."), name)
    if not path.exists():
        sys.exit(f"{path} is missing; set CHAINER_NLP_DATA as docs/benchmarks.md describes")
    return path


def seconds(work: Callable[[], Any]) -> float:
    time.sleep(0.2)  # lets the last rival's threads stop spinning
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def medians(*rivals: Callable[[], Any], rounds: int = ROUNDS) -> list[float]:
    """Each rival's median time, taking turns, after one run of each to warm up."""
    times = [[seconds(rival) for rival in rivals] for _ in range(rounds + 1)][1:]
    return [statistics.median(column) for column in zip(*times, strict=True)]


@functools.cache
def product_rate() -> float:
    """The best floating-point operations a second that NumPy's BLAS reaches in a large float32 product."""
    a, b, out = np.random.default_rng(0).random((3, 3072, 3072), np.float32)
    return 2 * 3072**3 / min(seconds(lambda: np.matmul(a, b, out=out)) for _ in range(6))


def compare(
    name: str,
    ours: Callable[[], Any],
    peers: Mapping[str, Callable[[], Any]],
    flops: float = 0,
    rounds: int = ROUNDS,
) -> None:
    """Print a row that sets ours beside whichever of the `peers` is fastest."""
    mine, *theirs = medians(ours, *peers.values(), rounds=rounds)
    best, peer = min(zip(theirs, peers, strict=True))
    share = f"{flops / mine / product_rate():.0%} of the product rate" if flops else ""
    report(name, mine, best, peer, share)


def report(name: str, ours: float, theirs: float, peer: str, note: str = "") -> None:
    print(f"| {name} | {ours:.3g} | {theirs:.3g} | {peer} | {theirs / ours:.2f}x | {note} |", flush=True)


def run_process(command: Sequence[Any]) -> tuple[float, float, str]:
    """Run a whole command: its seconds, its peak resident megabytes, and its output. Needs Unix."""
    # A fresh, small parent, since a child's peak starts at the size of the process that spawned it.
    watcher = (
        "import resource, subprocess, sys, time; start = time.perf_counter(); subprocess.check_call(sys.argv[1:]);"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    done = subprocess.run([sys.executable, "-c", watcher, *map(str, command)], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    output, _, last = done.stdout.rstrip().rpartition("\n")
    elapsed, peak = map(float, last.split())
    return elapsed, peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024), output


def program(name: str) -> Path:
    return Path(sys.executable).with_name(name)
