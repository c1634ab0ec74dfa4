"""An interpolated, unpruned, modified Kneser-Ney model (Chen and Goodman, 1998).

    P(w | h) = (a(hw) - D(a(hw))) / sum_v a(hv)  +  gamma(h) P(w | h less its first word)

a is an n-gram's count if it has the highest order or begins with <s>, and otherwise the number of distinct
words seen before it. gamma(h) is the mass that the discounts D free. Below unigrams, words are equally likely.

The n-grams of one order are a sorted array of keys, `row of the context in the order below * V + word`.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from chainer_nlp.errors import InputError
from chainer_nlp.store.model_file import require
from chainer_nlp.text.sequences import Sequences
from chainer_nlp.text.vocabulary import START

MAX_ORDER = 20
_FALLBACK_DISCOUNTS = np.array([0, 0.5, 1, 1.5])  # for corpora too small to estimate them


class _Level(NamedTuple):
    keys: np.ndarray
    own: np.ndarray  # the first term, for each key
    gamma: np.ndarray  # for each row of the order below


def _discounts(counts: np.ndarray) -> np.ndarray:
    """D for counts of 0, 1, 2, and 3 or more."""
    n = np.bincount(np.minimum(counts, 5), minlength=6)
    if not n[1:5].all():
        return _FALLBACK_DISCOUNTS
    k = np.arange(1, 4)
    estimates = k - (k + 1) * n[1] / (n[1] + 2 * n[2]) * n[2:5] / n[1:4]
    return np.r_[0, estimates] if (estimates > 0).all() else _FALLBACK_DISCOUNTS


def _contexts(rows: np.ndarray, sentences: Sequences, first: int) -> np.ndarray:
    """Given the row of the n-gram that ends at each word, the row of the one that ends just before it."""
    contexts = np.roll(rows, 1)
    contexts[sentences.starts[:-1][sentences.lengths > 0]] = first
    return contexts


class KneserNey:
    """Sentences are scored from an implied <s>; the caller appends </s>."""

    def __init__(self, levels: Sequence[_Level]) -> None:
        self.levels = levels
        self.size = len(levels[0].keys)

    @classmethod
    def estimate(cls, sentences: Sequences, size: int, order: int) -> Self:
        if not 1 <= order <= MAX_ORDER:
            raise InputError(f"order must be from 1 to {MAX_ORDER}, not {order}")
        keys, rows = [np.arange(size)], sentences.ids.astype(np.int64)  # a row of -1: no such n-gram
        counts = [np.bincount(rows, minlength=size)]
        for n in range(1, order):
            contexts = _contexts(rows, sentences, START if n == 1 else -1)
            inside = np.flatnonzero(contexts >= 0)
            found, inverse, seen = np.unique(
                contexts[inside] * size + sentences.ids[inside], return_inverse=True, return_counts=True
            )
            suffixes = np.empty(len(found), np.int64)
            suffixes[inverse] = rows[inside]
            predecessors = np.bincount(suffixes, minlength=len(keys[-1]))
            counts[-1] = np.where(predecessors > 0, predecessors, counts[-1])  # nothing precedes <s>
            keys.append(found)
            counts.append(seen)
            rows = np.full(len(rows), -1)
            rows[inside] = inverse

        levels = []
        for n, (found, count) in enumerate(zip(keys, counts, strict=True)):
            contexts = found // size
            context_count = len(keys[n - 1]) if n else 1
            discount = _discounts(count)[np.minimum(count, 3)]
            totals = np.bincount(contexts, count, context_count)
            freed = np.bincount(contexts, discount, context_count)
            gamma = np.divide(freed, totals, out=np.ones(context_count), where=totals > 0)
            own = (count - discount) / totals[contexts]
            levels.append(_Level(found, own.astype(np.float32), gamma.astype(np.float32)))
        return cls(levels)

    def word_log_probs(self, sentences: Sequences) -> np.ndarray:
        """The natural-log probability of each id, sentence after sentence."""
        words = sentences.ids.astype(np.int64)
        probabilities = self._unigrams()[words]
        rows = words
        for n, level in enumerate(self.levels[1:], 1):
            rows = self._interpolate(level, _contexts(rows, sentences, START if n == 1 else -1), words, probabilities)
        return np.log(probabilities)

    def predict(self, state: Any, ids: Sequence[int]) -> tuple[Any, np.ndarray]:
        """Read `ids` on from `state` (None at a sentence's start): the new state, and the next word's logits."""
        contexts = state or [START]  # rows of the last 1, 2, ... words read, as far as they were seen
        for word in ids:
            rows = [self._find(level, np.array([row * self.size + word]))[0] for level, row in self._above(contexts)]
            contexts = [word, *(row for row in rows if row >= 0)]
        probabilities = self._unigrams()
        for level, row in self._above(contexts):
            following = slice(*level.keys.searchsorted([row * self.size, (row + 1) * self.size]))
            probabilities *= level.gamma[row]
            probabilities[level.keys[following] % self.size] += level.own[following]
        return contexts, np.log(probabilities)

    def _above(self, contexts: list[int]) -> Any:
        return zip(self.levels[1:], contexts, strict=False)

    def _unigrams(self) -> np.ndarray:
        return self.levels[0].own + np.float64(self.levels[0].gamma[0]) / (self.size - 1)  # <s> never follows

    @staticmethod
    def _find(level: _Level, keys: np.ndarray) -> np.ndarray:
        if not len(level.keys):
            return np.full(len(keys), -1)
        order = keys.argsort()  # sorted queries stay in the cache
        rows = np.empty(len(keys), np.int64)
        rows[order] = np.minimum(level.keys.searchsorted(keys[order]), len(level.keys) - 1)
        return np.where(level.keys[rows] == keys, rows, -1)

    def _interpolate(self, level: _Level, contexts: np.ndarray, words: np.ndarray, lower: np.ndarray) -> np.ndarray:
        """Raise the probabilities in `lower` by one order, in place, and return the n-grams' rows."""
        rows = np.full(len(words), -1)
        known = contexts >= 0
        rows[known] = self._find(level, contexts[known] * self.size + words[known])
        lower[known] *= level.gamma[contexts[known]]
        lower[rows >= 0] += level.own[rows[rows >= 0]]
        return rows

    def arrays(self) -> dict[str, np.ndarray]:
        return {
            f"{n}/{name}": array for n, level in enumerate(self.levels, 1) for name, array in level._asdict().items()
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], size: int) -> Self:
        order = len(arrays) // len(_Level._fields)
        levels = [_Level(*(arrays[f"{n}/{name}"] for name in _Level._fields)) for n in range(1, order + 1)]
        contexts = 1
        for level in levels:
            require(level.gamma.shape == (contexts,) and level.own.shape == level.keys.shape == (level.keys.size,))
            require([array.dtype for array in level] == [np.int64, np.float32, np.float32])
            require((np.diff(level.keys, prepend=-1, append=contexts * size) > 0).all())
            require(((level.own >= 0) & (level.own <= 1)).all() and ((level.gamma > 0) & (level.gamma <= 1)).all())
            contexts = len(level.keys)
        require(1 <= order <= MAX_ORDER and len(levels[0].keys) == size)
        return cls(levels)
