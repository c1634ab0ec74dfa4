"""y = x W^T + b, or its tanh, for x (N, I), W (O, I) and b (O,)."""

import numpy as np

from chainer_nlp.kernels import buffers, panels
from chainer_nlp.kernels.backend import Array, array_module, tuned_form_of
from chainer_nlp.kernels.panels import PackedMatrix
from chainer_nlp.kernels.simd import add_row, lanes, load, store, tanh
from chainer_nlp.kernels.threads import parallel_kernel, parts_for, share

_ROWS_IN_CACHE = 48


def _plain_forward(x: Array, W: Array, b: Array, squash: bool, packed: PackedMatrix | None = None) -> Array:
    y = x @ W.T + b
    return array_module(x).tanh(y) if squash else y


def _plain_backward(x: Array, W: Array, dy: Array, squashed: Array) -> tuple[Array, Array, Array]:
    dy = dy if squashed is None else through_tanh(dy, squashed)
    return dy @ W, dy.T @ x, dy.sum(axis=0)


@tuned_form_of(_plain_forward)
def forward(x: Array, W: Array, b: Array, squash: bool, packed: PackedMatrix | None = None) -> Array:
    packed = packed or panels.pack_weights(W)
    y = buffers.empty((len(x), len(W)), x.dtype)
    _forward(parts_for(2 * len(x) * W.size, len(x)), x, packed.panels[0], b, squash, y)
    return y


@parallel_kernel
def _forward(part: int, parts: int, x: Array, W: Array, b: Array, squash: bool, y: Array) -> None:
    low, high = share(len(x), part, parts)
    for n in range(low, high):
        if (n - low) % _ROWS_IN_CACHE == 0:
            panels.multiply(x[n : min(n + _ROWS_IN_CACHE, high)], W, y[n:])
        for j in range(0, len(b), lanes(b)):
            value = load(y[n], j) + load(b, j)
            store(y[n], j, tanh(value) if squash else value)


@tuned_form_of(_plain_backward)
def backward(x: Array, W: Array, dy: Array, squashed: Array) -> tuple[Array, Array, Array]:
    """Return (dx, dW, db). `squashed` is y if there was a tanh, and otherwise None."""
    dx, dW, db = buffers.empty(x.shape, x.dtype), buffers.empty(W.shape, x.dtype), np.zeros(len(W), x.dtype)
    parts = parts_for(4 * len(x) * W.size, len(W))
    if squashed is not None:
        dy = through_tanh(dy, squashed)
    _backward(parts, panels.pack(x), panels.pack(W), dy, dx, dW, db)
    return dx, dW, db


@tuned_form_of(lambda dy, y: dy * (1 - y * y))
def through_tanh(dy: Array, y: Array) -> Array:
    """The gradient of z, given that of y = tanh(z)."""
    dz = buffers.empty(dy.shape, dy.dtype)
    _through_tanh(parts_for(100 * dy.size), dy, y, dz)
    return dz


@parallel_kernel
def _through_tanh(part: int, parts: int, dy: Array, y: Array, dz: Array) -> None:
    for n in range(*share(len(y), part, parts)):
        for j in range(0, y.shape[1], lanes(y)):
            value = load(y[n], j)
            store(dz[n], j, load(dy[n], j) * (1 - value * value))


@parallel_kernel
def _backward(part: int, parts: int, x: Array, W: Array, dy: Array, dx: Array, dW: Array, db: Array) -> None:
    low, high = share(len(dy), part, parts)
    panels.multiply(dy[low:high], W, dx[low:high])
    low, high = share(len(dW), part, parts)
    for n in range(len(dy)):
        add_row(dy[n, low:high], db[low:high])
    panels.multiply_transposed(dy, low, high, x, dW, False)
