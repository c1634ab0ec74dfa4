"""Estimating an interpolated, modified Kneser-Ney model (Chen and Goodman, 1998).

    P(w | h) = (a(hw) - D(a(hw))) / sum_v a(hv)  +  gamma(h) P(w | h less its first word)

a is an n-gram's count if it has the highest order or begins with <s>, and otherwise the number of distinct
words seen before it. gamma(h) is the mass that the discounts D free, and all that of any pruned n-grams. Below
unigrams, words are equally likely.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from chainer_nlp.kernels.ngrams import counting
from chainer_nlp.kernels.ngrams.trie import Trie
from chainer_nlp.kernels.runtime.threads import parts_for, split_evenly
from chainer_nlp.lm.ngram.tables import Level, joined
from chainer_nlp.text.sequences import starts_from
from chainer_nlp.text.vocabulary import START

_FALLBACK_DISCOUNTS = np.array([0, 0.5, 1, 1.5])  # for corpora too small to estimate them
_ROOT = np.zeros(1, np.int32)


@dataclass
class _Counted:
    """The n-grams of one order, alphabetically. Those that begin with word w start at `firsts[w]`."""

    suffixes: np.ndarray  # in the order below
    counts: np.ndarray
    firsts: np.ndarray


def estimate(text: list[np.ndarray], vocabulary: int, thresholds: Sequence[int]) -> Trie:
    """An n-gram is kept if it occurs more than `thresholds[n - 1]` times; there is one for each order.

    `text` has runs of int32 ids, with each sentence between <s> and </s>. It is emptied, to free its memory.
    """
    smoother = _Smoother(vocabulary)
    lower = None
    for counted, threshold in zip(_each_order(text, vocabulary, len(thresholds)), thresholds, strict=True):
        if lower is not None:
            smoother.add(lower, counted)
        smoother.is_kept.append(counted.counts > (threshold if lower else -1))
        lower = counted
    smoother.add(counted, None)
    del lower, counted
    return smoother.trie()


def _each_order(text: list[np.ndarray], vocabulary: int, order: int) -> Iterator[_Counted]:
    """The caller may change an order's counts once it has the next order."""
    ids = np.concatenate(text)
    text.clear()
    counts = np.zeros(vocabulary, np.int32)
    counting.add_counts(ids, vocabulary, counts)
    lows = starts_from(counts)[:-1]
    places = np.empty(len(ids), np.int32)
    counting.sort_places(ids, lows.copy(), places)
    counted = _Counted(np.zeros(vocabulary, np.int32), counts, np.arange(vocabulary + 1))
    for n in range(2, order + 1):
        yield counted
        buckets = np.empty((len(ids), 2), np.int32)
        highs = lows.copy()
        counting.deal(ids, START, places, counted.counts, highs, buckets)
        ids = ids if n < order else ids[:0].copy()
        counted = _collected(buckets, lows, highs, places)
        del buckets
    del ids, counts, places
    yield counted


def _collected(buckets: np.ndarray, lows: np.ndarray, highs: np.ndarray, places: np.ndarray) -> _Counted:
    suffixes = np.empty(len(places), np.int32)  # pages that stay untouched cost nothing
    counts = np.empty(len(places), np.int32)
    firsts = np.empty(len(lows) + 1, np.int64)
    counting.collect(buckets, lows, highs, places, suffixes, counts, firsts)
    return _Counted(suffixes[: firsts[-1]], counts[: firsts[-1]], firsts)


class _Smoother:
    """Turns one order after another into a `Level`, which holds probabilities, not their logarithms, until the end."""

    def __init__(self, vocabulary: int) -> None:
        uniform = np.array([1 / (vocabulary - 1)], np.float32)  # <s> never follows
        self.levels = [Level(_ROOT, uniform, children=np.array([0, vocabulary], np.int32))]
        self.is_kept: list[np.ndarray] = []

    def add(self, counted: _Counted, higher: _Counted | None) -> None:
        """The counts' memory goes to the probabilities."""
        below = self.levels[-1]
        counts = counted.counts
        parts = parts_for(100 * len(counts))
        level = Level(np.arange(len(counts), dtype=np.int32), counts.view(np.float32))
        opening = slice(*counted.firsts[START : START + 2])
        if len(self.levels) == 1:
            counts[START] = 0
        else:
            counting.gather(parts, below.words, counted.suffixes, level.words)
        if higher is not None:
            counts[: opening.start] = counts[opening.stop :] = 0
            counting.add_counts(higher.suffixes, len(counts), counts)
            level.children = np.full(len(counts) + 1, len(higher.counts), np.int32)
            lower = counted.suffixes, counted.firsts, below.children
            bounds = split_evenly(counted.firsts, parts)
            counting.find_children(parts, bounds, higher.suffixes, higher.firsts, *lower, level.children)
        below.backoffs = np.empty(len(below.words), np.float32)
        terms = counts, _discounts(counts), self.is_kept[len(self.levels) - 1], counted.suffixes, below.log_probs
        bounds = np.linspace(0, len(below.words), parts + 1).astype(np.int64)
        counting.interpolate(parts, bounds, below.children, *terms, level.log_probs, below.backoffs)
        self.levels.append(level)

    def trie(self) -> Trie:
        levels = self.levels[1:]
        self.levels.clear()
        for level, is_kept, below in zip(levels, self.is_kept, [None, *levels], strict=False):
            if below is not None and not is_kept.all():
                below.children = starts_from(is_kept)[below.children].astype(np.int32)
                level.words, level.log_probs = level.words[is_kept], level.log_probs[is_kept]
                if level is not levels[-1]:
                    level.backoffs, level.children = level.backoffs[is_kept], level.children[np.r_[is_kept, True]]
            np.log(level.log_probs, out=level.log_probs)
            np.log(level.backoffs, out=level.backoffs)
        return joined(levels)


def _discounts(counts: np.ndarray) -> np.ndarray:
    """D for counts of 0, 1, 2, and 3 or more."""
    n = np.zeros(6, np.int32)
    counting.add_counts(counts, 5, n)
    if not n[1:5].all():
        return _FALLBACK_DISCOUNTS
    k = np.arange(1, 4)
    estimates = k - (k + 1) * (n[1] / (n[1] + 2.0 * n[2])) * n[2:5] / n[1:4]
    return np.r_[0, estimates] if (estimates > 0).all() else _FALLBACK_DISCOUNTS
