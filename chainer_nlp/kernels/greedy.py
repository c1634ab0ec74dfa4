"""Greedy translation with the article's encoder-decoder, whose formulas are in `mt.encoder_decoder`.

Sources lie end to end in `ids`, already reversed: source s is `ids[starts[s]:starts[s + 1]]`.
"""

from typing import NamedTuple

import numpy as np

from chainer_nlp.kernels import buffers, cells, panels, recurrence
from chainer_nlp.kernels.backend import Array, array_module, to_host, tuned_form_of
from chainer_nlp.kernels.compiler import helper
from chainer_nlp.kernels.simd import add_and_max, add_row, copy_row, lanes, load, store, tanh, zero_row
from chainer_nlp.kernels.threads import deal, parallel_kernel, parts_for

_GROUP = 192  # sentences that a thread takes at a time
_SCORED = 32  # of which this many have their logits in the cache at once


class Weights(NamedTuple):
    """The article's matrices. A row of `sources` is w_ip tanh(w_xi[x]) for one word x."""

    sources: Array
    w_yq: Array
    w_pp: Array
    w_pq: Array
    w_qq: Array
    w_qj: Array
    w_jy: Array
    b_pp: Array
    b_pq: Array
    b_qq: Array
    b_qj: Array
    b_jy: Array


def _plain_prepare(*weights: Array) -> Weights:
    return Weights(*weights)


def _plain_translate(
    w: Weights, ids: np.ndarray, starts: np.ndarray, end: int, limits: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    xp = array_module(w.sources)
    zero = xp.zeros((len(limits), w.w_pq.shape[1]), w.sources.dtype)
    layout = recurrence.Layout(ids, starts)
    trace = recurrence.forward(w.sources, w.w_pp, w.b_pp, zero, zero, layout)
    last = xp.asarray(layout.last_states)
    c, q = cells.plain_step(trace.h[last] @ w.w_pq.T + w.b_pq, trace.c[last])
    words = xp.full((limits.max() + 1, len(limits)), end)
    ended = xp.zeros(len(limits), bool)
    for t in range(limits.max()):
        y = words[t] = (xp.tanh(q @ w.w_qj.T + w.b_qj) @ w.w_jy.T + w.b_jy).argmax(axis=1)
        ended |= y == end
        if t % 8 == 7 and bool(ended.all()):  # seldom, since a GPU has to stop to answer
            break
        c, q = cells.plain_step(w.w_yq[y] + q @ w.w_qq.T + w.b_qq, c)
    rows = to_host(words).T
    lengths = np.minimum((rows == end).argmax(axis=1), limits)
    return rows[np.arange(rows.shape[1]) < lengths[:, None]], lengths


@tuned_form_of(_plain_prepare)
def prepare(*weights: Array) -> Weights:
    """Take the fields of `Weights`, and return them in the form that `translate` reads."""
    matrices = [panels.pack(matrix, transposed=True) for matrix in weights[2:7]]
    return Weights(*weights[:2], *matrices, *weights[7:])


@tuned_form_of(_plain_translate)
def translate(
    w: Weights, ids: np.ndarray, starts: np.ndarray, end: int, limits: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The outputs, laid end to end, and their lengths. Each stops before `end`, or at `limits[s]` words."""
    places = limits.cumsum() - limits
    words, lengths = buffers.empty((int(places[-1] + limits[-1]),), np.int32), np.zeros(len(limits), np.int64)
    parts = parts_for(2 * len(ids) * (w.w_pp.size + w.w_qq.size + w.w_jy.size), len(limits))
    hidden = len(w.b_pq) // 4
    widths = hidden, hidden, 4 * hidden, len(w.b_qj), len(w.b_jy)
    scratch = tuple(buffers.empty((parts, min(_GROUP, len(limits)), width), w.sources.dtype) for width in widths)
    order, bounds = deal(starts, parts)
    _translate(parts, w, ids, starts, order, bounds, end, limits, places, scratch, words, lengths)
    return words[(places - lengths.cumsum() + lengths).repeat(lengths) + np.arange(lengths.sum())], lengths


@parallel_kernel
def _translate(
    part: int, parts: int, w: Weights, ids: Array, starts: Array, order: Array, bounds: Array, end: int, limits: Array,
    places: Array, scratch: Array, words: Array, lengths: Array,
) -> None:  # fmt: skip
    low, high = bounds[part], bounds[part + 1]
    mine = scratch[0][part], scratch[1][part], scratch[2][part], scratch[3][part], scratch[4][part]
    for first in range(low, high, _GROUP):
        group = order[first : min(first + _GROUP, high)]
        _translate_group(w, ids, starts, group, end, limits, places, mine, words, lengths)


@helper
def _translate_group(
    w: Weights, ids: Array, starts: Array, group: Array, end: int, limits: Array, places: Array,
    scratch: Array, words: Array, lengths: Array,
) -> None:  # fmt: skip
    """Row r of each scratch array belongs to sentence `group[r]`; the longest source comes first."""
    c, q, z, j, logits = scratch  # q is the encoder's p until the bridge
    running = len(group)
    for r in range(running):
        zero_row(q[r])
        zero_row(z[r])
        zero_row(c[r])

    for t in range(starts[group[0] + 1] - starts[group[0]]):
        while starts[group[running - 1]] + t >= starts[group[running - 1] + 1]:
            running -= 1
        if t:
            panels.multiply(q[:running], w.w_pp, z)
        for r in range(running):
            add_row(w.sources[ids[starts[group[r]] + t]], z[r])
            add_row(w.b_pp, z[r])
            cells.step(z[r], c[r], c[r], q[r])

    running = len(group)
    panels.multiply(q[:running], w.w_pq, z)
    for r in range(running):
        add_row(w.b_pq, z[r])

    while running:
        for r in range(running):
            cells.step(z[r], c[r], c[r], q[r])
        panels.multiply(q[:running], w.w_qj, j)
        for r in range(running):
            for k in range(0, j.shape[1], lanes(j)):
                store(j[r], k, tanh(load(j[r], k) + load(w.b_qj, k)))
        kept = 0
        for r in range(running):
            if r % _SCORED == 0:
                panels.multiply(j[r : min(r + _SCORED, running)], w.w_jy, logits)
            s, row, y = group[r], logits[r % _SCORED], 0
            top = add_and_max(w.b_jy, row)
            while row[y] < top:
                y += 1
            if y != end and lengths[s] < limits[s]:  # it goes on, in the first free row
                words[places[s] + lengths[s]] = y
                lengths[s] += 1
                group[kept] = s
                copy_row(c[r], c[kept])
                copy_row(q[r], q[kept])
                kept += 1
        running = kept
        panels.multiply(q[:running], w.w_qq, z)
        for r in range(running):
            add_row(w.w_yq[words[places[group[r]] + lengths[group[r]] - 1]], z[r])
            add_row(w.b_qq, z[r])
