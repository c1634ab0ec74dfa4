"""Two ranks beside one, with one core each: on loopback and, given root, over TCP between network namespaces."""

import contextlib
import math
import re
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks import cluster
from benchmarks.crf import ORDER1
from benchmarks.timing import data_file, median_process, program, report, run_process

MPIEXEC = [program("mpiexec"), "-launcher", "fork", "-hosts", "127.0.0.1", "-bind-to", "core", "-n"]
PAIRS = 6400
STEPS = PAIRS // 64
NETWORKS = {
    "attention": "mt train ja en",
    "the article's translator": "mt train ja en --arch encdec",
    "LSTM": "lm train en",
}

_LATENCY = 50e-6  # seconds for one message, as the projection assumes
_SMALL_SUMS = 4  # in a step


class Step(NamedTuple):
    seconds: float
    waiting: float = 0  # seconds of those in communication
    sent: float = 0  # bytes, by rank 0

    @classmethod
    def logged(cls, seconds: float, log: str) -> "Step":
        found = re.findall(r"communication:? ([\d.]+) ms and ([\d.]+) MB", log)
        return cls(seconds, float(found[-1][0]) / 1e3, float(found[-1][1]) * 1e6) if found else cls(seconds)

    @property
    def note(self) -> str:
        return f"communication {1e3 * self.waiting:.1f} ms and {self.sent / 1e6:.1f} MB"


def on_loopback(size: int) -> Callable[[list[Any]], list[Any]]:
    return lambda command: [*MPIEXEC, size, *command]


def network_step(launch: Callable[[list[Any]], list[Any]], words: str) -> Step:
    """The mean in the second epoch."""
    options = ["model", "--epochs", 2, "--batch-size", 64, "--patience", 0, "--threads", 1]
    command = launch([program("chainer-nlp"), *words.split(), *options])
    log = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True).stderr
    return Step.logged(float(re.findall(r"epoch 2/2 .*? ([\d.]+) s", log)[0]) / STEPS, log)


def crf_learn(*flags: Any) -> list[Any]:
    return [program("crf_learn"), "-p", 1, *flags, "template", data_file("conll2000/train.txt"), "crf"]


def crf_step(launch: Callable[[list[Any]], list[Any]], *flags: Any) -> Step:
    done = run_process(launch(crf_learn("-i", 30, *flags)))
    return Step.logged(done.seconds_between("iter:"), done.output)


def project(name: str, gain: Callable[[int, float], float]) -> None:
    """`gain(machines, bytes a second)`."""
    gains = (f"{gain(n, rate * 1e9 / 8):.1f} on {n} at {rate} Gbit/s" for rate in (10, 100) for n in (8, 64))
    print(f"| PROJECTED gain: {name} | | | | | {', '.join(gains)} |", flush=True)


def networks(hosts: cluster.Cluster | None) -> None:
    for name, words in NETWORKS.items():
        one, two = (network_step(on_loopback(size), words) for size in (1, 2))
        report(f"2 ranks: {name}, a step", two.seconds, one.seconds, "1 rank", two.note)
        if hosts:
            apart = network_step(hosts.job, words)
            report("the same, over TCP at 10 Gbit/s", apart.seconds, one.seconds, "1 rank", apart.note)

        def gain(n: int, rate: float, one: Step = one, two: Step = two) -> float:
            """Each machine has a whole batch, a ring sums the gradients, and none of that is hidden."""
            exchange = 2 * (n - 1) * (two.sent / n / rate + _LATENCY) + _SMALL_SUMS * math.log2(n) * _LATENCY
            return n * one.seconds / (one.seconds + exchange)

        project(name, gain)


def crfs(hosts: cluster.Cluster | None) -> None:
    one, two = (crf_step(on_loopback(size), "-f", 1) for size in (1, 2))
    report("2 ranks: `crf_learn -f 1`, an iteration", two.seconds, one.seconds, "1 rank", two.note)
    alone, together = (median_process(on_loopback(size)(crf_learn()), 3) for size in (1, 2))
    one, two = (Step.logged(done.seconds_between("iter:"), done.output) for done in (alone, together))
    report("2 ranks: `crf_learn`, an iteration", two.seconds, one.seconds, "1 rank", two.note)
    counts = " and ".join(str(done.output.count("iter:")) for done in (together, alone))
    report("the same, the whole command", together.seconds, alone.seconds, "1 rank", f"{counts} iterations")
    if not hosts:
        return
    apart = crf_step(hosts.job)
    report("an iteration over TCP at 10 Gbit/s", apart.seconds, one.seconds, "1 rank", apart.note)
    with cluster.cluster_of(4) as more:
        four = crf_step(more.job)
    report("4 ranks on the 2 cores, over TCP", four.seconds, one.seconds, "1 rank", four.note)

    def gain(n: int, rate: float) -> float:
        """The same corpus is shared out. A rank is as efficient as one of two, and sends as much as one of four."""
        exchange = four.sent / rate + (2 * (n - 1) + _SMALL_SUMS * math.log2(n)) * _LATENCY
        return one.seconds / (2 * (two.seconds - two.waiting) / n + exchange)

    project("`crf_learn`, an iteration", gain)


def main() -> None:
    for side in "ja", "en":
        lines = data_file(f"small_parallel_enja/train.{side}").read_bytes().splitlines(keepends=True)
        Path(side).write_bytes(b"".join(lines[:PAIRS]))
    Path("template").write_text("\n".join(ORDER1))
    with cluster.cluster_of(2) if cluster.is_possible() else contextlib.nullcontext() as hosts:
        if hosts:
            hosts.limit("10gbit")
        networks(hosts)
        crfs(hosts)
