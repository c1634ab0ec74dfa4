"""Between some runs of a long vector and a packed copy of them, as ranks exchange an observation's weights.

Run r is `packed[bounds[r]:bounds[r + 1]]`, and as many numbers from `whole[firsts[r]]` on.
"""

from typing import NamedTuple

import numpy as np

from chainer_nlp.kernels.runtime.compiler import kernel
from chainer_nlp.kernels.runtime.dispatch import Array


class Runs(NamedTuple):
    firsts: np.ndarray
    bounds: np.ndarray


def packed(whole: np.ndarray, runs: Runs) -> np.ndarray:
    result = np.empty(runs.bounds[-1], whole.dtype)
    pack(whole, runs, result)
    return result


@kernel
def pack(whole: Array, runs: Runs, packed: Array) -> None:
    for r in range(len(runs.firsts)):
        source = whole[runs.firsts[r] :]
        target = packed[runs.bounds[r] : runs.bounds[r + 1]]
        for j in range(len(target)):
            target[j] = source[j]


@kernel
def add_unpacked(packed: Array, runs: Runs, whole: Array) -> None:
    for r in range(len(runs.firsts)):
        source = packed[runs.bounds[r] : runs.bounds[r + 1]]
        target = whole[runs.firsts[r] :]
        for j in range(len(source)):
            target[j] += source[j]
