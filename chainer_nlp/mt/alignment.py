"""Which words of a pair translate each other: IBM Model 1 in both directions, trained to agree.

forward[i, j] = t(y_j | x_i) / (null + sum_i' t(y_j | x_i')),  and backward likewise
link[i, j] = forward[i, j] * backward[i, j], which both tables then count
"""

import collections
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
import regex

from chainer_nlp.text.literals import Span
from chainer_nlp.text.sequences import Sequences, starts_from
from chainer_nlp.text.tokenizers import UNSPACED, WORD_START, Subwords, is_unspaced

_ROUNDS = 5
_NULL = 1e-3
_SURE = 0.5
_WORD = regex.compile(
    rf"\d+|[\p{{Katakana}}ー]+|\p{{Hiragana}}+|(?:[[{UNSPACED}々]--[\u3040-\u30ff]])+|(?:['’-]?[[\p{{L}}\p{{M}}]--[{UNSPACED}]])+",
    regex.V1,
)
_UNCUT = regex.compile(rf"[[{UNSPACED}]--[\u3040-\u30ff]]{{4}}", regex.V1)
_PIECES = 8000


class Words(NamedTuple):
    """The words of some lines, without punctuation. They need not be the network's tokens."""

    ids: Sequences
    spans: np.ndarray  # (words, 2): where each begins and ends in its line
    names: list[str]

    @classmethod
    def of(cls, lines: Sequence[str]) -> Self:
        pieces = _pieces_for(lines)
        numbers = collections.defaultdict[str, int](itertools.count().__next__)
        ids, spans, lengths = list[int](), list[int](), list[int]()
        for line in lines:
            found = list(_cut(line, pieces)) if pieces else [word.span() for word in _WORD.finditer(line)]
            ids += [numbers[line[start:end].lower()] for start, end in found]
            spans += itertools.chain.from_iterable(found)
            lengths.append(len(found))
        sequences = Sequences(np.array(ids, np.int64), starts_from(lengths))
        return cls(sequences, np.array(spans, np.int32).reshape(-1, 2), list(numbers))

    def span(self, word: int) -> Span:
        start, end = self.spans[word].tolist()
        return Span(start, end, "")


def _pieces_for(lines: Sequence[str]) -> Subwords | None:
    """Japanese falls into words where its script changes. Chinese and Thai do not, and subwords stand in."""
    if not is_unspaced(lines) or sum(bool(_UNCUT.search(line)) for line in lines) < len(lines) / 2:
        return None
    return Subwords.learn(lines, len(set("".join(lines))) + _PIECES, characters_a_piece=50)


def _cut(line: str, pieces: Subwords) -> Iterator[tuple[int, int]]:
    for word in _WORD.finditer(line):
        parts = pieces.split(word[0]) if _UNCUT.match(word[0]) else [word[0]]
        lengths = filter(None, (len(part.replace(WORD_START, "")) for part in parts))
        yield from itertools.pairwise(itertools.accumulate(lengths, initial=word.start()))


class Links(NamedTuple):
    """In the order of their source words. A word has one link at most."""

    sources: np.ndarray  # places among all the source words
    targets: np.ndarray
    strengths: np.ndarray  # t(y | x) t(x | y), which is near 1 for names and numbers, and low for inflected words


def align(sources: Sequences, targets: Sequences) -> Links:
    # A cell for each source word and each target word of the same pair.
    widths = targets.lengths.repeat(sources.lengths)
    i = np.arange(len(sources.ids), dtype=np.int32).repeat(widths)
    shifts = targets.starts[:-1].repeat(sources.lengths) - starts_from(widths)[:-1]
    j = np.arange(len(i), dtype=np.int32) + shifts.astype(np.int32).repeat(widths)
    size = int(targets.ids.max(initial=0)) + 1
    entries, entry_of = np.unique(sources.ids[i] * size + targets.ids[j], return_inverse=True)
    x, y = np.divmod(entries, size)

    counts: np.ndarray = np.bincount(entry_of).astype(np.float64)
    for _ in range(_ROUNDS):
        y_given_x = counts / (np.bincount(x, counts) + _NULL)[x]
        x_given_y = counts / (np.bincount(y, counts) + _NULL)[y]
        links = _shares(y_given_x[entry_of], j)
        links *= _shares(x_given_y[entry_of], i)
        counts = np.bincount(entry_of, links)
    sure = np.flatnonzero(links > _SURE)
    return Links(i[sure], j[sure], (y_given_x * x_given_y)[entry_of[sure]])


def _shares(values: np.ndarray, words: np.ndarray) -> np.ndarray:
    values /= (np.bincount(words, values) + _NULL)[words]
    return values
