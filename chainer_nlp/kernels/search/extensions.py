"""The best extensions of each source's hypotheses, in one step of beam search.

    total[n, y] = log_probs[n] + ln softmax(logits[n])[y]          logits (N, V)

Source s owns rows `starts[s]` to `starts[s + 1]`, and keeps its `room[s]` best (row, word), best first. Ties go to the
earlier row, and then to the smaller word. No row may take the word `banned`; where `must_end[s]`, only `end`.
"""

import math
from typing import NamedTuple

import numpy as np

from chainer_nlp.kernels.runtime.compiler import helper, inline
from chainer_nlp.kernels.runtime.dispatch import Array, array_module, overridable, to_host
from chainer_nlp.kernels.runtime.threads import parallel_kernel, parts_for, split_evenly
from chainer_nlp.kernels.runtime.vectors import exp, lanes, load, load_or, max_lanes, maximum, splat, store, sum_lanes
from chainer_nlp.kernels.search import heaps

LEAST_PROBABILITY = float(np.finfo(np.float32).tiny)  # of an ensemble's, whose members' may all round to 0


class Beams(NamedTuple):
    """On the host."""

    log_probs: np.ndarray  # (N,) float64
    starts: np.ndarray  # (S + 1,)
    room: np.ndarray  # (S,)
    must_end: np.ndarray  # (S,) bool


class Extensions(NamedTuple):
    """On the host, source after source."""

    parents: np.ndarray  # rows
    words: np.ndarray
    totals: np.ndarray


@overridable
def best_extensions(logits: Array, beams: Beams, banned: int, end: int) -> Extensions:
    xp = array_module(logits)
    rows, size = logits.shape
    owners = np.arange(len(beams.room)).repeat(np.diff(beams.starts))
    top = logits.max(axis=1, keepdims=True)
    gains = logits - top - xp.log(xp.exp(logits - top).sum(axis=1, keepdims=True))
    gains[:, banned] = -math.inf
    is_cut_off = xp.asarray(beams.must_end[owners][:, None]) & (xp.arange(size) != end)
    gains = xp.where(is_cut_off, -math.inf, gains)

    # Only each row's best words go to the host.
    best = xp.argsort(-gains, axis=1, kind="stable")[:, : int(beams.room.max())]
    totals = (beams.log_probs[:, None] + to_host(xp.take_along_axis(gains, best, axis=1))).ravel()
    parents = np.arange(rows).repeat(best.shape[1])
    order = np.lexsort((-totals, owners[parents]))
    sources = owners[parents[order]]
    ranks = np.arange(len(order)) - beams.starts[sources] * best.shape[1]
    order = order[(ranks < beams.room[sources]) & (totals[order] > -math.inf)]
    return Extensions(parents[order], to_host(best).ravel()[order], totals[order])


@best_extensions.override("cpu")
def _best_extensions_on_cpu(logits: Array, beams: Beams, banned: int, end: int) -> Extensions:
    shape = len(beams.room), int(beams.room.max())
    totals = np.full(shape, -math.inf)
    codes = np.zeros(shape, np.int64)
    parts = parts_for(50 * logits.size, len(beams.room))
    _choose(parts, split_evenly(beams.starts, parts), logits, beams, banned, end, totals, codes)
    found = totals > -math.inf
    return Extensions(*np.divmod(codes[found], logits.shape[1]), totals[found])


@parallel_kernel
def _choose(
    part: int,
    parts: int,
    bounds: Array,
    logits: Array,
    beams: Beams,
    banned: int,
    end: int,
    totals: Array,
    codes: Array,
) -> None:
    for s in range(bounds[part], bounds[part + 1]):
        best, best_codes = totals[s, : beams.room[s]], codes[s, : beams.room[s]]
        for n in range(beams.starts[s], beams.starts[s + 1]):
            largest = splat(logits, -math.inf)
            for j in range(0, logits.shape[1], lanes(logits)):
                largest = maximum(largest, load_or(logits[n], j, -math.inf))
            top = max_lanes(largest)
            offer_words(logits[n], top, n, beams.log_probs[n], banned, end, beams.must_end[s], best, best_codes)
        heaps.sort(best, best_codes)


@helper
def offer_words(
    row: Array, top: float, n: int, log_prob: float, banned: int, end: int, must_end: bool, best: Array, codes: Array
) -> None:
    """Offer a heap the extensions of hypothesis n, given its logits and their largest. A code is `n * V + word`."""
    if log_prob <= best[0]:
        return
    mass = splat(row, 0)
    for j in range(0, len(row), lanes(row)):
        mass += exp(load_or(row, j, -math.inf) - top)
    offset = log_prob - (top + math.log(sum_lanes(mass)))
    if must_end:
        heaps.offer(best, codes, offset + row[end], n * len(row) + end)
    elif offset + top > best[0]:
        _offer_row(row, False, offset, n * len(row), banned, best, codes)


@helper
def add_softmax(row: Array, top: float, share: float, has_begun: bool, mean: Array) -> None:
    """Add a `share` of the logits' softmax to an ensemble's `mean`, which may be the row itself. It uses the row up."""
    mass = splat(row, 0)
    for j in range(0, len(row), lanes(row)):
        value = exp(load_or(row, j, -math.inf) - top)
        store(row, j, value)
        mass += value
    factor = share / sum_lanes(mass)
    for j in range(0, len(row), lanes(row)):
        value = load(row, j) * factor
        store(mean, j, value + load(mean, j) if has_begun else value)


@helper
def offer_probabilities(
    row: Array, n: int, log_prob: float, banned: int, end: int, must_end: bool, best: Array, codes: Array
) -> None:
    """Like `offer_words`. Only the few probabilities that could be good enough need their logarithms."""
    if must_end:
        heaps.offer(best, codes, log_prob + _gain(row[end], True), n * len(row) + end)
    else:
        _offer_row(row, True, log_prob, n * len(row), banned, best, codes)


@inline
def _gain(value: float, is_probability: bool) -> float:
    return math.log(max(value, LEAST_PROBABILITY)) if is_probability else value


@inline
def _offer_row(
    row: Array, has_probabilities: bool, offset: float, first_code: int, banned: int, best: Array, codes: Array
) -> None:
    step = lanes(row)
    for j in range(0, len(row), 4 * step):  # most stretches hold nothing good enough
        stretch = load_or(row, j, -math.inf)
        for i in range(1, 4):
            stretch = maximum(stretch, load_or(row, j + i * step, -math.inf))
        if offset + _gain(max_lanes(stretch), has_probabilities) > best[0]:
            for word in range(j, min(j + 4 * step, len(row))):
                if word != banned:
                    heaps.offer(best, codes, offset + _gain(row[word], has_probabilities), first_code + word)
