"""The training algorithms. Each takes the same sparse observations, and returns the weights."""

import functools
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from chainer_nlp.crf.checkpoint import Checkpoint
from chainer_nlp.crf.logs import Log
from chainer_nlp.crf.observations import Block, Observations
from chainer_nlp.crf.options import Options
from chainer_nlp.kernels.crf import online
from chainer_nlp.kernels.crf.sparse import Features
from chainer_nlp.store.scratch import Scratch
from chainer_nlp.training.lbfgs import LBFGS, Evaluation
from chainer_nlp.training.ranks import ranks


@dataclass
class Trainers:
    observations: Observations
    blocks: Sequence[Block]  # this rank's
    labels: np.ndarray
    dtype: np.dtype
    options: Options
    scratch: Scratch
    log: Log

    @functools.cached_property
    def _examples(self) -> list:
        """Kept, since selecting features and then training them both need these."""
        from chainer_nlp.crf.template_link import Example

        return [Example(block, self.labels, self.observations, self.scratch) for block in self.blocks]

    def likelihood(
        self, features: Features, l1: float = 0, l2: float = 0, start: Any = None, checkpoint: Checkpoint | None = None
    ) -> np.ndarray:
        """Minimise `-ln P(labels) + l1 |w - start|_1 + l2 |w - start|^2 / 2`. The default `start` is 0."""
        from chainer_nlp.crf.objective import Objective  # here, since the online trainers need no Chainer

        objective = Objective(self.observations, features, self._examples, self.labels, self.dtype, self.scratch)
        if ranks.rank:
            return objective.serve()
        size, options, clock, evaluations = objective.size, self.options, ranks.seconds, 0

        def weights(x: np.ndarray) -> np.ndarray:
            return x if start is None else np.add(x, start, dtype=self.dtype)

        def report(now: Evaluation) -> None:
            nonlocal evaluations
            evaluations += 1
            if checkpoint is not None:
                checkpoint.offer(optimizer.x)
            self.log.evaluation(now, l1 > 0, lambda: objective.error_rates(weights(now.point)))

        optimizer = LBFGS(lambda x, g: objective(weights(x), g), size, self.dtype, l1, l2, options.depth, self.scratch)
        problem = f"{l1} {l2} {zlib.crc32(self.observations.keys.data)} {zlib.crc32(self.labels.data)}"
        resumed = checkpoint and checkpoint.start(problem, size)
        best = weights(optimizer.run(options.tolerance, options.iterations, report, resumed))
        if ranks.size > 1:
            self.log.say(f"communication: {1000 * (ranks.seconds - clock) / evaluations:.2f} ms an iteration")
        objective.finish(best)
        return best

    def online(self, features: Features, start: Any = 0) -> np.ndarray:
        """The averaged perceptron, or the averaged passive-aggressive algorithm."""
        cap = 0 if self.options.algorithm == "perceptron" else self.options.c
        chain, (shapes, shape_of) = self.observations.chain, self.observations.shapes()
        offsets = np.array([[*shape, *[0] * (chain.order + 1 - len(shape))] for shape in shapes])
        sight = online.Sight(shape_of, offsets)
        state = online.State(*self.scratch.zeros((3, int(features.first[-1])), np.float64))
        state.w[:] = start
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
            self.log.say(f"iter: {number} err: {errors / len(self.labels):f}")
        return np.subtract(state.w, np.divide(state.lag, steps, out=state.lag), out=state.w)
