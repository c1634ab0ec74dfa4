"""`crf_learn` and `crf_test` on CoNLL-2000, as whole processes, beside python-crfsuite."""

import json
import re
import sys
from pathlib import Path
from typing import Any

from benchmarks.timing import Process, data_file, median_process, program, report, run_process

PEER = [sys.executable, Path(__file__).with_name("crfsuite_peer.py")]
# Column, number of adjacent rows, and first rows, for words, word pairs, tags, tag pairs and tag triples.
_WINDOWS = [
    (0, 1, range(-2, 3)),
    (0, 2, range(-1, 1)),
    (1, 1, range(-2, 3)),
    (1, 2, range(-2, 2)),
    (1, 3, range(-2, 1)),
]
ORDER1 = [
    "".join(f"%x[{first + n},{column}]" for n in range(size)) + "%y[0]"
    for column, size, firsts in _WINDOWS
    for first in firsts
] + ["%y[-1]%y[0]"]


def learn(*options: Any, template: str = "order1", model: str = "model", rounds: int = 3) -> Process:
    files = template, data_file("conll2000/train.txt"), model
    return median_process([program("crf_learn"), *options, *files], rounds)


def summary(done: Process, tagged: str | None = None, model: str = "model") -> str:
    """The end of a training log, and the test F1 of our model or of the peer's `tagged` file."""
    files = [tagged] if tagged else [model, data_file("conll2000/test.txt")]
    f1 = json.loads(run_process([program("chainer-nlp"), "crf", "evaluate", "--json", *files]).output)["f1"]
    objective = "".join(f"objective {float(value):.1f}, " for value in re.findall(r"obj: (\S+)", done.output)[-1:])
    iterations = re.findall(r"iter: (\d+)", done.output)[-1] if tagged else done.output.count("iter:")
    return f"{iterations} iterations, {objective}F1 {f1:.2f}, {done.memory}"


def training() -> None:
    peer = run_process([*PEER, "learn", data_file("conll2000/train.txt"), "peer.model"])
    run_process([*PEER, "test", "peer.model", data_file("conll2000/test.txt"), "result"])
    print(f"| python-crfsuite's sparse model | | {peer.seconds:.3g} | | | {summary(peer, tagged='result')} |")
    for name, options, model in ("sparse model, `-f 1`", ["-f", 1], "sparse"), ("full model", [], "full"):
        ours = learn(*options, model=model)
        report(name, ours.seconds, peer.seconds, "python-crfsuite, sparse", summary(ours, model=model))
        alone = learn(*options, "--threads", 1, rounds=1)
        note = f"a second thread gains {alone.seconds / ours.seconds:.2f} times"
        report(f"{name}, on one thread", alone.seconds, peer.seconds, "python-crfsuite, sparse", note)
    for flags in "-m 1", "-a 1 -i 10", "-a 2 -i 10", "-a 3", "-l 1":
        done = learn(*flags.split(), rounds=1)
        print(f"| `crf_learn {flags}` | {done.seconds:.3g} | | | | {summary(done)} |", flush=True)


def second_order() -> None:
    """Iterations are timed by when their lines arrive, over whole runs."""
    first, second = (learn(template=template, rounds=1) for template in ("order1", "order2"))
    costs = [done.seconds_between("iter:") for done in (first, second)]
    note = f"{costs[1] / costs[0]:.1f} times a first-order one of {costs[0]:.3g} s; {summary(second)}"
    print(f"| a second-order iteration | {costs[1]:.3g} | | | | {note} |")


def tagging() -> None:
    text = data_file("conll2000/test.txt").read_text(encoding="utf-8")
    Path("million").write_text(text * 22, encoding="utf-8")  # 1,042,294 tokens
    Path("short").write_text("\n\n".join(text.split("\n\n")[:20]), encoding="utf-8")
    peer = median_process([*PEER, "test", "peer.model", "million", "result"], 3)
    for model in "sparse", "full":
        ours = median_process([program("crf_test"), model, "million", "result"], 3)
        report(f"tagging a million tokens, {model} model", ours.seconds, peer.seconds, "python-crfsuite, sparse")
    for arguments in "-m 1 full million", "-n 10 full million", "full short":
        done = median_process([program("crf_test"), *arguments.split(), "result"], 3)
        print(f"| `crf_test {arguments}` | {done.seconds:.3g} | | | | |")


def main() -> None:
    Path("order1").write_text("\n".join(ORDER1))
    Path("order2").write_text("\n".join([*ORDER1, "%y[-2]%y[-1]%y[0]"]))
    for options in [], ["-a", 1]:  # fills the compilation cache
        learn("-i", 3, *options, rounds=1)
    training()
    second_order()
    tagging()
