"""A linear layer with an optional tanh, on all cores."""

from collections.abc import Sequence
from typing import Any

import chainer

from chainer_nlp.functions.fused import FusedFunction
from chainer_nlp.kernels import linear as kernels
from chainer_nlp.kernels.backend import Array


class Linear(FusedFunction):
    def __init__(self, tanh: bool) -> None:
        self.tanh = tanh

    def compute(self, x: Array, W: Array, b: Array) -> Sequence[Array]:
        self.expect_shapes(x=(x, (len(x), W.shape[-1])), W=(W, (len(W), W.shape[-1])), b=(b, (len(W),)))
        self.x, self.W, self.y = x, W, kernels.forward(x, W, b, self.tanh)
        return (self.y,)

    def differentiate(self, dy: Array) -> Sequence[Array]:
        return kernels.backward(self.x, self.W, dy, self.y if self.tanh else None)


def linear(x: Any, W: Any, b: Any, tanh: bool = False) -> chainer.Variable:
    """`x W^T + b`, or its tanh, for x (N, I), W (O, I) and b (O,)."""
    return Linear(tanh).apply((x, W, b))[0]
