"""Dropout whose mask is a hash of a key for each row and of the column, so that it needs no generator's state."""

import numpy as np

from chainer_nlp.kernels.runtime import buffers
from chainer_nlp.kernels.runtime.compiler import inline
from chainer_nlp.kernels.runtime.dispatch import Array, array_module, overridable
from chainer_nlp.kernels.runtime.threads import parallel_kernel, parts_for, share

GOLDEN = np.uint32(0x9E3779B1)
FIRST = np.uint32(0x85EBCA6B)
SECOND = np.uint32(0xC2B2AE35)


def mixed(x: Array) -> Array:
    """MurmurHash3's finaliser, on a uint32 array."""
    x = (x ^ (x >> 16)) * FIRST
    x = (x ^ (x >> 13)) * SECOND
    return x ^ (x >> 16)


@inline
def _mixed(x: Array) -> Array:
    """The same on one number, which Numba would widen to 64 bits at each step."""
    x = np.uint32(np.uint32(x ^ (x >> 16)) * FIRST)
    x = np.uint32(np.uint32(x ^ (x >> 13)) * SECOND)
    return np.uint32(x ^ (x >> 16))


@overridable
def drop(x: Array, keys: np.ndarray, ratio: float, scale: float) -> Array:
    """Zero a `ratio` of x (N, W), and multiply the rest by `scale / (1 - ratio)`. `keys` (N,) are uint32."""
    xp = array_module(x)
    hashes = mixed(mixed(xp.asarray(keys))[:, None] + xp.arange(x.shape[1], dtype=np.uint32) * GOLDEN)
    return x * (hashes >= int(ratio * 2**32)) * (scale / (1 - ratio))


@drop.override("cpu")
def _drop_on_cpu(x: Array, keys: np.ndarray, ratio: float, scale: float) -> Array:
    y = buffers.empty(x.shape, x.dtype)
    factor = x.dtype.type(scale / (1 - ratio))
    _drop(parts_for(50 * x.size), x, keys, np.uint32(ratio * 2**32), factor, y)
    return y


@parallel_kernel
def _drop(part: int, parts: int, x: Array, keys: Array, threshold: int, factor: float, y: Array) -> None:
    for n in range(*share(len(x), part, parts)):
        source = x[n]
        target = y[n]
        key = _mixed(keys[n])
        for j in range(len(source)):
            kept = _mixed(np.uint32(key + np.uint32(j) * GOLDEN)) >= threshold
            target[j] = source[j] * (factor if kept else np.float32(0))
