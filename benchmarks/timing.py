"""Timing rivals in turn, and printing the result."""

import contextlib
import functools
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import psutil

HEADING = "| work | ours, s | peer, s | fastest peer | ratio | note |\n| --- | --- | --- | --- | --- | --- |"
DEVICE = os.environ.get("CHAINER_NLP_BENCH_DEVICE", "cpu")  # set by benchmarks.gpu
ROUNDS = 3 if DEVICE == "cpu" else 1
_DATA = Path(os.environ.get("CHAINER_NLP_DATA", ".")).resolve()


def data_file(name: str) -> Path:
    path = _DATA / name
    if not path.exists():
        sys.exit(f"{path} is missing; set CHAINER_NLP_DATA as docs/benchmarks.md describes")
    return path


def seconds(work: Callable[[], Any]) -> float:
    time.sleep(0.2)  # lets the last rival's threads stop spinning
    start = time.perf_counter()
    work()
    if DEVICE != "cpu":
        sys.modules["torch"].cuda.synchronize()  # of the whole device, CuPy's work included
    return time.perf_counter() - start


def medians(*rivals: Callable[[], Any], rounds: int = ROUNDS) -> list[float]:
    """Each rival's median time, taking turns, after one run of each to warm up. Short work gets more rounds."""
    first = [seconds(rival) for rival in rivals]
    # Ours comes first. A peer's variant that is seconds behind another cannot be the fastest.
    limit = min(first[1:], default=0) * 1.1 + 1
    contenders = [n for n, taken in enumerate(first) if n == 0 or taken < limit]
    times = [[seconds(rivals[n]) for n in contenders] for _ in range(rounds * (3 if max(first) < 1 else 1))]
    found = dict(zip(contenders, map(statistics.median, zip(*times, strict=True)), strict=True))
    return [found.get(n, taken) for n, taken in enumerate(first)]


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
    note: str = "",
) -> None:
    """Print a row that sets ours beside whichever of the `peers` is fastest."""
    mine, *theirs = medians(ours, *peers.values(), rounds=rounds)
    best, peer = min(zip(theirs, peers, strict=True))
    floor = flops / product_rate() if flops and DEVICE == "cpu" else 0  # the time of the products alone
    note = f"{floor / mine:.0%} of the product rate; ceiling {best / floor:.1f}x" if floor else note
    report(name, mine, best, peer, note)


def report(name: str, ours: float, theirs: float, peer: str, note: str = "") -> None:
    print(f"| {name} | {ours:.3g} | {theirs:.3g} | {peer} | {theirs / ours:.2f}x | {note} |", flush=True)


class Process(NamedTuple):
    seconds: float
    lines: list[tuple[float, str]]  # standard output, and when each line came
    resident: float  # peak megabytes, sampled
    private: float  # the same, less what is backed by files (on Linux)

    @property
    def output(self) -> str:
        return "".join(line for _, line in self.lines)

    @property
    def memory(self) -> str:
        return f"peak {self.resident:.0f} MB ({self.private:.0f} not file-backed)"

    def seconds_between(self, beginning: str) -> float:
        times = [when for when, line in self.lines if line.startswith(beginning)]
        return (times[-1] - times[0]) / (len(times) - 1)


def run_process(command: Sequence[Any]) -> Process:
    peaks, start = [0.0, 0.0], time.perf_counter()

    def watch() -> None:
        with contextlib.suppress(psutil.Error):
            while child.returncode is None:
                memory = child.memory_info()
                peaks[:] = map(max, peaks, (memory.rss / 1e6, (memory.rss - getattr(memory, "shared", 0)) / 1e6))
                time.sleep(0.02)

    with tempfile.TemporaryFile("w+") as errors:
        with psutil.Popen(list(map(str, command)), stdout=subprocess.PIPE, stderr=errors, text=True) as child:
            threading.Thread(target=watch, daemon=True).start()
            lines = [(time.perf_counter(), line) for line in child.stdout]
        if child.returncode:
            errors.seek(0)
            sys.exit(errors.read())
    return Process(time.perf_counter() - start, lines, *peaks)


def median_process(command: Sequence[Any], rounds: int) -> Process:
    return sorted(run_process(command) for _ in range(rounds))[rounds // 2]


def program(name: str) -> Path:
    return Path(sys.executable).with_name(name)
