"""The recurrence in float64 logarithms, for any scores and for local tables. With max for sum, it is Viterbi's.

    alpha_t[m, y] = scores[t, y] + ln sum_a exp(alpha_(t-1)[a, m] + edges_t[m, a, y])

Marginals run backwards without a beta: each state's probability is shared among the edges that led to it.
"""

import math

import numpy as np

from chainer_nlp.kernels.crf.lattice import IMPOSSIBLE, LabelChain, Lattice, edges_at
from chainer_nlp.kernels.crf.local import sentence_of
from chainer_nlp.kernels.runtime import buffers
from chainer_nlp.kernels.runtime.compiler import helper
from chainer_nlp.kernels.runtime.dispatch import Array
from chainer_nlp.kernels.runtime.threads import parallel_kernel
from chainer_nlp.kernels.runtime.vectors import (
    exp,
    lanes,
    load,
    load_or,
    max_lanes,
    maximum,
    splat,
    store,
    sum_lanes,
    zero_row,
)

SUM, MAXIMUM = range(2)  # how the ways into a state are combined


def scratch_for(edges: np.ndarray, starts: np.ndarray, parts: int) -> tuple[np.ndarray, np.ndarray]:
    """For each part: alpha for the longest sentence, and one position's edges."""
    _, runs, _, padded = edges.shape
    alpha = buffers.empty((parts, int((starts[1:] - starts[:-1]).max()) + 1, runs * padded), np.float64)
    return alpha, buffers.empty((parts, *edges.shape[1:]), np.float64)


def forward_backward(
    chain: LabelChain, scores: Array, edges: Array, local: Array, starts: Array, bounds: Array, weights: Array,
    log_z: Array, d_scores: Array, d_local: Array,
) -> np.ndarray:  # fmt: skip
    """Fill `log_z`. If there are `weights`, fill `d_scores`, add to `d_local`, and return edges' expected counts."""
    parts = len(bounds) - 1
    alpha, scratch = scratch_for(edges, starts, parts)
    shifts = np.empty(alpha.shape[:2])
    gamma = np.zeros((parts, 3, alpha.shape[2]))
    counts = buffers.zeros((parts, *edges.shape), np.float64)
    lattice = chain.lattice(edges.dtype)
    arrays = log_z, d_scores, d_local, counts, alpha, scratch, shifts, gamma
    _run(parts, lattice, scores, edges, local, starts, bounds, weights, *arrays)
    return counts.sum(axis=0)[..., : chain.labels]


@parallel_kernel
def _run(
    part: int, parts: int, lattice: Lattice, scores: Array, edges: Array, local: Array, starts: Array,
    bounds: Array, weights: Array, log_z: Array, d_scores: Array, d_local: Array, counts: Array,
    alpha: Array, scratch: Array, shifts: Array, gamma: Array,
) -> None:  # fmt: skip
    for s in range(bounds[part], bounds[part + 1]):
        low, high = starts[s], starts[s + 1]
        own = sentence_of(local, low, high, part)
        forward(lattice, scores[low:high], edges, own, SUM, alpha[part], scratch[part], shifts[part])
        last = alpha[part, high - low]
        probabilities = gamma[part, (high - low) % 2]
        total = 0.0
        for j in range(0, len(last), lanes(last)):
            total += sum_lanes(exp(load(last, j)))
        log_z[s] = math.log(total)
        for t in range(high - low):
            log_z[s] += shifts[part, t]
        if len(weights):
            for j in range(0, len(last), lanes(last)):
                store(probabilities, j, exp(load(last, j)) * (weights[s] / total))
            _backward(
                lattice, scores[low:high], edges, own, alpha[part], scratch[part], shifts[part],
                gamma[part], d_scores[low:high], d_local[low:high], counts[part],
            )  # fmt: skip


@helper
def forward(
    lattice: Lattice,
    scores: Array,
    edges: Array,
    local: Array,
    combining: int,
    alpha: Array,
    scratch: Array,
    shifts: Array,
) -> None:
    """`alpha[t + 1]` is the formula's alpha_t, less `shifts[:t + 1]`. Maxima need no shifts."""
    _, runs, labels, padded = edges.shape
    for j in range(0, alpha.shape[1], lanes(alpha)):
        store(alpha[0], j, splat(alpha, IMPOSSIBLE))
    alpha[0, 0] = 0
    for t in range(len(scores)):
        old = alpha[t]
        new = alpha[t + 1]
        here = edges_at(lattice, edges, local, t, scratch)
        best = splat(alpha, -math.inf)
        for m in range(runs):
            for j in range(0, padded, lanes(alpha)):
                top = old[lattice.previous[m, 0]] + load(here[m, 0], j)
                place = m * padded + j
                for a in range(1, labels):
                    top = maximum(top, old[lattice.previous[m, a]] + load(here[m, a], j))
                if combining == SUM:
                    total = splat(alpha, 0)
                    for a in range(labels):
                        total += exp(old[lattice.previous[m, a]] + load(here[m, a], j) - top)
                    store(new, place, total)
                    for y in range(place, place + min(lanes(alpha), labels - j)):
                        new[y] = math.log(new[y])
                    top += load(new, place)
                top += maximum(load_or(scores[t], j, IMPOSSIBLE), IMPOSSIBLE)
                store(new, place, top)
                best = maximum(best, top)
        if combining == SUM:  # keeps a long sentence's numbers small, and so precise
            shifts[t] = max_lanes(best)
            for j in range(0, len(new), lanes(alpha)):
                store(new, j, load(new, j) - shifts[t])


@helper
def _backward(
    lattice: Lattice, scores: Array, edges: Array, local: Array, alpha: Array, scratch: Array, shifts: Array,
    gamma: Array, marginals: Array, d_local: Array, counts: Array,
) -> None:  # fmt: skip
    """`gamma[(t + 1) % 2]` holds the probabilities of the states after position t."""
    _, runs, labels, padded = edges.shape
    flows = gamma[2]
    for t in range(len(scores) - 1, -1, -1):
        after = gamma[(t + 1) % 2]
        before = gamma[t % 2]
        here = edges_at(lattice, edges, local, t, scratch)
        zero_row(marginals[t])
        for m in range(runs):
            for j in range(0, padded, lanes(alpha)):
                store(marginals[t], j, load(marginals[t], j) + load(after, m * padded + j))
            for a in range(labels):
                total = splat(alpha, 0)
                count = counts[min(t, lattice.order), m, a]
                start = alpha[t, lattice.previous[m, a]] - shifts[t]
                for j in range(0, padded, lanes(alpha)):
                    path = start + load(here[m, a], j) + load(scores[t], j)
                    flow = load(after, m * padded + j) * exp(path - load(alpha[t + 1], m * padded + j))
                    store(count, j, load(count, j) + flow)
                    store(flows, j, flow)
                    total += flow
                before[lattice.previous[m, a]] = sum_lanes(total)
                for f in range(lattice.shared_factors, len(lattice.reach) if d_local.shape[1] else 0):
                    for y in range(labels if lattice.reach[f] <= t else 0):
                        d_local[t, lattice.picks[f, m, a, y]] += flows[y]
