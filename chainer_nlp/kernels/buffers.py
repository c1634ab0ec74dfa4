"""Recycled arrays. Touching fresh pages costs more than most kernels' arithmetic."""

import collections
import math
import weakref
from typing import Any

import numpy as np

_ALIGNMENT = 64  # a vector that straddles two cache lines costs two loads
_SMALLEST, _LARGEST = 1 << 15, 1 << 27  # bytes; the allocator recycles below, and above is too much to keep
_idle: dict[int, list[memoryview]] = collections.defaultdict(list)
_lent: dict[int, tuple[Any, list[memoryview], memoryview]] = {}


def _give_back(watcher: Any, lent: dict[int, Any] = _lent) -> None:  # bound now, to outlive this module at exit
    _, idle, block = lent.pop(id(watcher))
    idle.append(block)


def _aligned_block(size: int) -> memoryview:
    block = np.empty(size + _ALIGNMENT, np.uint8)
    return block[-block.ctypes.data % _ALIGNMENT :].data


def empty(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """Like `numpy.empty`. The memory is used again once the array and all its views are gone."""
    count = math.prod(shape)
    size = count * np.dtype(dtype).itemsize
    if not _SMALLEST <= size <= _LARGEST:
        return np.empty(shape, dtype)
    size = 1 << (size - 1).bit_length()
    try:
        block = _idle[size].pop()
    except IndexError:
        block = _aligned_block(size)
    # Through frombuffer, views keep `flat` alive; they would otherwise refer to the block directly.
    flat = np.frombuffer(block, dtype, count)
    watcher = weakref.ref(flat, _give_back)
    _lent[id(watcher)] = watcher, _idle[size], block
    return flat.reshape(shape)


def zeros(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    array = empty(shape, dtype)
    array.fill(0)
    return array
