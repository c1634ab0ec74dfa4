"""Sending a batch's indices to a GPU once, however many layers, passes and search steps read them."""

import functools

import numpy as np

from chainer_nlp.kernels.runtime.dispatch import Array, array_module


def indices_for(like: Array, indices: Array) -> Array:
    """Whole numbers, on the device of `like`. A copy on a GPU is int64 and shared, so it must never be written to."""
    if isinstance(like, np.ndarray) or not isinstance(indices, np.ndarray):
        return indices
    cuda = array_module(like).cuda
    contents = indices.astype(np.int64, copy=False).tobytes()
    return _uploaded(contents, cuda.Device().id, cuda.get_current_stream().ptr).reshape(indices.shape)


@functools.lru_cache(maxsize=64)
def _uploaded(contents: bytes, device: int, stream: int) -> Array:
    import cupy

    return cupy.asarray(np.frombuffer(contents, np.int64).copy())
