"""A seeded linear layer."""

from typing import Any

import chainer
import numpy as np

from chainer_nlp import functions
from chainer_nlp.links.weights import normal


class Linear(chainer.Link):
    """W (outputs, inputs) starts normal with deviation 1/sqrt(inputs), and b at zero, as in Chainer 1.4."""

    def __init__(self, inputs: int, outputs: int, rng: np.random.Generator) -> None:
        super().__init__()
        with self.init_scope():
            self.W = normal(rng, (outputs, inputs), inputs**-0.5)
            self.b = chainer.Parameter(np.zeros(outputs, np.float32))

    def forward(self, x: Any, tanh: bool = False, tanh_first: bool = False) -> chainer.Variable:
        return functions.linear(x, self.W, self.b, tanh, tanh_first)
