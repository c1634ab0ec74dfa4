"""Inputs that nothing was tuned on, in made-up words with Zipf's frequencies."""

import subprocess
import sys

import numpy as np

from benchmarks import article, modern
from benchmarks.timing import seconds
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
    busy_core()
