import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chainer_nlp.kernels.runtime import buffers, threads
from chainer_nlp.text.sequences import starts_from


def summed(seed):
    terms, total = np.random.default_rng(seed).integers(9, size=(5, 300)).astype(float), np.empty(300)
    threads.sum_parts(terms, total)
    return bool((total == terms.sum(0)).all())


def test_callers_in_several_threads_each_get_their_own_result():
    threads.set_threads(4)
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(summed, range(2000)))


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_kernels_run_in_a_forked_child():
    threads.set_threads(2)
    assert summed(0)
    assert any(thread.name == "chainer_nlp" for thread in threading.enumerate())
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(summed, [1]).get(60)


@given(st.lists(st.integers(0, 9), min_size=1), st.integers(1, 5))
def test_each_part_is_dealt_adjacent_sequences_longest_first(lengths, parts):
    order, bounds = threads.deal(starts_from(lengths), parts)
    assert (bounds[0], bounds[-1]) == (0, len(lengths))
    for low, high in zip(bounds, bounds[1:]):  # noqa: B905, RUF007
        assert order[low:high].tolist() == sorted(range(low, high), key=lambda s: -lengths[s])


def test_a_buffer_is_reused_only_after_its_last_view_is_gone():
    first = buffers.empty((300, 300), np.float32)
    address, view = first.ctypes.data, first[5:].T[2]
    del first
    assert (second := buffers.empty((300, 300), np.float32)).ctypes.data != address
    del view
    assert buffers.empty(second.shape, np.float32).ctypes.data == address
