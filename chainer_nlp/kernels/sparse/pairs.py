"""Moving single numbers between two flat arrays:  target[to[n]] += values[n] * source[of[n]]."""

from typing import NamedTuple

import numpy as np

from chainer_nlp.kernels.runtime.dispatch import Array
from chainer_nlp.kernels.runtime.threads import parallel_kernel, parts_for, share


class Pairs(NamedTuple):
    to: np.ndarray  # uint32; the same number comes only in one run, so that threads can divide them
    of: np.ndarray  # uint32
    values: np.ndarray  # none means that all are 1


def move(pairs: Pairs, source: np.ndarray, target: np.ndarray, add: bool = True) -> None:
    """Unless it is to `add`, it overwrites."""
    if len(pairs.to):
        _move(parts_for(100 * len(pairs.to)), pairs, source.reshape(-1), target.reshape(-1), add)


@parallel_kernel
def _move(part: int, parts: int, pairs: Pairs, source: Array, target: Array, add: bool) -> None:
    to, of, values = pairs
    low, high = share(len(to), part, parts)
    while 0 < low < len(to) and to[low] == to[low - 1]:
        low += 1
    while 0 < high < len(to) and to[high] == to[high - 1]:
        high += 1
    for n in range(np.uint64(low), np.uint64(high)):
        number = source[of[n]] * values[n] if len(values) else source[of[n]]
        target[to[n]] = target[to[n]] + number if add else number
