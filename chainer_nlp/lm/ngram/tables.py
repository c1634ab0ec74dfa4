"""A trie's arrays: joining them from its orders, and checking those that come from a model file."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from chainer_nlp.errors import InputError
from chainer_nlp.kernels.ngrams.arpa_text import IMPOSSIBLE
from chainer_nlp.kernels.ngrams.trie import MAX_ORDER, Trie, children_of
from chainer_nlp.store.model_file import StoredModel, require
from chainer_nlp.text.vocabulary import START, Vocabulary

LN_10 = math.log(10)
MAX_NGRAMS = 2**31 - 2
_ARRAYS = {"words": np.int32, "log_probs": np.float32, "backoffs": np.float32, "children": np.int32}


@dataclass
class Level:
    """The n-grams of one order, as in a `Trie`. The children count from the start of the next level."""

    words: np.ndarray
    log_probs: np.ndarray
    backoffs: np.ndarray = field(default_factory=lambda: np.empty(0, np.float32))
    children: np.ndarray = field(default_factory=lambda: np.zeros(1, np.int32))


def children_from(contexts: np.ndarray, count: int) -> np.ndarray:
    """Given each n-gram's context, rising, among the `count` n-grams of the order below."""
    return contexts.searchsorted(np.arange(count + 1)).astype(np.int32)


def joined(levels: list[Level]) -> Trie:
    """It empties the levels as it goes, so that no array is in memory twice."""
    ends = np.cumsum([len(level.words) for level in levels]).tolist()
    if ends[-1] > MAX_NGRAMS:
        raise InputError(f"more than {MAX_NGRAMS:,} n-grams; choose a smaller --order, or --prune")
    levels[0].log_probs[START] = IMPOSSIBLE * LN_10
    for level, end in zip(levels, ends, strict=True):
        level.children += end
        level.children = level.children if level is levels[-1] else level.children[:-1]
    arrays = {}
    for name, dtype in _ARRAYS.items():
        arrays[name] = np.empty(sum(len(getattr(level, name)) for level in levels), dtype)
        first = 0
        for part in (vars(level).pop(name) for level in levels):
            arrays[name][first : first + len(part)] = part
            first += len(part)
    return Trie(len(levels), **arrays)


def level_starts(trie: Trie, vocabulary: int) -> list[int]:
    """The first node of each order, and then the number of nodes."""
    starts = [0, vocabulary]
    for _ in range(trie.order - 1):
        starts.append(int(trie.children[starts[-1]]))
    return starts


def _arrays_of(trie: Trie) -> dict[str, np.ndarray]:
    return {name: getattr(trie, name) for name in _ARRAYS}


def stored_model(vocabulary: Vocabulary, trie: Trie) -> StoredModel:
    counts = np.diff(level_starts(trie, len(vocabulary))).tolist()
    header = {"settings": {"arch": "ngram"}, "counts": counts, **vocabulary.header(), "history": []}
    return StoredModel("lm", header, {**_arrays_of(trie), "tokenizer": vocabulary.tokenizer_array()})


def checked_trie(arrays: Mapping[str, np.ndarray], order: int, vocabulary: int) -> Trie:
    """Kernels check no bounds, so every index in a file is checked here."""
    trie = Trie(int(order), *(arrays[name] for name in _ARRAYS))
    require(1 <= trie.order <= MAX_ORDER)
    require(all(arrays[name].dtype == dtype and arrays[name].ndim == 1 for name, dtype in _ARRAYS.items()))
    children = trie.children
    require(len(trie.words) == len(trie.log_probs) == children[-1] and len(children) == len(trie.backoffs) + 1)
    require(children[0] == vocabulary and (children[1:] >= children[:-1]).all())
    require(level_starts(trie, vocabulary)[-2:] == [len(trie.backoffs), len(trie.words)])
    require(trie.words.min() >= 0 and trie.words.max() < vocabulary)
    require(np.isfinite([trie.log_probs.min(), trie.backoffs.min(initial=0), trie.backoffs.max(initial=0)]).all())
    require(trie.log_probs.max() <= 0)
    return trie


def from_interpolated(arrays: Mapping[str, np.ndarray], vocabulary: int) -> Trie:
    """Formats 1 and 2 keep each order's terms apart, under sorted keys `context * vocabulary + word`."""
    levels: list[Level] = []
    lower = np.array([1 / (vocabulary - 1)])
    suffixes = np.zeros(vocabulary, np.int32)
    for n in range(1, len(arrays) // 3 + 1):
        keys, own, gamma = (arrays[f"{n}/{name}"] for name in ("keys", "own", "gamma"))
        require(gamma.shape == (len(levels[-1].words) if levels else 1,) and own.shape == keys.shape)
        require((np.diff(keys, prepend=-1, append=len(gamma) * vocabulary) > 0).all() and (gamma > 0).all())
        contexts, words = np.divmod(keys, vocabulary)
        if levels:
            levels[-1].backoffs = np.log(gamma)
            levels[-1].children = children_from(contexts, len(gamma))
            suffixes = (
                words if n == 2 else children_of(levels[-2].children, levels[-1].words, suffixes[contexts], words)
            )
        require(len(suffixes) == len(keys) and (suffixes >= 0).all() and (own >= 0).all())
        lower = np.minimum(own + gamma[contexts] * lower[suffixes], 1)
        levels.append(Level(words.astype(np.int32), np.log(lower)))
    return checked_trie(_arrays_of(joined(levels)), len(levels), vocabulary)
