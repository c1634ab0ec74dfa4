import tracemalloc

import numpy as np

from chainer_nlp.kernels.runtime import buffers


def test_memory_is_recycled_only_once_every_view_is_gone():
    view = buffers.empty((1 << 16,), np.uint8)[5:]
    address = view.ctypes.data - 5
    assert (other := buffers.empty((1 << 16,), np.uint8)).ctypes.data != address
    del view
    assert other.ctypes.data != buffers.empty((1 << 16,), np.uint8).ctypes.data == address


def test_idle_memory_is_given_back():
    buffers.release(0)
    tracemalloc.start()
    arrays = [buffers.empty((1 << 26,), np.uint8) for _ in range(8)]
    del arrays
    buffers.release()
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert kept < 2 * (1 << 26)
