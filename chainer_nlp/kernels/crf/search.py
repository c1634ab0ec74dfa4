"""The n best labellings, exactly; the best alone is Viterbi's.

After the forward pass, the best way into every state is known. So each labelling is an earlier one's tail, one
detour, and then the best way back to the start. Following a labelling back lists the detours from it.

Among equal scores, the best labelling has the smallest last k labels, and then the smallest earlier labels from
right to left, as in Pocket CRF.
"""

import math
from typing import NamedTuple

import numpy as np

from chainer_nlp.errors import InputError
from chainer_nlp.kernels.backend import Array, to_host
from chainer_nlp.kernels.compiler import helper, inline
from chainer_nlp.kernels.crf import logspace
from chainer_nlp.kernels.crf.lattice import IMPOSSIBLE, Chain, Lattice, edge_score
from chainer_nlp.kernels.crf.partition import Tables
from chainer_nlp.kernels.threads import parallel_kernel, parts_for, split_evenly

MAX_BEST = 10_000
DETOUR = np.dtype([("score", np.float64), ("parent", np.int64), ("position", np.int64), ("state", np.int64)])


class Best(NamedTuple):
    labels: np.ndarray  # (n, N)
    scores: np.ndarray  # (B, n)
    found: np.ndarray  # (B,): fewer than n where fewer labellings are possible


def best_labellings(tables: Tables, chain: Chain, starts: np.ndarray, n: int = 1) -> Best:
    """The search is sequential, so it runs on the host wherever the tables are."""
    if not 1 <= n <= MAX_BEST:
        raise InputError(f"the number of best labellings must be from 1 to {MAX_BEST:,}, not {n}")
    scores, shared, local = (to_host(table).astype(np.float64, copy=False) for table in tables)
    edges, count = chain.shared_edges(shared), len(starts) - 1
    parts = parts_for(len(scores) * (2000 + 8 * edges[0].size), count)
    best = Best(np.zeros((n, len(scores)), np.int32), np.zeros((count, n)), np.empty(count, np.int64))
    scratch = *logspace.scratch_for(edges, starts, parts), np.empty((parts, n + 2), DETOUR)
    _run(parts, chain.lattice(edges.dtype), scores, edges, local, starts, split_evenly(starts, parts), *best, *scratch)
    return best


@parallel_kernel
def _run(
    part: int, parts: int, lattice: Lattice, scores: Array, edges: Array, local: Array, starts: Array,
    bounds: Array, labels: Array, totals: Array, found: Array, alpha: Array, scratch: Array, queues: Array,
) -> None:  # fmt: skip
    for s in range(bounds[part], bounds[part + 1]):
        low, high, queue = starts[s], starts[s + 1], queues[part, : len(labels)]
        found[s] = search(
            lattice, scores[low:high], edges, local[low:high], alpha[part], scratch[part], queue, labels, low
        )
        for rank in range(found[s]):
            totals[s, rank] = queue[rank].score


@helper
def search(
    lattice: Lattice, scores: Array, edges: Array, local: Array, alpha: Array, scratch: Array,
    queue: Array, labels: Array, first: int,
) -> int:  # fmt: skip
    """Write a sentence's `len(queue)` best labellings from `labels[:, first]` on, and return how many there are."""
    logspace.forward(lattice, scores, edges, local, alpha, scratch, alpha[0, :0])
    length, (_, runs, L, padded) = len(scores), edges.shape
    size = 0
    for m in range(runs):
        for y in range(L):
            size = _offer(queue, 0, size, alpha[length, m * padded + y], -1, length - 1, m * L + y)
    rank = 0
    while rank < size:
        detour, path = queue[rank], labels[rank, first:]
        for t in range(detour.position + 1, length):
            path[t] = labels[detour.parent, first + t]
        m, y = detour.state // L, detour.state % L
        for t in range(detour.position, -1, -1):
            path[t] = y
            choices = L if t >= lattice.order else 1  # labels before the sentence are all 0
            top, chosen = -math.inf, 0
            for a in range(choices):
                way = alpha[t, lattice.previous[m, a]] + edge_score(lattice, edges, local, t, m, a, y)
                if way > top:
                    top, chosen = way, a
            for a in range(choices if rank + 1 < len(queue) else 0):
                if a != chosen:
                    way = alpha[t, lattice.previous[m, a]] + edge_score(lattice, edges, local, t, m, a, y)
                    size = _offer(queue, rank + 1, size, detour.score - (top - way), rank, t - 1, a * runs + m)
            m, y = divmod(chosen * runs + m, L) if runs > 1 else (0, chosen)
        rank += 1
    return size


@inline
def _offer(queue: Array, low: int, size: int, score: float, parent: int, position: int, state: int) -> int:
    """Insert into `queue[low:size]`, which is sorted and drops its worst when full. Return the new size."""
    if not score > IMPOSSIBLE / 2 or (size == len(queue) and score <= queue[size - 1].score):
        return size
    place = min(size, len(queue) - 1)
    while place > low and queue[place - 1].score < score:
        queue[place] = queue[place - 1]
        place -= 1
    entry = queue[place]
    entry.score, entry.parent, entry.position, entry.state = score, parent, position, state
    return min(size + 1, len(queue))
