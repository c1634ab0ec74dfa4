"""p (1 - p) for each entry of a CRF's table, given the loss's gradient there, which is p or p - 1."""

import numpy as np

from chainer_nlp.kernels.runtime.dispatch import Array
from chainer_nlp.kernels.runtime.threads import parallel_kernel, parts_for, share


def to_variances(table: np.ndarray) -> np.ndarray:
    """Overwrite a (tokens, width) table of gradients, and return its columns' sums."""
    sums = np.zeros((parts_for(20 * table.size), table.shape[1] + 16))  # no two threads share a cache line
    _to_variances(len(sums), table, sums)
    return sums.sum(axis=0)[: table.shape[1]]


@parallel_kernel
def _to_variances(part: int, parts: int, table: Array, sums: Array) -> None:
    for t in range(*share(len(table), part, parts)):
        row = table[t]
        for j in range(len(row)):
            row[j] = abs(row[j]) - row[j] * row[j]
            sums[part, j] += row[j]
