"""How a translator copes with what people type: `python -m benchmarks.robustness MODEL SOURCE REFERENCE`.

Every input is made from the sentences of the two files. One tab-separated file may stand for both, with two column
numbers after it.
"""

import random
import re
import sys
from collections.abc import Callable, Sequence
from typing import Any

import chainer_nlp
from chainer_nlp.mt.alignment import Words
from chainer_nlp.mt.measures import bleu, bleu_tokenizer
from chainer_nlp.text.pairs import read_pairs
from chainer_nlp.text.reader import TextFile
from chainer_nlp.text.sentences import without_final_stop

CASES = 300
_FULL_WIDTH = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}
_LITERALS: dict[str, Callable[[random.Random], str]] = {
    "numbers": lambda rng: rng.choice([str(rng.randrange(101, 10**6)), f"{rng.uniform(1, 99):.2f}", "1987"]),
    "URLs": lambda rng: f"https://example.org/{rng.choice(['a_b', 'docs/x.html', 'q?id='])}{rng.randrange(99)}",
    "e-mail addresses": lambda rng: f"{rng.choice(['ann', 'bo.li', 'x_y'])}@example.com",
    "emoji": lambda rng: rng.choice(["😀", "🎉🎉", "👍🏽", "❤️", "🇯🇵"]),
}


def rambles(source: Sequence[str], output: Sequence[str]) -> bool:
    """Of their words: it has more than twice as many and three more, or says one thing twice in a row."""
    repeats = any(output[i : i + n] == output[i + n : i + 2 * n] for n in (1, 2, 3) for i in range(len(output) - n))
    return repeats or len(output) > 2 * len(source) + 3


def words_of(lines: list[str]) -> list[list[str]]:
    words = Words.of(lines)
    return words.ids.cut([words.names[word] for word in words.ids.ids])


def report(translator: Any, sources: list[str], references: list[str]) -> None:
    rng = random.Random(1)
    tokenize = bleu_tokenizer(references)
    outputs = translator.translate(sources)
    print(f"as they are: BLEU {bleu(outputs, references, tokenize):.2f}")
    stopless = translator.translate(list(map(without_final_stop, sources)))
    print(f"without the final stop: BLEU {bleu(stopless, references, tokenize):.2f}")

    def in_threes(lines: list[str]) -> list[str]:
        return [" ".join(lines[first : first + 3]) for first in range(0, len(lines), 3)]

    together, apart = translator.translate(in_threes(sources)), in_threes(outputs)
    scores = (bleu(lines, in_threes(references), tokenize) for lines in (together, apart))
    print("three sentences a line: BLEU {:.2f}; split by hand {:.2f}".format(*scores))
    widened = translator.translate([line.translate(_FULL_WIDTH) for line in sources])
    print(f"in full-width forms: {sum(map(str.__eq__, widened, outputs))} of {len(outputs)} are the same")

    words = Words.of(sources)
    spans = [(line, found) for line, found in zip(sources, words.ids.cut(words.spans), strict=True) if len(found) > 3]
    for name, sizes in ("single words", [1]), ("fragments", [2, 3, 4]):
        inputs = []
        for line, found in rng.choices(spans, k=CASES):
            first = rng.randrange(len(found) + 1 - (size := rng.choice(sizes)))
            inputs.append(line[found[first, 0] : found[first + size - 1, 1]])
        translations = translator.translate(inputs)
        limits = translator.length_limit.for_sources(translator.source.encode(inputs).lengths)
        cut_off = (translator.target.encode(translations).lengths >= limits).sum()
        count = sum(map(rambles, words_of(inputs), words_of(translations)))
        print(f"{name}: {count} of {CASES} ramble, and {cut_off} reach the limit")

    for name, make in _LITERALS.items():
        inputs, literals = [], [make(rng) for _ in range(CASES)]
        for (line, found), literal in zip(rng.choices(spans, k=CASES), literals, strict=True):
            start, end = found[rng.randrange(len(found))]
            inputs.append(re.sub(" +", " ", f"{line[:start]} {literal} {line[end:]}"))
        kept = sum(map(str.__contains__, translator.translate(inputs), literals))
        print(f"{name} in place of a word: {kept} of {CASES} come through")


if __name__ == "__main__":
    if len(sys.argv) not in (4, 5):
        sys.exit(__doc__)
    _, model, first, *rest = sys.argv
    sides = read_pairs(TextFile(first), list(map(int, rest))) if len(rest) == 2 else map(TextFile, [first, *rest])
    report(chainer_nlp.load(model, "mt"), *map(list, sides))
