"""Recycled arrays. Touching fresh pages costs more than most kernels' arithmetic."""

import collections
import math
import os
import threading
import weakref
from typing import Any

import numpy as np

_ALIGNMENT = 64  # a vector that straddles two cache lines costs two loads
_SMALLEST, _LARGEST = (
    1 << 12,
    1 << 27,
)  # bytes; below, aligning would cost more than it saves; above is too much to keep
_IDLE_WHILE_WORKING, _IDLE_BETWEEN_JOBS = 1 << 28, 1 << 26  # bytes


class _Loan(weakref.ref):
    """A weak reference to an array, which remembers the block under it."""

    __slots__ = ("block",)
    block: memoryview


_lock = threading.RLock()
_idle: dict[int, list[memoryview]] = collections.defaultdict(list)  # by size
_lent: dict[int, _Loan] = {}
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: globals().update(_lock=threading.RLock()))  # its holder may be gone
# A loan's callback is this list's `append`. One written in Python would swallow any Ctrl-C that fell into it.
_returned: list[_Loan] = []


def _take_back() -> None:
    while _returned:
        if loan := _lent.pop(id(_returned.pop()), None):  # Ctrl-C may have cut its lending short
            _idle[len(loan.block)].append(loan.block)


def release(keep: int = _IDLE_BETWEEN_JOBS) -> None:
    """Give idle memory back to the system, the largest blocks first, until at most `keep` bytes are left."""
    with _lock:
        _take_back()
        surplus = sum([size * len(blocks) for size, blocks in _idle.items()]) - keep
        for size in sorted(_idle, reverse=True) if surplus > 0 else ():
            while surplus > 0 and _idle[size]:
                surplus -= len(_idle[size].pop())


def _block_of(size: int) -> memoryview:
    with _lock:
        _take_back()
        if _idle[size]:
            return _idle[size].pop()
    release(_IDLE_WHILE_WORKING)
    block = np.empty(size + _ALIGNMENT, np.uint8)
    return block[-block.ctypes.data % _ALIGNMENT :][:size].data


def empty(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """Like `numpy.empty`. The memory is used again once the array and all its views are gone."""
    count = math.prod(shape)
    size = count * np.dtype(dtype).itemsize
    if not _SMALLEST <= size <= _LARGEST:
        return np.empty(shape, dtype)
    block = _block_of(1 << (size - 1).bit_length())
    # Through frombuffer, views keep `flat` alive; they would otherwise refer to the block directly.
    flat = np.frombuffer(block, dtype, count)
    loan = _Loan(flat, _returned.append)
    loan.block = block
    _lent[id(loan)] = loan
    return flat.reshape(shape)


def zeros(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    array = empty(shape, dtype)
    array.fill(0)
    return array
