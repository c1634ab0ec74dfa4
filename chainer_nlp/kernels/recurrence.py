"""An RNN or LSTM over a batch of whole sequences, with no padding.

    c_t, h_t = cell(inputs[index_t] + W h_(t-1) + b, c_(t-1))

B sequences lie end to end: sequence s is `index[starts[s]:starts[s + 1]]`, N steps in all. Its states,
the initial one first, are rows `starts[s] + s` to `starts[s + 1] + s` of an (N + B, H) array. Those of h that the
caller will `keep` are moved to the front, so that they need no copying.

    inputs (U, G), W (D G, H), b (D G,), c0 and h0 (B, H), where G is H or 4H (see `cells`)
    index (N,) and starts (B + 1,) are int64 arrays on the host

D is 1, or 2 for a BiLSTM's directions. Sequence s then has block s % 2 of W and b, and reads rows of `inputs` that are
as even or odd as s is. Sequences 2i and 2i + 1 are equally long.
"""

import itertools
from typing import Any, NamedTuple

import numpy as np

from chainer_nlp.kernels import buffers, cells, panels
from chainer_nlp.kernels.backend import Array, array_module, tuned_form_of
from chainer_nlp.kernels.panels import PackedMatrix
from chainer_nlp.kernels.simd import add_row, copy_row, lanes, load, store, zero_row
from chainer_nlp.kernels.threads import deal, parallel_kernel, parts_for, share
from chainer_nlp.kernels.views import shaped

_ROWS_IN_CACHE = 64


class StepLayout:
    """Where each sequence's steps and states are."""

    def __init__(self, index: np.ndarray, starts: np.ndarray, directions: int = 1, keep: Any = None) -> None:
        """`keep` lists distinct rows of the states."""
        self.index, self.starts, self.directions = index, starts, directions
        self.lengths = starts[1:] - starts[:-1]
        self.first_states = starts[:-1] + np.arange(len(self.lengths))
        self.last_states = self.first_states + self.lengths
        self.h_rows = np.arange(len(index) + len(self.lengths))  # where each state's h is
        if keep is not None:
            others = np.ones(len(self.h_rows), bool)
            others[keep] = False
            self.h_rows[np.concatenate([keep, np.flatnonzero(others)])] = self.h_rows.copy()

    def by_time(self, xp: Any) -> tuple[Array, Array, Array, list[slice]]:
        """For the plain form: the sequences, longest first; and step by step, their steps' and old states' rows.

        The slices cut those rows into time steps, so that the loop uploads nothing and gathers nothing.
        """
        order = np.argsort(-self.lengths, kind="stable")
        t, ranks = np.nonzero(np.arange(self.lengths.max())[:, None] < self.lengths[order])
        steps, cuts = self.starts[order[ranks]] + t, [0, *np.bincount(t).cumsum().tolist()]
        times = [slice(*pair) for pair in itertools.pairwise(cuts)]
        return xp.asarray(order), xp.asarray(steps), xp.asarray(steps + order[ranks]), times

    def by_part(self, parts: int) -> tuple[np.ndarray, np.ndarray]:
        """For the tuned form, as `threads.deal`. A part keeps to one direction, and so to its weights."""
        if self.directions == 1:
            return deal(self.starts, parts)
        order, bounds = deal(self.starts[::2], max(1, parts // 2))
        return np.concatenate([2 * order, 2 * order + 1]), np.concatenate([bounds, bounds[1:] + len(order)])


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


def _by_direction(x: Array, directions: int) -> Array:
    """(D, rows / D, columns), from rows whose directions alternate."""
    return x.reshape(len(x) // directions, directions, x.shape[1]).swapaxes(0, 1)


def _times(x: Array, matrices: Array) -> Array:
    """Each row times the matrix of its direction."""
    return (_by_direction(x, len(matrices)) @ matrices).swapaxes(0, 1).reshape(len(x), matrices.shape[2])


def _plain_forward(
    inputs: Array, W: Array, b: Array, c0: Array, h0: Array, layout: StepLayout, packed: PackedMatrix | None = None
) -> Trace:
    """Its `gates` are in order of time."""
    xp, W_T = array_module(inputs), W.reshape(layout.directions, -1, W.shape[1]).swapaxes(1, 2)
    order, steps, old, times = layout.by_time(xp)
    gates = (inputs[xp.asarray(layout.index)[steps]].reshape(-1, len(b)) + b).reshape(len(steps), inputs.shape[1])
    (h_new, c_new), c_now, h_now = xp.empty((2, len(steps), h0.shape[1]), h0.dtype), c0[order], h0[order]
    for now in times:
        z = gates[now]
        z += _times(h_now[: len(z)], W_T)
        c_new[now], h_new[now] = c_now, h_now = cells.plain_step(z, c_now[: len(z)])
    h, c = xp.empty((2, len(steps) + len(h0), h0.shape[1]), h0.dtype)
    first, h_rows = xp.asarray(layout.first_states), xp.asarray(layout.h_rows)
    h[h_rows[first]], c[first], h[h_rows[old + 1]], c[old + 1] = h0, c0, h_new, c_new
    return Trace(h, c, gates)


def _plain_backward(
    inputs: Array, W: Array, trace: Trace, d_states: Array, dc_last: Array, dh_last: Array, layout: StepLayout
) -> Gradients:
    xp, D = array_module(inputs), layout.directions
    order, steps, old, times = layout.by_time(xp)
    dc, dh, dz = dc_last[order], dh_last[order], xp.empty_like(trace.gates)
    h_rows, d_all = xp.asarray(layout.h_rows), xp.zeros_like(trace.h)
    d_all[: len(d_states)] = d_states
    c_old, c_new, d_new = trace.c[old], trace.c[old + 1], d_all[h_rows[old + 1]]
    for now in reversed(times):
        running = slice(now.stop - now.start)
        d_out = dh[running] + d_new[now]
        dc[running], dz[now] = cells.plain_step_back(trace.gates[now], c_old[now], c_new[now], dc[running], d_out)
        dh[running] = _times(dz[now], W.reshape(D, -1, W.shape[1]))
    dc0, dh0, d_inputs = xp.empty_like(dc), xp.empty_like(dh), xp.zeros_like(inputs)
    dc0[order], dh0[order] = dc, dh
    dh0 += d_all[h_rows[xp.asarray(layout.first_states)]]
    xp.add.at(d_inputs, xp.asarray(layout.index)[steps], dz)
    dW = _by_direction(dz, D).swapaxes(1, 2) @ _by_direction(trace.h[h_rows[old]], D)
    return Gradients(d_inputs, dW.reshape(W.shape), dz.reshape(-1, len(W)).sum(axis=0), dc0, dh0)


@tuned_form_of(_plain_forward)
def forward(
    inputs: Array, W: Array, b: Array, c0: Array, h0: Array, layout: StepLayout, packed: PackedMatrix | None = None
) -> Trace:
    steps, width, hidden, D = len(layout.index), inputs.shape[1], W.shape[1], layout.directions
    h, c = buffers.empty((2, steps + len(h0), hidden), W.dtype)
    gates = buffers.empty((steps, width), W.dtype)
    if width == hidden:
        c[layout.last_states] = c0
    order, bounds = layout.by_part(parts_for(2 * steps * width * hidden, len(h0)))
    weights = (packed or panels.pack_weights(W, D)).panels, b.reshape(D, width)
    scratch = buffers.empty(h0.shape, W.dtype), buffers.empty((len(h0), width), W.dtype)
    places = layout.index, layout.starts, layout.h_rows, order, bounds
    _forward(len(bounds) - 1, inputs, *places, *weights, c0, h0, *scratch, h, c, gates)
    return Trace(h, c, gates, order, bounds)


@parallel_kernel
def _forward(
    part: int, parts: int, inputs: Array, index: Array, starts: Array, h_rows: Array, order: Array, bounds: Array,
    Ws: Array, biases: Array, c0: Array, h0: Array, current: Array, z: Array, h: Array, c: Array, gates: Array,
) -> None:  # fmt: skip
    """Row r of `current` holds the latest h of sequence `order[r]`; rows low to high are still running."""
    low, high, W, b = bounds[part], bounds[part + 1], Ws[part * len(Ws) // parts], biases[part * len(Ws) // parts]
    for r in range(low, high):
        s = order[r]
        copy_row(c0[s], c[starts[s] + s])
        copy_row(h0[s], h[h_rows[starts[s] + s]])
        copy_row(h0[s], current[r])
    for t in range(starts[order[low] + 1] - starts[order[low]] if low < high else 0):
        while starts[order[high - 1]] + t >= starts[order[high - 1] + 1]:
            high -= 1
        for r in range(low, high):
            if (r - low) % _ROWS_IN_CACHE == 0:
                panels.multiply(current[r : min(r + _ROWS_IN_CACHE, high)], W, z[low:])
            n, lateral = starts[order[r]] + t, z[low + (r - low) % _ROWS_IN_CACHE]
            old = n + order[r]
            for j in range(0, len(b), lanes(b)):
                store(gates[n], j, load(inputs[index[n]], j) + load(lateral, j) + load(b, j))
            cells.step(gates[n], c[old], c[old + 1], current[r])
            copy_row(current[r], h[h_rows[old + 1]])


@tuned_form_of(_plain_backward)
def backward(
    inputs: Array, W: Array, trace: Trace, d_states: Array, dc_last: Array, dh_last: Array, layout: StepLayout
) -> Gradients:
    """`d_states` is the gradient of the first rows of `trace.h`."""
    D, width, order, parts = layout.directions, inputs.shape[1], trace.order, len(trace.bounds) - 1
    steps, d_inputs = len(layout.index) // D, buffers.empty(inputs.shape, W.dtype)
    # Where each row of inputs serves one step, that step's dz is its gradient already.
    is_direct = len(inputs) == len(layout.index) and bool(np.bincount(layout.index, minlength=len(inputs)).all())
    dz = d_inputs if is_direct else buffers.empty((D * steps, width), W.dtype)
    used, h_old = (
        np.empty(len(dz), np.int64),
        buffers.empty((D, *panels.shape_for(steps, W.shape[1], W.itemsize)), W.dtype),
    )
    dc, dh, db, dW = dc_last[order], dh_last[order], np.zeros((parts, width), W.dtype), buffers.empty(W.shape, W.dtype)
    places, latest = (
        (layout.index, layout.starts, layout.h_rows, is_direct),
        buffers.empty((len(order), width), W.dtype),
    )
    _backward(parts, *places, panels.pack_blocks(W, D), *trace, d_states, dc, dh, latest, dz, h_old, used, db)
    _into_weights(D * max(1, parts_for(2 * steps * W.size) // D), dz, h_old, used, is_direct, d_inputs, dW)
    rows = order.argsort()
    return Gradients(d_inputs, dW, db.reshape(D, -1, width).sum(axis=1).ravel(), dc[rows], dh[rows])


@parallel_kernel
def _backward(
    part: int, parts: int, index: Array, starts: Array, h_rows: Array, is_direct: bool, Ws: Array,
    h: Array, c: Array, gates: Array, order: Array, bounds: Array, d_states: Array, dc: Array, dh: Array,
    latest: Array, dz: Array, h_old: Array, used: Array, db: Array,
) -> None:  # fmt: skip
    """Carry dc and dh back through time. Each step fills a row of dz, of the inputs `used` and of the packed h_old."""
    low, end, D, d = bounds[part], bounds[part + 1], len(Ws), part * len(Ws) // parts
    high, free_row = low, starts[(low - d * len(order) // D) * D] + d
    for t in range(starts[order[low] + 1] - starts[order[low]] - 1 if low < end else -1, -1, -1):
        while high < end and starts[order[high]] + t < starts[order[high] + 1]:
            high += 1
        for r in range(low, high):
            n = starts[order[r]] + t
            old, row = n + order[r], index[n] if is_direct else free_row
            if h_rows[old + 1] < len(d_states):
                add_row(d_states[h_rows[old + 1]], dh[r])
            cells.step_back(gates[n], c[old], c[old + 1], dc[r], dh[r], latest[r])
            copy_row(latest[r], dz[row])
            add_row(latest[r], db[part])
            panels.set_row(h[h_rows[old]], h_old[d], row // D)
            used[row] = index[n]
            free_row += D
        panels.multiply(latest[low:high], Ws[d], dh[low:high])
    for r in range(low, end):
        first = h_rows[starts[order[r]] + order[r]]
        if first < len(d_states):
            add_row(d_states[first], dh[r])


@parallel_kernel
def _into_weights(
    part: int, parts: int, dz: Array, h_old: Array, used: Array, is_direct: bool, d_inputs: Array, dW: Array
) -> None:
    D, d, width = len(h_old), part * len(h_old) // parts, dz.shape[1]
    low, high = share(width, part % (parts // D), parts // D)
    if not is_direct:
        for u in range(d, len(d_inputs), D):
            zero_row(d_inputs[u, low:high])
        for n in range(d, len(used), D):  # first, because this order fetches the other cores' rows fastest
            add_row(dz[n, low:high], d_inputs[used[n], low:high])
    panels.multiply_transposed(
        shaped(dz, (len(dz) // D, len(dW))), d * width + low, d * width + high, h_old[d], dW, False
    )
