"""LSTM layers over batches of whole sequences."""

from collections.abc import Sequence
from typing import Any

import chainer
import numpy as np

from chainer_nlp import functions
from chainer_nlp.errors import InputError
from chainer_nlp.links.linear import Linear
from chainer_nlp.text.sequences import Sequences


class LSTM(chainer.Chain):
    def __init__(self, inputs: int, hidden: int, rng: np.random.Generator, backwards: bool = False) -> None:
        super().__init__()
        self.backwards = backwards
        with self.init_scope():
            self.upward = Linear(inputs, 4 * hidden, rng)
            self.lateral = Linear(hidden, 4 * hidden, rng)
        self.lateral.b.array[2::4] = 1  # the forget gates start open

    def forward(self, x: Any, steps: Sequences, initial: Sequence[Any] = ()) -> functions.States:
        """`steps` lists each sequence's rows of x. The result's `every_h` has one row for each step, in that order."""
        after = Sequences(np.arange(len(steps.ids)) + np.arange(1, len(steps) + 1).repeat(steps.lengths), steps.starts)
        if self.backwards:
            steps, after = steps.reversed(), after.reversed()
        return functions.recurrence(self.upward(x), steps, self.lateral.W, self.lateral.b, initial, after.ids)


class BiLSTM(chainer.Chain):
    """Two directions side by side, which share `hidden` units between them."""

    def __init__(self, inputs: int, hidden: int, rng: np.random.Generator) -> None:
        super().__init__()
        if hidden < 2:
            raise InputError("hidden must be at least 2, since the two directions share it")
        with self.init_scope():
            self.ahead = LSTM(inputs, hidden - hidden // 2, rng)
            self.back = LSTM(inputs, hidden // 2, rng, backwards=True)

    def forward(self, x: Any, steps: Sequences) -> functions.States:
        return functions.States(*map(chainer.functions.concat, self._both(x, steps)))

    def every_h(self, x: Any, steps: Sequences) -> chainer.Variable:
        return chainer.functions.concat(self._both(x, steps)[0])

    def last_h(self, x: Any, steps: Sequences) -> chainer.Variable:
        return chainer.functions.concat(self._both(x, steps)[2])

    def _both(self, x: Any, steps: Sequences) -> list[tuple[chainer.Variable, ...]]:
        return list(zip(self.ahead(x, steps), self.back(x, steps), strict=True))
