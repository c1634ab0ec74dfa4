"""Finding what a batch repeats, so that it is computed once."""

import numpy as np

from chainer_nlp.kernels.runtime import buffers
from chainer_nlp.kernels.runtime.compiler import kernel
from chainer_nlp.kernels.runtime.dispatch import Array, array_module, overridable
from chainer_nlp.kernels.runtime.threads import parallel_kernel, parts_for, share
from chainer_nlp.kernels.runtime.uploads import indices_for
from chainer_nlp.kernels.runtime.vectors import add_row, copy_row, zero_row


def distinct(ids: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """`numpy.unique(ids, return_inverse=True)` for ids below `size`, without the sort."""
    words, rows = np.empty((2, len(ids)), np.int64)
    return words[: _distinct(ids.astype(np.int64, copy=False), np.zeros(size, np.int32), words, rows)], rows


@kernel
def _distinct(ids: np.ndarray, places: np.ndarray, words: np.ndarray, rows: np.ndarray) -> int:
    for word in ids:
        places[word] = 1
    count = 0
    for word in range(len(places)):
        if places[word]:
            words[count], places[word] = word, count
            count += 1
    for n in range(len(ids)):
        rows[n] = places[ids[n]]
    return count


def first_with_same_prefix(ids: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """For each place in some sequences, the first place that has the same ids before it in its own sequence."""
    firsts, child, sibling = np.full((3, len(ids)), -1)
    _walk_trie(ids.astype(np.int64, copy=False), starts, firsts, child, sibling)
    return firsts


@kernel
def _walk_trie(ids: np.ndarray, starts: np.ndarray, firsts: np.ndarray, child: np.ndarray, sibling: np.ndarray) -> None:
    """A node is the first place with its prefix, so the edge into node n reads `ids[n - 1]`. The root is 0."""
    for s in range(len(starts) - 1):
        node = 0
        for n in range(starts[s], starts[s + 1]):
            if n > starts[s]:
                parent = node
                node = child[node]
                while node >= 0 and ids[node - 1] != ids[n - 1]:
                    node = sibling[node]
                if node < 0:
                    node = n
                    sibling[n] = child[parent]
                    child[parent] = n
            firsts[n] = node


def _in_groups(rows: np.ndarray) -> np.ndarray:
    return rows if rows.ndim == 2 else rows.reshape(-1, 1)


@overridable
def take(table: Array, rows: np.ndarray) -> Array:
    """`table[rows]`, for a contiguous (V, W) table and int64 rows, here or on the host. Rows (N, K) give sums of K."""
    taken = table[indices_for(table, rows)]
    return taken if rows.ndim == 1 else taken.sum(axis=1)


@take.override("cpu")
def _take_on_cpu(table: Array, rows: np.ndarray) -> Array:
    taken = buffers.empty((len(rows), table.shape[1]), table.dtype)
    _take(parts_for(100 * taken.size), table, _in_groups(rows), taken)
    return taken


@parallel_kernel
def _take(part: int, parts: int, table: Array, rows: Array, taken: Array) -> None:
    for n in range(*share(len(rows), part, parts)):
        copy_row(table[rows[n, 0]], taken[n])
        for k in range(1, rows.shape[1]):
            add_row(table[rows[n, k]], taken[n])


@overridable
def zeros(like: Array, height: int) -> Array:
    """A table as wide as `like`. Each core clears the rows that `add_to_rows` will give it."""
    return array_module(like).zeros((height, like.shape[1]), like.dtype)


@zeros.override("cpu")
def _zeros_on_cpu(like: Array, height: int) -> Array:
    table = buffers.empty((height, like.shape[1]), like.dtype)
    _clear(parts_for(20 * table.size), table)
    return table


@parallel_kernel
def _clear(part: int, parts: int, table: Array) -> None:
    for row in range(*share(len(table), part, parts)):
        zero_row(table[row])


def spread(taken: Array, rows: np.ndarray, height: int) -> Array:
    """The transpose of `take`: a table of zeros, with each `taken[n]` added to row `rows[n]`."""
    table = zeros(taken, height)
    add_to_rows(taken, rows, table)
    return table


@overridable
def add_to_rows(taken: Array, rows: np.ndarray, table: Array) -> None:
    array_module(taken).add.at(table, indices_for(table, _in_groups(rows)), taken[:, None])


@add_to_rows.override("cpu")
def _add_to_rows_on_cpu(taken: Array, rows: np.ndarray, table: Array) -> None:
    _add_to_rows(parts_for(100 * taken.size), taken, _in_groups(rows), table)


@parallel_kernel
def _add_to_rows(part: int, parts: int, taken: Array, rows: Array, table: Array) -> None:
    low, high = share(len(table), part, parts)
    for n in range(len(rows)):
        for k in range(rows.shape[1]):
            if low <= rows[n, k] < high:
                add_row(taken[n], table[rows[n, k]])
