"""SGD, AdaGrad and Adam with clipping, fused, and sparse where that is exact."""

import math
from collections.abc import Callable
from typing import Any

import chainer
import numpy as np

from chainer_nlp.kernels import lookup, updates
from chainer_nlp.kernels.backend import Array, contiguous
from chainer_nlp.links import Embedding

_RULES = {"sgd": updates.SGD, "adagrad": updates.ADAGRAD, "adam": updates.ADAM}


class FusedOptimizer(chainer.Optimizer):
    """Takes the same steps as Chainer's optimiser of that name under a `GradientClipping(clip)` hook.

    Each step also takes `lr * weight_decay` of every weight away, as AdamW does.
    """

    def __init__(self, name: str, lr: float, clip: float, weight_decay: float = 0) -> None:
        self.rule, self.lr, self.clip, self.weight_decay = _RULES[name], lr, clip, weight_decay

    def setup(self, link: chainer.Link) -> "FusedOptimizer":
        super().setup(link)
        self.parameters = {name[1:]: parameter for name, parameter in sorted(link.namedparams())}
        self.tables = {f"{name[1:]}/W": table for name, table in link.namedlinks() if isinstance(table, Embedding)}
        self.state = {
            name: link.xp.zeros((self.rule, *_as_matrix(parameter.array).shape), parameter.dtype)
            for name, parameter in self.parameters.items()
        }
        self.every_row = {name: np.arange(state.shape[1]) for name, state in self.state.items()}
        return self

    def update(self, lossfun: Callable[..., chainer.Variable], *args: Any, divisor: float = 1) -> float:
        """Step along the gradient of `lossfun(*args) / divisor`, and return the undivided loss.

        Raises FloatingPointError, with nothing changed, if the loss or its gradient is not finite.
        """
        loss, steps = self._differentiate(lossfun, args)
        norm = math.sqrt(updates.squared_norm(steps.gradients)) / divisor
        if not math.isfinite(loss + norm):
            raise FloatingPointError("the loss or its gradient is not finite")
        self.t += 1
        rate = self.lr
        if self.rule == updates.ADAM:
            rate *= math.sqrt(1 - updates.BETA2**self.t) / (1 - updates.BETA1**self.t)
        updates.apply(
            steps, self.rule, rate, self.clip / max(norm, self.clip) / divisor, 1 - self.lr * self.weight_decay
        )
        return loss

    def _differentiate(self, lossfun: Callable[..., Any], args: Any) -> tuple[float, updates.Updates]:
        for parameter in self.parameters.values():
            parameter.cleargrad()
        for table in self.tables.values():
            table.lookups = []
        try:
            loss = lossfun(*args)
            loss.backward()
            rows, gradients = zip(*map(self._gradient_of, self.parameters), strict=True)
            weights = tuple(_as_matrix(parameter.array) for parameter in self.parameters.values())
            return float(loss.array), updates.Updates(weights, tuple(self.state.values()), rows, gradients)
        finally:
            for table in self.tables.values():
                table.lookups = None

    def _gradient_of(self, name: str) -> tuple[np.ndarray, Array]:
        """The rows that have a gradient, and theirs."""
        parameter = self.parameters[name]
        gradient = parameter.grad
        if name in self.tables:
            touched = [(rows, x.grad) for rows, x in self.tables[name].lookups or [] if x.grad is not None]
        else:
            touched = []
        # Adam and decay move rows that have no gradient, and a table that is also used whole has a gradient everywhere.
        if len(touched) == 1 and gradient is None and self.rule != updates.ADAM and not self.weight_decay:
            return touched[0][0], contiguous(touched[0][1])
        if gradient is None:
            gradient = lookup.zeros(_as_matrix(parameter.array), len(self.every_row[name]))
        gradient = contiguous(gradient)
        for rows, part in touched:
            lookup.add_to_rows(contiguous(part), rows, gradient)
        return self.every_row[name], _as_matrix(gradient)


def _as_matrix(array: Array) -> Array:
    return array.reshape(-1, array.shape[-1])
