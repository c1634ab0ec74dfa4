"""One pass of the averaged perceptron or the passive-aggressive algorithm, a sentence at a time.

    D = features(true labels) - features(best labels);  E = positions where a template sees different labels
    perceptron:  w += D          passive-aggressive:  w += min(c, (E - w.D) / D.D) D

The mean of w after each of T sentences is `w - lag / T`, where `lag` sums each change times the steps before it.
"""

from typing import NamedTuple

import numpy as np

from chainer_nlp.kernels.backend import Array
from chainer_nlp.kernels.compiler import helper, inline, kernel
from chainer_nlp.kernels.crf import logspace, search
from chainer_nlp.kernels.crf.lattice import Chain, Lattice, fill_shared_edges
from chainer_nlp.kernels.crf.sparse import Features, Matrix, fill_rows, value_of


class State(NamedTuple):
    w: np.ndarray
    lag: np.ndarray
    delta: np.ndarray  # zero between sentences


class Sight(NamedTuple):
    """Which labels the templates see."""

    shapes: np.ndarray  # each observation's row of `offsets`
    offsets: np.ndarray  # each distinct list of %y offsets, padded with zeros


def train_on(
    matrices: tuple[Matrix, Matrix, Matrix], starts: np.ndarray, truth: np.ndarray, chain: Chain,
    features: Features, origin: int, sight: Sight, state: State, steps: int, cap: float,
) -> int:  # fmt: skip
    """Train on a block of sentences, `steps` sentences into the run, and return the sum of E.

    `matrices` give the per-token, shared and local tables. A `cap` (c) of 0 means the perceptron.
    `origin` is that of the per-token table (see `sparse.table`).
    """
    longest, edges = int(np.diff(starts).max()), chain.shared_edges(np.zeros(chain.shared_width))
    tables = (
        np.empty((longest, chain.labels)),
        np.empty((1, chain.shared_width)),
        np.empty((longest, chain.local_width)),
    )
    entries = sum(int(np.diff(matrices[kind].starts[starts]).max()) for kind in (0, 2)) + longest * len(matrices[1].ids)
    alpha, here = logspace.scratch_for(edges, starts, 1)
    scratch = edges, alpha[0], here[0], np.empty(1, search.DETOUR), np.zeros((1, longest), np.int32)
    changes = np.empty(2 * entries, np.int64), np.empty(2 * entries)
    lattice = chain.lattice(edges.dtype)
    return _train(
        matrices, starts, truth, lattice, features, origin, sight, state, steps, float(cap), tables, *scratch, *changes
    )


@kernel
def _train(
    matrices: Array, starts: Array, truth: Array, lattice: Lattice, features: Features, origin: int, sight: Sight,
    state: State, steps: int, cap: float, tables: Array,
    edges: Array, alpha: Array, here: Array, queue: Array, guess: Array, touched: Array, D: Array,
) -> int:  # fmt: skip
    total_errors, stale = 0, True
    for s in range(len(starts) - 1):
        low, length = starts[s], starts[s + 1] - starts[s]
        if stale:
            fill_rows(matrices[1], 0, features, -1, state.w, tables[1])
            fill_shared_edges(lattice, tables[1][0], edges)
        fill_rows(matrices[0], low, features, origin, state.w, tables[0][:length])
        fill_rows(matrices[2], low, features, -1, state.w, tables[2][:length])
        search.search(lattice, tables[0][:length], edges, tables[2][:length], alpha, here, queue, guess, 0)
        errors, count = _compare(
            matrices, low, truth[low : low + length], guess[0], lattice.labels, features, sight, state.delta, touched
        )
        total_errors, stale = total_errors + errors, errors > 0

        margin = norm = 0.0
        for i in range(count):  # a feature listed twice has its whole change at its first mention
            D[i], state.delta[touched[i]] = state.delta[touched[i]], 0
            margin += state.w[touched[i]] * D[i]
            norm += D[i] * D[i]
        if norm > 0:
            size = min(cap, (errors - margin) / norm) if cap else 1.0
            for i in range(count):
                state.w[touched[i]] += size * D[i]
                state.lag[touched[i]] += (steps + s) * size * D[i]
    return total_errors


@helper
def _compare(
    matrices: Array, low: int, truth: Array, guess: Array, labels: int, features: Features, sight: Sight,
    delta: Array, touched: Array,
) -> tuple[int, int]:  # fmt: skip
    """Add D to `delta` and list its features in `touched`. Return E, and the length of that list."""
    errors = count = 0
    for t in range(len(truth)):
        wrong = False
        for offsets in sight.offsets:
            wrong |= _tuple_at(truth, t, offsets, labels) != _tuple_at(guess, t, offsets, labels)
        errors += wrong
        for kind in range(3 if wrong else 0):
            matrix, row = matrices[kind], 0 if kind == 1 else low + t
            for e in range(matrix.starts[row], matrix.starts[row + 1]):
                o = matrix.ids[e]
                offsets = sight.offsets[sight.shapes[o]]
                right, chosen = _tuple_at(truth, t, offsets, labels), _tuple_at(guess, t, offsets, labels)
                if right == chosen:
                    continue
                for sign in (1.0, -1.0):
                    f = _feature(features, o, right if sign > 0 else chosen)
                    if f >= 0:
                        delta[f] += sign * value_of(matrix, e)
                        touched[count] = f
                        count += 1
    return errors, count


@inline
def _tuple_at(path: Array, t: int, offsets: Array, labels: int) -> int:
    """The labels at `offsets` as one number, or -1 where the template does not act."""
    if t + offsets[0] < 0:
        return -1
    number = 0
    for offset in offsets:
        number = number * labels + path[t + offset]
        if offset == 0:
            break
    return number


@inline
def _feature(features: Features, o: int, label_tuple: int) -> int:
    if not len(features.columns):
        return features.first[o] + label_tuple if features.first[o + 1] > features.first[o] else -1
    for f in range(features.first[o], features.first[o + 1]):
        if features.columns[f] == features.bases[o] + label_tuple:
            return f
    return -1
