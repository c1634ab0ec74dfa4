"""Optimiser steps, in place, with g = scale * gradient. Each also multiplies the old weights by `keep`.

    SGD:      w -= rate g
    AdaGrad:  v += g^2;                                   w -= rate g / (sqrt(v) + eps)
    Adam:     m += (1 - b1)(g - m);  v += (1 - b2)(g^2 - v);  w -= rate m / (sqrt(v) + eps)

The caller folds Adam's bias correction into the rate, as Chainer does.
Adam and decay move every row; otherwise only the rows that have a gradient are visited.
"""

from typing import NamedTuple

import numpy as np

from chainer_nlp.kernels.nn import lookup
from chainer_nlp.kernels.runtime.dispatch import Array, array_module, overridable
from chainer_nlp.kernels.runtime.threads import parallel_kernel, parts_for, share
from chainer_nlp.kernels.runtime.vectors import lanes, load, load_some, splat, sqrt, store, sum_lanes

SGD, ADAGRAD, ADAM = range(3)  # also how many arrays of state each rule keeps
BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8
_WORK_PER_WEIGHT = 60  # a weight's trip from memory, counted in floating-point operations


class Updates(NamedTuple):
    """Each field has an entry for every parameter, so that one call covers a whole model."""

    weights: tuple[Array, ...]  # (R, C)
    states: tuple[Array, ...]  # (rule, R, C): nothing, (v,) or (v, m)
    rows: tuple[np.ndarray, ...]  # the distinct rows that have a gradient, rising, on the host
    gradients: tuple[Array, ...]  # (len(rows), C)


@overridable
def squared_norm(gradients: tuple[Array, ...]) -> float:
    return float(sum((gradient.astype(np.float64) ** 2).sum() for gradient in gradients))


@overridable
def apply(updates: Updates, rule: int, rate: float, scale: float, keep: float) -> None:
    xp = array_module(updates.weights[0])
    for weights, state, host_rows, gradient in zip(*updates, strict=True):
        rows = slice(None) if len(host_rows) == len(weights) else xp.asarray(host_rows)
        g = gradient * scale
        if (rule == ADAM or keep != 1) and len(host_rows) < len(weights):
            rows = slice(None)
            g = lookup.spread(g, host_rows, len(weights))
        if rule == ADAGRAD:
            state[0][rows] += g * g
        elif rule == ADAM:
            state[0][rows] += (1 - BETA2) * (g * g - state[0][rows])
            state[1][rows] += (1 - BETA1) * (g - state[1][rows])
            g = state[1][rows]
        weights[rows] = keep * weights[rows] - rate * (g if rule == SGD else g / (xp.sqrt(state[0][rows]) + EPSILON))


def _parts(gradients: tuple[Array, ...]) -> int:
    return parts_for(_WORK_PER_WEIGHT * sum(gradient.size for gradient in gradients))


@squared_norm.override("cpu")
def _squared_norm_on_cpu(gradients: tuple[Array, ...]) -> float:
    totals = np.empty(_parts(gradients))
    _squares(len(totals), gradients, totals)
    return sum(totals.tolist())


@apply.override("cpu")
def _apply_on_cpu(updates: Updates, rule: int, rate: float, scale: float, keep: float) -> None:
    moves_all = rule == ADAM or keep != 1
    _apply(
        _parts(updates.weights if moves_all else updates.gradients),
        *updates,
        moves_all,
        rule,
        float(rate),
        scale,
        float(keep),
    )


@parallel_kernel
def _squares(part: int, parts: int, gradients: tuple[Array, ...], totals: Array) -> None:
    total = 0.0
    for gradient in gradients:
        for r in range(*share(len(gradient), part, parts)):
            sums = splat(gradient, 0)
            for j in range(0, gradient.shape[1], lanes(gradient)):
                g = load(gradient[r], j)
                sums += g * g
            total += sum_lanes(sums)
    totals[part] = total


@parallel_kernel
def _apply(
    part: int, parts: int, weights: Array, states: Array, rows: Array, gradients: Array,
    moves_all: bool, rule: int, rate: float, scale: float, keep: float,
) -> None:  # fmt: skip
    for p in range(len(weights)):
        w = weights[p]
        state = states[p]
        touched = rows[p]
        gradient = gradients[p]
        low, high = share(len(w) if moves_all else len(touched), part, parts)
        r = np.searchsorted(touched, low) if moves_all else low
        for n in range(low, high):
            row = n if moves_all else touched[n]
            width = w.shape[1] if r < len(touched) and touched[r] == row else 0
            for j in range(0, w.shape[1], lanes(w)):
                g = load_some(gradient, r * width + j, width - j) * scale
                if rule != SGD:
                    v = load(state[0, row], j)
                    if rule == ADAGRAD:
                        v += g * g
                    else:
                        v += (1 - BETA2) * (g * g - v)
                        m = load(state[1, row], j)
                        g = m + (1 - BETA1) * (g - m)
                        store(state[1, row], j, g)
                    store(state[0, row], j, v)
                    g = g / (sqrt(v) + EPSILON)
                store(w[row], j, keep * load(w[row], j) - rate * g)
            r += width > 0
