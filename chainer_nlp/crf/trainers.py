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
from chainer_nlp.crf.scorer import Scorer
from chainer_nlp.kernels.crf import online
from chainer_nlp.kernels.crf.search import best_labellings
from chainer_nlp.kernels.crf.sparse import Features
from chainer_nlp.store.scratch import Scratch
from chainer_nlp.training.lbfgs import LBFGS, Evaluation
from chainer_nlp.training.ranks import ranks

_EVALUATE, _COUNT_ERRORS, _FINISH = range(3)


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
        from chainer_nlp.crf.template_link import Example  # here, since the online trainers need no Chainer

        return [Example(block, self.labels, self.observations, self.scratch) for block in self.blocks]

    def likelihood(
        self, features: Features, l1: float = 0, l2: float = 0, start: Any = None, checkpoint: Checkpoint | None = None
    ) -> np.ndarray:
        """Minimise `-ln P(labels) + l1 |w - start|_1 + l2 |w - start|^2 / 2`. The default `start` is 0.

        Rank 0 runs the optimiser, and the others do as it orders with their own blocks.
        """
        from chainer_nlp.crf.template_link import TemplateCRF

        size, options, clock, evaluations = int(features.first[-1]), self.options, ranks.seconds, 0
        link = TemplateCRF(self.observations, features, np.zeros(size, self.dtype), self.scratch)

        def order(what: int, x: np.ndarray) -> tuple[int, np.ndarray]:
            what, w = (
                ranks.from_first(lambda: what),
                x if start is None or ranks.rank else np.add(x, start, dtype=self.dtype),
            )
            ranks.copy_from_first(w)
            return what, w

        def evaluate(w: np.ndarray, gradient: np.ndarray) -> float:
            loss = link.loss_and_gradient(self._examples, w, gradient)
            ranks.sum_into_first(gradient)
            return sum(ranks.gather(loss))

        def report(now: Evaluation) -> None:
            nonlocal evaluations
            evaluations += 1
            if checkpoint is not None:
                checkpoint.offer(optimizer.x)
            self.log.evaluation(now, l1 > 0, lambda: self._error_rates(link.scorer, order(_COUNT_ERRORS, now.point)[1]))

        if ranks.rank:
            w, gradient = self.scratch.zeros((2, size), self.dtype)
            while (what := order(_FINISH, w)[0]) != _FINISH:
                gradient.fill(0)
                evaluate(w, gradient) if what == _EVALUATE else self._error_rates(link.scorer, w)
            return w
        optimizer = LBFGS(
            lambda x, g: evaluate(order(_EVALUATE, x)[1], g), size, self.dtype, l1, l2, options.depth, self.scratch
        )
        problem = f"{l1} {l2} {zlib.crc32(self.observations.keys.data)} {zlib.crc32(self.labels.data)}"
        best = optimizer.run(
            options.tolerance, options.iterations, report, checkpoint and checkpoint.start(problem, size)
        )
        if ranks.size > 1:
            self.log.say(f"communication: {1000 * (ranks.seconds - clock) / evaluations:.2f} ms an iteration")
        return order(_FINISH, best)[1]

    def _error_rates(self, scorer: Scorer, w: np.ndarray) -> tuple[float, float]:
        scorer.use(w)
        tokens = sentences = count = 0
        for block in self.blocks:
            guesses = best_labellings(scorer.tables(block), self.observations.chain, block.starts).labels[0]
            wrong = np.flatnonzero((guesses != self.labels[block.tokens]) & (self.labels[block.tokens] >= 0))
            tokens, count = tokens + len(wrong), count + len(block.starts) - 1
            sentences += len(np.unique(block.starts.searchsorted(wrong, "right")))
        tokens, sentences, count = ranks.sum(np.array([tokens, sentences, count])).tolist()
        return tokens / len(self.labels), sentences / count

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
