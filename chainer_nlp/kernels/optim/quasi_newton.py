"""The passes over memory that L-BFGS and OWL-QN make: two an iteration, however deep the history.

They minimise  f(x) + l2 |x|^2 / 2 + l1 |x|_1.  g is the gradient of all but the L1 term, and p the
pseudo-gradient: the subgradient of everything that lies nearest to zero. `history` (2m, P) holds steps s in even
rows and changes of gradient y in odd rows. The pair of rows that is next to be replaced may serve meanwhile for
the `Trial`. D (P,) is the diagonal that the inverse Hessian starts from; every product with a y is taken under it.
Sums run in vectors over short stretches, and in float64 across them.
"""

from typing import NamedTuple

import numpy as np

from chainer_nlp.kernels.runtime import buffers
from chainer_nlp.kernels.runtime.compiler import inline
from chainer_nlp.kernels.runtime.dispatch import Array
from chainer_nlp.kernels.runtime.threads import parallel_kernel, parts_for, share
from chainer_nlp.kernels.runtime.vectors import (
    VECTOR_BYTES,
    lanes,
    load,
    load_some,
    maximum,
    splat,
    sqrt,
    store,
    sum_lanes,
    where_positive,
    zero_row,
)

_STRETCH = 1024


@inline
def _pseudo_gradient(x: Array, g: Array, l1: float) -> Array:
    at_zero = maximum(g - l1, 0) - maximum(0 - g - l1, 0)
    return where_positive(x, g + l1, where_positive(0 - x, g - l1, at_zero))


@inline
def _magnitude(x: Array) -> Array:
    return maximum(x, 0 - x)


def _parts(x: np.ndarray) -> int:
    return parts_for(100 * len(x))


class Trial(NamedTuple):
    point: Array
    gradient: Array


class Direction(NamedTuple):
    """amounts[0] @ s + scale D (amounts[1] @ y - p),          where s = history[rows] and y = history[rows + 1]"""

    rows: Array
    amounts: Array
    scale: float
    D: Array
    is_projected: bool  # whether its uphill parts are zeroed


@inline
def _along(direction: Direction, history: Array, j: int, end: int, p: Array) -> Array:
    rows, amounts, scale, D, is_projected = direction
    of_s = splat(D, 0)
    of_y = 0 - p
    for i in range(len(rows)):
        of_s += amounts[0, i] * load_some(history, rows[i] * len(D) + j, end - j)
        of_y += amounts[1, i] * load_some(history, (rows[i] + 1) * len(D) + j, end - j)
    total = of_s + scale * load(D, j) * of_y
    return where_positive(0 - total * p, total, splat(D, 0)) if is_projected else total


def to_diagonal(D: Array, floor: float, is_steep: bool, history: Array, rows: Array) -> Array:
    """Turn the curvatures in D into `(floor + D)^-1/2`, or `^-5/8` if it `is_steep`.

    Returns the products of the given y `rows` under it.
    """
    sums = np.zeros((_parts(D), len(rows), len(rows) + 8))
    _to_diagonal(len(sums), D, floor, is_steep, history, rows, sums)
    lower = sums.sum(axis=0)[:, : len(rows)]
    return lower + np.tril(lower, -1).T


@parallel_kernel
def _to_diagonal(
    part: int, parts: int, D: Array, floor: float, is_steep: bool, history: Array, rows: Array, sums: Array
) -> None:
    low, high = share(len(D), part, parts)
    for start in range(low, high, _STRETCH):
        end = min(start + _STRETCH, high)
        for j in range(start, end, lanes(D)):
            root = sqrt(floor + maximum(load(D[:end], j), 0))
            store(D[:end], j, 1 / (root * sqrt(sqrt(root)) if is_steep else root))
        for a in range(len(rows)):
            for b in range(a + 1):
                one, other = history[rows[a], :end], history[rows[b], :end]
                total = splat(D, 0)
                for j in range(start, end, lanes(D)):
                    total += load(one, j) * load(D[:end], j) * load(other, j)
                sums[part, a, b] += sum_lanes(total)


def step(
    history: Array, trial: Trial, x: Array, g: Array, direction: Direction, shrink: float, l1: float, l2: float
) -> Array:
    """Make the trial point a whole step from x, which under L1 never crosses zero. Or, if `shrink` is
    not 0, move it to that share of its distance from x.

    Its gradient starts as the L2 term's. Returns |trial|^2, |trial|_1 and the change p . (trial - x).
    """
    sums = np.zeros((_parts(x), 16))
    _step(len(sums), history, trial, x, g, direction, float(shrink), l1, l2, sums)
    return sums.sum(axis=0)[:3]


@parallel_kernel
def _step(
    part: int, parts: int, history: Array, trial: Trial, x: Array, g: Array, direction: Direction,
    shrink: float, l1: float, l2: float, sums: Array,
) -> None:  # fmt: skip
    low, high = share(len(x), part, parts)
    x_new, g_new = trial
    for start in range(low, high, _STRETCH):
        squares = magnitudes = change = splat(x, 0)
        for j in range(start, min(start + _STRETCH, high), lanes(x)):
            old, p = load(x[:high], j), load(g[:high], j)
            if l1:
                p = _pseudo_gradient(old, p, l1)
            new = old + (shrink * (load(x_new[:high], j) - old) if shrink else _along(direction, history, j, high, p))
            if l1:
                side = where_positive(_magnitude(old), old, 0 - p)
                new = where_positive(
                    side, maximum(new, 0), where_positive(0 - side, 0 - maximum(0 - new, 0), splat(x, 0))
                )
            store(x_new[:high], j, new)
            store(g_new[:high], j, new * l2)
            squares += new * new
            magnitudes += _magnitude(new)
            change += p * (new - old)
        sums[part, 0] += sum_lanes(squares)
        sums[part, 1] += sum_lanes(magnitudes)
        sums[part, 2] += sum_lanes(change)


def record(history: Array, rows: Array, trial: Trial, out: int, D: Array, x: Array, g: Array, l1: float) -> Array:
    """Move x and g to the trial's, and leave s and y in rows `out` and `out + 1`.

    Returns (2, 2m + 1): the products of the new y, and of the new p, with the given `rows`; the last is p D p.
    """
    sums = np.zeros((_parts(x), 2, len(history) + 16))
    recent = buffers.zeros((len(sums), 2, len(history) + 256, VECTOR_BYTES // x.itemsize), x.dtype)
    _record(len(sums), history, rows, trial, out, D, x, g, l1, recent, sums)
    return sums.sum(axis=0)[:, : len(history) + 1]


@parallel_kernel
def _record(
    part: int, parts: int, history: Array, rows: Array, trial: Trial, out: int, D: Array, x: Array, g: Array,
    l1: float, recent: Array, sums: Array,
) -> None:  # fmt: skip
    low, high = share(len(x), part, parts)
    with_y, with_p = recent[part, 0], recent[part, 1]
    for start in range(low, high, _STRETCH):
        squares = splat(x, 0)
        for j in range(start, min(start + _STRETCH, high), lanes(x)):
            old = load(x[:high], j)
            new = load(trial.point[:high], j)
            p = load(trial.gradient[:high], j)
            y = p - load(g[:high], j)
            store(x[:high], j, new)
            store(g[:high], j, p)
            if l1:  # weights that stay at zero say nothing of the curvature along the others
                y = where_positive(_magnitude(old) + _magnitude(new), y, splat(x, 0))
                p = _pseudo_gradient(new, p, l1)
            store(history[out, :high], j, new - old)
            store(history[out + 1, :high], j, y)
            diagonal = load(D[:high], j)
            squares += p * diagonal * p
            for row in rows:
                other = load_some(history, row * len(x) + j, high - j)
                if row % 2:
                    other *= diagonal
                store(with_y[row], 0, load(with_y[row], 0) + other * y)
                store(with_p[row], 0, load(with_p[row], 0) + other * p)
        sums[part, 1, len(history)] += sum_lanes(squares)
        for row in rows:
            for which in range(2):
                sums[part, which, row] += sum_lanes(load(recent[part, which, row], 0))
                zero_row(recent[part, which, row])
