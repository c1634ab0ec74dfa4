"""Clipping's norm and the optimiser's step on the GPU, each in one launch for a whole model."""

import numpy as np

from chainer_nlp.kernels.cuda.launching import THREADS, Grid, Program
from chainer_nlp.kernels.optim.updates import ADAGRAD, ADAM, BETA1, BETA2, EPSILON, SGD, Updates, apply, squared_norm
from chainer_nlp.kernels.runtime.dispatch import Array, array_module, to_host

PROGRAM = Program("updates", SGD=SGD, ADAGRAD=ADAGRAD, BETA1=BETA1, BETA2=BETA2, EPSILON=EPSILON)

_MOST_BLOCKS = 512  # for one parameter
_WEIGHTS_A_BLOCK = 8 * THREADS
_PARAMETER_FIELDS = 7


def _blocks_each(arrays: tuple[Array, ...]) -> int:
    return min(_MOST_BLOCKS, max(array.size for array in arrays) // _WEIGHTS_A_BLOCK + 1)


def _address(array: Array, like: Array) -> int:
    if array.dtype != like.dtype or not array.flags.c_contiguous:
        raise ValueError("a model's weights and gradients must be contiguous, and all of one type")
    return array.data.ptr


@squared_norm.override("cuda")
def _squared_norm(gradients: tuple[Array, ...]) -> float:
    like = gradients[0]
    xp = array_module(like)
    table = np.array([(_address(gradient, like), gradient.size) for gradient in gradients], np.int64)
    each = _blocks_each(gradients)
    sums = xp.empty(each * len(gradients), np.float64)
    PROGRAM.launch("sum_squares", Grid(len(sums), THREADS), like, xp.asarray(table), sums, each)
    return float(to_host(sums).sum())  # in a fixed order, so that every rank clips alike


@apply.override("cuda")
def _apply(updates: Updates, rule: int, rate: float, scale: float, keep: float) -> None:
    like = updates.weights[0]
    fields = []
    listed = []
    listed_at = _PARAMETER_FIELDS * len(updates.weights)
    for weights, state, rows, gradient in zip(*updates, strict=True):
        fields += [_address(array, like) for array in (weights, state, gradient)]
        fields += [*weights.shape, len(rows), listed_at]
        if len(rows) < len(weights):
            listed.append(rows)
            listed_at += len(rows)
    table = array_module(like).asarray(np.concatenate([fields, *listed], dtype=np.int64))
    moves_all = rule == ADAM or keep != 1
    each = _blocks_each(updates.weights if moves_all else updates.gradients)
    PROGRAM.launch(
        "update", Grid(each * len(updates.weights), THREADS),
        like, table, each, int(moves_all), rule, float(rate), float(scale), float(keep),
    )  # fmt: skip
