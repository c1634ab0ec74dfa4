"""Words to ids and back."""

import collections
import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from chainer_nlp.errors import InputError
from chainer_nlp.text.sequences import Sequences, starts_from
from chainer_nlp.text.tokenizers import Tokenizer

UNKNOWN, START, END = range(3)
SYMBOLS = ["<unk>", "<s>", "</s>"]
_RARE_SHARE = 0.02
_LINES_AT_ONCE = 256  # few enough that their words stay in the cache


class Vocabulary:
    """Ids 0, 1 and 2 are the symbols; words follow, most frequent first.

    In text, `<unk>` is the unknown word, but `<s>` and `</s>` are ordinary words and end nothing.
    """

    def __init__(self, words: Sequence[str], tokenizer: Tokenizer | None = None) -> None:
        self.words, self.tokenizer = list(words), tokenizer or Tokenizer()
        if not set(map(type, self.words)) <= {str}:
            raise InputError("a vocabulary's words must be strings")
        self._names = np.array(SYMBOLS + self.words, object)
        self._ids = {word: number for number, word in enumerate(self.words, len(SYMBOLS))}

    @classmethod
    def build(
        cls, lines: Iterable[str], size: int | None = None, tokenizer: Tokenizer | None = None, drop_rare: bool = False
    ) -> "Vocabulary":
        """At most `size` entries, the symbols included. Equally frequent words go by first appearance.

        To `drop_rare` is to leave out the words that occur once, if they are a small share of the text.
        """
        counts = collections.Counter(itertools.chain.from_iterable(map((tokenizer or Tokenizer()).split, lines)))
        del counts[SYMBOLS[UNKNOWN]]
        least = 2 if drop_rare and list(counts.values()).count(1) < _RARE_SHARE * counts.total() else 1
        return cls([word for word, n in counts.most_common(size and size - len(SYMBOLS)) if n >= least], tokenizer)

    def __len__(self) -> int:
        return len(self._names)

    def split(self, line: str) -> list[str]:
        # A model of characters that has never seen a space does best to ignore them.
        ignores_spaces = self.tokenizer.name == "char" and " " not in self._ids
        return self.tokenizer.split("".join(line.split()) if ignores_spaces else line)

    def ids_of(self, words: Iterable[str]) -> np.ndarray:
        return np.fromiter(map(self._ids.get, words, itertools.repeat(UNKNOWN)), np.int32)

    def encode(self, lines: Sequence[str]) -> Sequences:
        split, ids, lengths = str.split if self.tokenizer.name == "space" else self.split, [], list[int]()
        for first in range(0, max(len(lines), 1), _LINES_AT_ONCE):
            rows = list(map(split, lines[first : first + _LINES_AT_ONCE]))
            lengths += map(len, rows)
            ids.append(self.ids_of(itertools.chain.from_iterable(rows)))
        return Sequences(np.concatenate(ids), starts_from(lengths))

    def tokens(self, ids: Any) -> list[str]:
        return self._names.take(ids).tolist() if len(ids) else []

    def decode(self, ids: Any) -> str:
        return self.tokenizer.join(self.tokens(ids))

    def decode_all(self, sentences: Sequences) -> list[str]:
        tokens, join = self.tokens(sentences.ids), self.tokenizer.join
        return [join(tokens[low:high]) for low, high in itertools.pairwise(sentences.starts.tolist())]
