"""Words to ids and back."""

import collections
import itertools
from collections.abc import Iterable, Sequence

import numpy as np

from chainer_nlp.text.sequences import Sequences, starts_from

UNKNOWN, START, END = range(3)
SYMBOLS = ["<unk>", "<s>", "</s>"]


class Vocabulary:
    """Ids 0, 1 and 2 are the symbols; words follow, most frequent first.

    In text, `<unk>` is the unknown word, but `<s>` and `</s>` are ordinary words and end nothing.
    """

    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
        self._names = SYMBOLS + self.words
        self._ids = {word: number for number, word in enumerate(self.words, len(SYMBOLS))}

    @classmethod
    def build(cls, lines: Iterable[str], size: int | None = None) -> "Vocabulary":
        """At most `size` entries, the symbols included. Equally frequent words go by first appearance."""
        counts = collections.Counter(itertools.chain.from_iterable(map(str.split, lines)))
        del counts[SYMBOLS[UNKNOWN]]
        return cls([word for word, _ in counts.most_common(size and size - len(SYMBOLS))])

    def __len__(self) -> int:
        return len(self._names)

    def encode(self, lines: Iterable[str]) -> Sequences:
        lengths = []

        def split(line: str) -> list[str]:
            words = line.split()
            lengths.append(len(words))
            return words

        words = itertools.chain.from_iterable(map(split, lines))
        ids = np.fromiter(map(self._ids.get, words, itertools.repeat(UNKNOWN)), np.int32)
        return Sequences(ids, starts_from(lengths))

    def decode(self, ids: Iterable[int]) -> str:
        return " ".join(map(self._names.__getitem__, ids))
