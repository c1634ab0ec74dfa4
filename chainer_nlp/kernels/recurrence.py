"""An RNN or LSTM over a batch of whole sequences, with no padding.

    c_t, h_t = cell(inputs[index_t] + W h_(t-1) + b, c_(t-1))

B sequences lie end to end: sequence s is `index[starts[s]:starts[s + 1]]`, N steps in all. Its states,
the initial one first, are rows `starts[s] + s` to `starts[s + 1] + s` of an (N + B, H) array.

    inputs (U, G), W (G, H), b (G,), c0 and h0 (B, H), where G is H or 4H (see `cells`)
    index (N,) and starts (B + 1,) are int64 arrays on the host
"""

import itertools
from typing import Any, NamedTuple

import numpy as np

from chainer_nlp.kernels import buffers, cells, panels
from chainer_nlp.kernels.backend import Array, array_module, tuned_form_of
from chainer_nlp.kernels.simd import add_row, copy_row, lanes, load, store, zero_row
from chainer_nlp.kernels.threads import deal, parallel_kernel, parts_for, share

_ROWS_IN_CACHE = 64


class Layout:
    """Where each sequence's steps and states are."""

    def __init__(self, index: np.ndarray, starts: np.ndarray) -> None:
        self.index, self.starts = index, starts
        self.lengths = starts[1:] - starts[:-1]
        self.first_states = starts[:-1] + np.arange(len(self.lengths))
        self.last_states = self.first_states + self.lengths

    def by_time(self, xp: Any) -> tuple[Array, Array, Array, list[slice]]:
        """For the plain form: the sequences, longest first; and step by step, their steps' and old states' rows.

        The slices cut those rows into time steps, so that the loop uploads nothing and gathers nothing.
        """
        order = np.argsort(-self.lengths, kind="stable")
        t, ranks = np.nonzero(np.arange(self.lengths.max())[:, None] < self.lengths[order])
        steps, cuts = self.starts[order[ranks]] + t, [0, *np.bincount(t).cumsum().tolist()]
        arrays = order, steps, steps + order[ranks]
        return *map(xp.asarray, arrays), [slice(*pair) for pair in itertools.pairwise(cuts)]  # type: ignore[return-value]


class Trace(NamedTuple):
    h: Array  # (N + B, H)
    c: Array  # (N + B, H)
    gates: Array  # (N, G)
    order: Array = None  # how the tuned form dealt the sequences to threads
    bounds: Array = None


class Gradients(NamedTuple):
    inputs: Array
    W: Array
    b: Array
    c0: Array
    h0: Array


def _plain_forward(inputs: Array, W: Array, b: Array, c0: Array, h0: Array, layout: Layout) -> Trace:
    """Its `gates` are in order of time."""
    xp = array_module(inputs)
    order, steps, old, times = layout.by_time(xp)
    gates, c_now, h_now = inputs[xp.asarray(layout.index)[steps]] + b, c0[order], h0[order]
    h_new, c_new = xp.empty((2, len(steps), h0.shape[1]), h0.dtype)
    for now in times:
        z = gates[now]
        z += h_now[: len(z)] @ W.T
        c_new[now], h_new[now] = c_now, h_now = cells.plain_step(z, c_now[: len(z)])
    h, c = xp.empty((2, len(steps) + len(h0), h0.shape[1]), h0.dtype)
    first = xp.asarray(layout.first_states)
    h[first], c[first], h[old + 1], c[old + 1] = h0, c0, h_new, c_new
    return Trace(h, c, gates)


def _plain_backward(
    inputs: Array, W: Array, trace: Trace, d_states: Array, dc_last: Array, dh_last: Array, layout: Layout
) -> Gradients:
    xp = array_module(inputs)
    order, steps, old, times = layout.by_time(xp)
    dc, dh, dz = dc_last[order], dh_last[order], xp.empty_like(trace.gates)
    c_old, c_new, d_new = trace.c[old], trace.c[old + 1], None if d_states is None else d_states[old + 1]
    for now in reversed(times):
        running = slice(now.stop - now.start)
        d_out = dh[running] if d_new is None else dh[running] + d_new[now]
        dc[running], dz[now] = cells.plain_step_back(trace.gates[now], c_old[now], c_new[now], dc[running], d_out)
        dh[running] = dz[now] @ W
    dc0, dh0, d_inputs = xp.empty_like(dc), xp.empty_like(dh), xp.zeros_like(inputs)
    dc0[order], dh0[order] = dc, dh
    if d_states is not None:
        dh0 += d_states[xp.asarray(layout.first_states)]
    xp.add.at(d_inputs, xp.asarray(layout.index)[steps], dz)
    return Gradients(d_inputs, dz.T @ trace.h[old], dz.sum(axis=0), dc0, dh0)


@tuned_form_of(_plain_forward)
def forward(inputs: Array, W: Array, b: Array, c0: Array, h0: Array, layout: Layout) -> Trace:
    steps, (width, hidden) = len(layout.index), W.shape
    h, c = buffers.empty((2, steps + len(h0), hidden), W.dtype)
    gates = buffers.empty((steps, width), W.dtype)
    if width == hidden:
        c[layout.last_states] = c0
    parts = parts_for(2 * steps * W.size, len(h0))
    (order, bounds), packed = deal(layout.starts, parts), panels.pack_weights(W)
    current, z = buffers.empty(h0.shape, W.dtype), buffers.empty((len(h0), width), W.dtype)
    _forward(parts, inputs, layout.index, layout.starts, order, bounds, packed, b, c0, h0, current, z, h, c, gates)
    return Trace(h, c, gates, order, bounds)


@parallel_kernel
def _forward(
    part: int, parts: int, inputs: Array, index: Array, starts: Array, order: Array, bounds: Array, W: Array, b: Array,
    c0: Array, h0: Array, current: Array, z: Array, h: Array, c: Array, gates: Array,
) -> None:  # fmt: skip
    """Row r of `current` holds the latest h of sequence `order[r]`; rows low to high are still running."""
    low, high = bounds[part], bounds[part + 1]
    for r in range(low, high):
        s = order[r]
        copy_row(c0[s], c[starts[s] + s])
        copy_row(h0[s], h[starts[s] + s])
        copy_row(h0[s], current[r])
    for t in range(starts[order[low] + 1] - starts[order[low]] if low < high else 0):
        while starts[order[high - 1]] + t >= starts[order[high - 1] + 1]:
            high -= 1
        for r in range(low, high):
            if (r - low) % _ROWS_IN_CACHE == 0:
                panels.multiply(current[r : min(r + _ROWS_IN_CACHE, high)], W, z[low:])
            n = starts[order[r]] + t
            old = n + order[r]
            for j in range(0, len(b), lanes(b)):
                store(
                    gates[n], j, load(inputs[index[n]], j) + load(z[low + (r - low) % _ROWS_IN_CACHE], j) + load(b, j)
                )
            cells.step(gates[n], c[old], c[old + 1], current[r])
            copy_row(current[r], h[old + 1])


@tuned_form_of(_plain_backward)
def backward(
    inputs: Array, W: Array, trace: Trace, d_states: Array, dc_last: Array, dh_last: Array, layout: Layout
) -> Gradients:
    """`d_states` is the gradient of `trace.h`, or None where only the last states were used."""
    steps, (width, hidden), order, parts = len(layout.index), W.shape, trace.order, len(trace.bounds) - 1
    dz, h_old = buffers.empty((steps, width), W.dtype), buffers.empty((steps, hidden), W.dtype)
    dc, dh, used = dc_last[order], dh_last[order], np.empty(steps, np.int64)
    d_states = trace.h[:0] if d_states is None else d_states
    _backward(parts, layout.index, layout.starts, panels.pack(W), *trace, d_states, dc, dh, dz, h_old, used)
    d_inputs, dW, db = (
        buffers.empty(inputs.shape, W.dtype),
        buffers.empty(W.shape, W.dtype),
        np.zeros(width, W.dtype),
    )
    _into_weights(parts, dz, panels.pack(h_old), used, d_inputs, dW, db)
    rows = order.argsort()
    return Gradients(d_inputs, dW, db, dc[rows], dh[rows])


@parallel_kernel
def _backward(
    part: int, parts: int, index: Array, starts: Array, W: Array, h: Array, c: Array, gates: Array,
    order: Array, bounds: Array, d_states: Array, dc: Array, dh: Array, dz: Array, h_old: Array, used: Array,
) -> None:  # fmt: skip
    """Carry dc and dh back through time. Each step fills the next row of dz, h_old and the inputs `used`."""
    low, end = bounds[part], bounds[part + 1]
    high, row = low, starts[low]
    for t in range(starts[order[low] + 1] - starts[order[low]] - 1 if low < end else -1, -1, -1):
        while high < end and starts[order[high]] + t < starts[order[high] + 1]:
            high += 1
        for r in range(low, high):
            n = starts[order[r]] + t
            old = n + order[r]
            if len(d_states):
                add_row(d_states[old + 1], dh[r])
            cells.step_back(gates[n], c[old], c[old + 1], dc[r], dh[r], dz[row])
            copy_row(h[old], h_old[row])
            used[row] = index[n]
            row += 1
        panels.multiply(dz[row - (high - low) : row], W, dh[low:high])
    if len(d_states):
        for r in range(low, end):
            add_row(d_states[starts[order[r]] + order[r]], dh[r])


@parallel_kernel
def _into_weights(
    part: int, parts: int, dz: Array, h_old: Array, used: Array, d_inputs: Array, dW: Array, db: Array
) -> None:
    low, high = share(len(dW), part, parts)
    for u in range(len(d_inputs)):
        zero_row(d_inputs[u, low:high])
    for n in range(len(used)):  # first, because this order fetches the other cores' rows fastest
        add_row(dz[n, low:high], d_inputs[used[n], low:high])
    for u in range(len(d_inputs)):
        add_row(d_inputs[u, low:high], db[low:high])
    panels.multiply_transposed(dz, low, high, h_old, dW, False)
