"""Inputs that nothing was tuned on, in made-up words with Zipf's frequencies; and whole commands at three sizes."""

import subprocess
import sys
from pathlib import Path

import numpy as np

from benchmarks import article, modern
from benchmarks.timing import program, run_process, seconds
from chainer_nlp import train_translator
from chainer_nlp.text.sequences import Sequences, starts_from


def text(lines: int, words: int, shortest: int, longest: int, seed: int = 0) -> list[str]:
    rng, odds = np.random.default_rng(seed), 1 / np.arange(1, words + 1)
    starts = starts_from(rng.integers(shortest, longest + 1, lines))
    ids = rng.choice(words, starts[-1], p=odds / odds.sum())
    return list(map(" ".join, Sequences(ids, starts).cut([f"w{number:x}" for number in ids.tolist()])))


def shapes() -> None:
    long = text(96, 3000, 150, 240), text(96, 3000, 150, 240, seed=1)
    modern.attention_training(64, " of about 200 words, batch 16", corpus=long, batch_size=16)
    modern.attention_training(200, ", batch 1", batch_size=1)
    modern.lstm_training(text(60_000, 80_000, 5, 25), 640, ", vocabulary 50,000", vocab=50_000)
    article.translator_training("translator, 1,234 / 45 / 77, batch 37", 5000, 45, 77, vocab=1234, batch_size=37)
    article.translator_training("translator, article's size, batch 1, 500 pairs", 500, 100, 100, batch_size=1)


def other_translators() -> None:
    """Briefly trained, and given sources of one sentence or of three."""
    sources = article.lines("small_parallel_enja/train.ja")[-900:]
    longer = [" ".join(sources[first : first + 3]) for first in range(0, len(sources), 3)]
    for width, layers, sentences in (96, 1, sources), (512, 2, longer):
        translator = train_translator(
            *article.pairs(6000), hidden=width, embed=width, layers=layers, epochs=2, patience=0
        )
        name = f"; {layers} x {width} wide, {len(' '.join(sentences).split()) // len(sentences)} words"
        modern.quantized_translation(translator, sentences, name, singles=50)


COMMANDS = [
    "lm train text ngram --arch ngram",
    "lm score ngram text",
    "lm train text lstm --epochs 1 --vocab 2000 --hidden 64 --embed 64",
    "lm score lstm text",
    "mt train text text encdec --arch encdec --epochs 1",
    "mt score encdec text text",
    "crf train columns crf --arch bilstm-crf --epochs 1 --hidden 32 --layers 1",
    "crf test crf columns result",
]


def growth() -> None:
    """A cost that grows with the job is ten times as large, beyond start-up, in the last run as in the one before."""
    sizes, runs = (10, 10, 5000, 50_000), []  # the first compiles
    for size in sizes:
        lines = text(size, 50_000, 5, 15)
        Path("text").write_text("\n".join(lines))
        Path("columns").write_text("\n".join("".join(f"{w} {w[-1]}\n" for w in line.split()) for line in lines))
        runs.append([run_process([program("chainer-nlp"), *command.split()]) for command in COMMANDS])
    for command, (_, *done) in zip(COMMANDS, zip(*runs, strict=True), strict=True):
        times, peaks = ", ".join(f"{one.seconds:.1f}" for one in done), ", ".join(f"{one.resident:.0f}" for one in done)
        print(
            f"| `{' '.join(command.split()[:4])}`: 10, 5,000, 50,000 lines | {times} | | | | {peaks} MB |", flush=True
        )


def busy_core() -> None:
    corpus = article.pairs(5000)
    for arch in "encdec", "attention":

        def epoch(arch: str = arch) -> None:
            train_translator(*corpus, arch=arch, epochs=1, patience=0)

        alone = min(seconds(epoch) for _ in range(2))
        with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as neighbour:
            beside = seconds(epoch)
            neighbour.kill()
        print(f"| {arch} training beside a busy process | {beside:.3g} | | | | {beside / alone:.1f} times as long |")


def main() -> None:
    shapes()
    other_translators()
    growth()
    busy_core()
