"""Two ranks beside one, with one thread each, through `mpiexec` on loopback. The last epoch is timed."""

import re
import subprocess
from pathlib import Path
from typing import Any

from benchmarks.crf import ORDER1
from benchmarks.timing import data_file, program, report, run_process

MPIEXEC = [program("mpiexec"), "-launcher", "fork", "-hosts", "127.0.0.1", "-bind-to", "core", "-n"]


def neural(name: str, *words: Any) -> None:
    found = []
    for size in 2, 1:
        command = [*MPIEXEC, size, program("chainer-nlp"), *words, "--epochs", 2, "--patience", 0, "--threads", 1]
        log = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True).stderr
        found.append(re.findall(r"epoch 2/2 .* ([\d.]+) s *(.*)", log)[0])
    report(f"2 ranks: {name}", float(found[0][0]), float(found[1][0]), "1 rank", found[0][1])


def sparse(name: str, *flags: Any) -> None:
    command = [program("crf_learn"), "-p", 1, "-i", 30, *flags, "template", data_file("conll2000/train.txt"), "model"]
    two, one = (run_process([*MPIEXEC, size, *command]) for size in (2, 1))
    times = [done.seconds_between("iter:") for done in (two, one)]
    report(f"2 ranks: {name}", times[0], times[1], "1 rank", re.findall("communication.*", two.output)[0])


def main() -> None:
    for side in "ja", "en":
        lines = data_file(f"small_parallel_enja/train.{side}").read_bytes().splitlines(keepends=True)
        Path(side).write_bytes(b"".join(lines[:10_000]))
    Path("template").write_text("\n".join(ORDER1))
    neural("attention, an epoch of 10,000 pairs", "mt", "train", "ja", "en", "model")
    neural("the article's translator, an epoch", "mt", "train", "ja", "en", "model", "--arch", "encdec")
    neural("LSTM, an epoch of 10,000 sentences", "lm", "train", "en", "model")
    sparse("`crf_learn -f 1`, an iteration", "-f", 1)
    sparse("`crf_learn`, an iteration")
