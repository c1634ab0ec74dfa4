"""From sparse observations and one flat vector of weights to a CRF's tables, and back.

table[row, column of feature f] = sum of  value * w[f]  over the row's observations and their features f
"""

from typing import NamedTuple

import numpy as np

from chainer_nlp.kernels.runtime import buffers
from chainer_nlp.kernels.runtime.compiler import helper, inline, kernel
from chainer_nlp.kernels.runtime.dispatch import Array
from chainer_nlp.kernels.runtime.threads import parallel_kernel, parts_for, split_evenly
from chainer_nlp.kernels.runtime.vectors import lanes, load, load_two, prefetch, splat, store, zero_row

NO_ORIGIN = -1
_AHEAD = np.uint64(16)  # entries, whose rows are on their way from memory


class CSR(NamedTuple):
    """A matrix in compressed sparse rows.

    Row r holds `ids[starts[r]:starts[r + 1]]`, with those `values`; no values means that all are 1.
    """

    starts: np.ndarray
    ids: np.ndarray  # uint32
    values: np.ndarray


class Features(NamedTuple):
    """Observation o owns weights `first[o]` to `first[o + 1]`.

    Weight f belongs in table column `columns[f]`. With no `columns`, an observation has a weight for every tuple of
    labels, and they belong in adjacent columns from `bases[o]` on.
    """

    first: np.ndarray
    bases: np.ndarray
    columns: np.ndarray  # uint32, rising within each observation


class Transposed(NamedTuple):
    """Row u of `matrix` lists the rows in which observation `used[u]` occurs."""

    used: np.ndarray
    matrix: CSR


def transposed(matrix: CSR, observations: int) -> Transposed:
    counts = np.bincount(matrix.ids, minlength=observations)
    used = np.flatnonzero(counts)
    ends = counts.cumsum()
    result = CSR(np.r_[0, ends[used]], np.empty_like(matrix.ids), np.empty_like(matrix.values))
    _transpose(matrix, ends - counts, result)
    return Transposed(used, result)


@kernel
def _transpose(matrix: CSR, places: Array, result: CSR) -> None:
    for row in range(len(matrix.starts) - 1):
        for e in range(matrix.starts[row], matrix.starts[row + 1]):
            place = places[matrix.ids[e]]
            places[matrix.ids[e]] += 1
            result.ids[place] = row
            if len(matrix.values):
                result.values[place] = matrix.values[e]


@inline
def value_of(matrix: CSR, entry: int) -> Array:
    return matrix.values[entry] if len(matrix.values) else np.float32(1)


def only_entries(matrix: CSR, is_kept: np.ndarray) -> CSR:
    kept = np.flatnonzero(is_kept)
    values = matrix.values[kept] if len(matrix.values) else matrix.values
    return CSR(kept.searchsorted(matrix.starts), matrix.ids.take(kept), values)


def table(matrix: CSR, features: Features, origin: int, w: np.ndarray, width: int) -> np.ndarray:
    """(rows, width), in the type of w.

    An `origin` other than NO_ORIGIN promises that each observation o here has a whole row at `w[origin + o * width]`.
    """
    out = buffers.empty((len(matrix.starts) - 1, width), w.dtype)
    if width:
        parts = parts_for(len(matrix.ids) * (100 + 4 * width))
        _table(parts, split_evenly(matrix.starts, parts), matrix, features, origin, w, out)
    return out


@parallel_kernel
def _table(
    part: int, parts: int, bounds: Array, matrix: CSR, features: Features, origin: int, w: Array, out: Array
) -> None:
    fill_rows(matrix, bounds[part], features, origin, w, out[bounds[part] : bounds[part + 1]])


@inline
def _span(starts: Array, row: int) -> tuple[Array, Array]:
    """Unsigned, so that indexing with it needs no test for negative numbers."""
    return np.uint64(starts[row]), np.uint64(starts[row + 1])


@inline
def _sum_of_rows(matrix: CSR, row: int, dense: Array, origin: int, width: int, left_over: int) -> Array:
    """Two vectors of `sum of value * dense[origin + id * width:]`, of whose elements `left_over` exist."""
    if len(matrix.values):  # each call becomes a loop of its own, with no test inside
        return _summed(matrix, row, dense, origin, width, left_over, True)
    return _summed(matrix, row, dense, origin, width, left_over, False)


@inline
def _summed(matrix: CSR, row: int, dense: Array, origin: int, width: int, left_over: int, has_values: bool) -> Array:
    left = right = splat(dense, 0)
    last = np.uint64(len(matrix.ids) - 1)
    for e in range(*_span(matrix.starts, row)):
        coming = origin + matrix.ids[min(e + _AHEAD, last)] * width
        prefetch(dense, coming)
        prefetch(dense, coming + lanes(dense) * (left_over > lanes(dense)))
        prefetch(dense, coming + min(left_over, 2 * lanes(dense)) - 1)
        a, b = load_two(dense, origin + matrix.ids[e] * width, left_over)
        left += matrix.values[e] * a if has_values else a
        right += matrix.values[e] * b if has_values else b
    return left, right


@helper
def fill_rows(matrix: CSR, first_row: int, features: Features, origin: int, w: Array, out: Array) -> None:
    first = features.first
    width = out.shape[1]
    for r in range(len(out)):
        row = out[r]
        if origin >= 0:
            for j in range(0, width, 2 * lanes(w)):
                left, right = _sum_of_rows(matrix, first_row + r, w, origin + j, width, width - j)
                store(row, j, left)
                store(row, j + lanes(w), right)
            continue
        zero_row(row)
        for e in range(*_span(matrix.starts, first_row + r)):
            o = matrix.ids[e]
            value = value_of(matrix, e)
            if len(features.columns):
                for f in range(*_span(first, o)):
                    row[features.columns[f]] += value * w[f]
            else:
                weights = w[first[o] : first[o + 1]]
                target = row[features.bases[o] : features.bases[o] + len(weights)]
                for j in range(0, len(weights), lanes(w)):
                    store(target, j, load(target, j) + value * load(weights, j))


def add_gradient(occurrences: Transposed, features: Features, d_table: np.ndarray, gradient: np.ndarray) -> None:
    """Each weight gathers from the rows where it acts, so that threads share no sum."""
    used, matrix = occurrences
    if len(used):
        parts = parts_for(len(matrix.ids) * (100 + 4 * d_table.shape[1]))
        # Reaching an observation's weights costs about as much as several occurrences.
        bounds = split_evenly(matrix.starts + 6 * np.arange(len(matrix.starts)), parts)
        _gather(parts, bounds, used, matrix, features, d_table, np.empty((parts, 64), d_table.dtype), gradient)


@parallel_kernel
def _gather(
    part: int, parts: int, bounds: Array, used: Array, matrix: CSR, features: Features,
    d_table: Array, scratch: Array, gradient: Array,
) -> None:  # fmt: skip
    sums = scratch[part]
    width = d_table.shape[1]
    step = lanes(d_table)
    for u in range(bounds[part], bounds[part + 1]):
        o = used[u]
        coming = features.first[used[min(u + 8, len(used) - 1)]]
        prefetch(gradient, coming)
        prefetch(gradient, coming + step)
        target = gradient[features.first[o] : features.first[o + 1]]
        if not len(features.columns):
            for j in range(0, len(target), 2 * step):
                left, right = _sum_of_rows(matrix, u, d_table, features.bases[o] + j, width, len(target) - j)
                store(target, j, load(target, j) + left)
                store(target, j + step, load(target, j + step) + right)
            continue
        columns = features.columns[features.first[o] :]
        summed_from = -2 * step
        for f in range(len(target)):
            if columns[f] >= summed_from + 2 * step:
                summed_from = columns[f] // step * step
                left, right = _sum_of_rows(matrix, u, d_table, summed_from, width, width - summed_from)
                store(sums, 0, left)
                store(sums, step, right)
            target[f] += sums[columns[f] - summed_from]
