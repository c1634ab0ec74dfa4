"""Cutting a corpus into batches."""

import numpy as np

_POOL_BATCHES = 100


def shuffled_batches(lengths: np.ndarray, size: int, rng: np.random.Generator) -> list[np.ndarray]:
    """One epoch's batches of sentence numbers, in random order.

    Sorting within random pools gives batches of like lengths, whose every time step is a full product.
    """
    order = rng.permutation(len(lengths))
    order = order[np.lexsort((lengths[order], np.arange(len(order)) // (size * _POOL_BATCHES)))]
    return [order[size * batch : size * (batch + 1)] for batch in rng.permutation(-(-len(order) // size))]


def runs_of_tokens(lengths: np.ndarray, tokens: int) -> list[np.ndarray]:
    """All sentence numbers in order, cut into runs of about `tokens` tokens."""
    if len(lengths) == 1:
        return [np.arange(1)]
    ends = lengths.cumsum()
    cuts = np.flatnonzero((np.diff(ends // tokens) > 0) & (ends[:-1] > 0)) + 1  # no run is of empty sentences alone
    return np.split(np.arange(len(lengths)), cuts) if len(lengths) else []


def sorted_batches(lengths: np.ndarray, size: int, tokens: int) -> list[np.ndarray]:
    """All sentence numbers, shortest first, in batches of at most `size` sentences and about `tokens` tokens."""
    order = lengths.argsort(kind="stable")
    batches = (order[first : first + size] for first in range(0, len(order), size))
    return [batch[run] for batch in batches for run in runs_of_tokens(lengths[batch], tokens)]
