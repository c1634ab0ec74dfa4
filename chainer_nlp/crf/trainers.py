"""The training algorithms. Each takes the same sparse observations, and returns the weights."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from chainer_nlp.crf.observations import Block, Observations
from chainer_nlp.crf.options import Options
from chainer_nlp.kernels.crf import online
from chainer_nlp.kernels.crf.sparse import Features
from chainer_nlp.store.scratch import Scratch
from chainer_nlp.training.lbfgs import LBFGS, Evaluation


@dataclass
class Trainers:
    observations: Observations
    blocks: Sequence[Block]
    labels: np.ndarray
    dtype: np.dtype
    options: Options
    scratch: Scratch
    say: Callable[[str], None]

    @functools.cached_property
    def _examples(self) -> list:
        from chainer_nlp.crf.template_link import Example  # here, since the online trainers need no Chainer

        return [Example(block, self.labels, self.observations, self.scratch) for block in self.blocks]

    def likelihood(self, features: Features, l1: float = 0, l2: float = 0) -> np.ndarray:
        """Minimise `-ln P(labels) + l1 |w|_1 + l2 |w|^2 / 2`."""
        from chainer_nlp.crf.template_link import TemplateCRF

        def report(now: Evaluation) -> None:
            active = f" act: {np.count_nonzero(now.point != 0)}" if l1 else ""
            self.say(f"iter: {now.number}{active} diff: {now.change:f} obj: {now.objective:f}")

        size, options = int(features.first[-1]), self.options
        link = TemplateCRF(self.observations, features, np.zeros(size, self.dtype), self.scratch)
        objective = functools.partial(link.loss_and_gradient, self._examples)
        optimizer = LBFGS(objective, size, self.dtype, l1, l2, options.depth, self.scratch)
        return optimizer.run(options.tolerance, options.iterations, report)

    def online(self, features: Features, cap: float = 0) -> np.ndarray:
        """The averaged perceptron or, with a `cap` on its steps, the averaged passive-aggressive algorithm."""
        chain, (shapes, shape_of) = self.observations.chain, self.observations.shapes()
        offsets = np.array([[*shape, *[0] * (chain.order + 1 - len(shape))] for shape in shapes])
        sight = online.Sight(shape_of, offsets)
        state = online.State(*self.scratch.zeros((3, int(features.first[-1])), np.float64))
        origin, steps, errors = self.observations.origin(features), 0, 1
        for number in range(self.options.iterations):
            changing, errors = errors > 0, 0  # after a faultless pass, every later one would be the same
            for block in self.blocks:
                if changing:
                    truth = self.labels[block.tokens]
                    errors += online.train_on(
                        block.matrices, block.starts, truth, chain, features, origin, sight, state, steps, cap
                    )
                steps += len(block.starts) - 1
            self.say(f"iter: {number} err: {errors / len(self.labels):f}")
        return np.subtract(state.w, np.divide(state.lag, steps, out=state.lag), out=state.w)
