"""The layers of a network that a compiled search runs, a few rows at a time."""

from typing import NamedTuple

from chainer_nlp.kernels.nn import cells
from chainer_nlp.kernels.nn.linear import add_bias
from chainer_nlp.kernels.products import panels
from chainer_nlp.kernels.runtime import work_sharing
from chainer_nlp.kernels.runtime.compiler import helper
from chainer_nlp.kernels.runtime.dispatch import Array
from chainer_nlp.kernels.runtime.threads import share
from chainer_nlp.kernels.runtime.vectors import lanes

_BYTES_A_THREAD = 50_000  # of weights, which repay handing a product's part to another core


class Layer(NamedTuple):
    W: Array  # packed, for each direction
    b: Array


class Team(NamedTuple):
    """The threads that share each product, where a search has too few sentences to share those."""

    board: Array
    size: int


@helper
def _multiply_part(part: int, parts: int, x: Array, W: Array, out: Array) -> None:
    first, end = share(len(W), part, parts)
    panels.multiply_by_some(x, W, first, end, out)


_make_job = work_sharing.job_maker(_multiply_part)


@helper
def multiply(team: Team, x: Array, W: Array, out: Array) -> None:
    parts = max(1, min(team.size, W.size * W.itemsize // _BYTES_A_THREAD))
    work_sharing.run_job(team.board, parts, _make_job((x, W, out)))


@helper
def linear(team: Team, x: Array, layer: Layer, squash: bool, y: Array) -> None:
    """`y[:len(x)] = x W^T + b`, or its tanh."""
    multiply(team, x, layer.W[0], y)
    for n in range(len(x)):
        add_bias(layer.b, squash, y[n])


@helper
def lstm(inputs: Array, lateral: Array, b: Array, gates: Array, c_old: Array, c: Array, h: Array) -> None:
    """One row's step. `gates` is scratch, and may be `inputs`."""
    for j in range(0, len(gates), lanes(gates)):
        cells.add_up(inputs, lateral, b, gates, j)
    cells.step(cells.LSTM, gates, c_old, c, h)
