"""A template CRF's likelihood, summed over ranks. Rank 0 asks, and the others `serve` it with their own blocks."""

import numpy as np

from chainer_nlp.crf.sparse.link import Curvature, SparseCRF, Sums
from chainer_nlp.crf.trainers.problem import Problem
from chainer_nlp.kernels.crf.paths import best_labellings
from chainer_nlp.kernels.sparse.csr import Features
from chainer_nlp.training.ranks import ranks

_EVALUATE, _EVALUATE_WITH_CURVATURE, _COUNT_ERRORS, _FINISH = range(4)


class Objective:
    def __init__(self, problem: Problem, features: Features) -> None:
        self.chain = problem.observations.chain
        self.labels = problem.labels
        self.dtype = problem.dtype
        self.scratch = problem.scratch
        self.size = int(features.first[-1])
        self.link = SparseCRF(problem.observations, features, np.zeros(self.size, self.dtype), self.scratch)
        self.examples = [self.link.indexed(problem.blocks.pop(0), self.labels) for _ in range(len(problem.blocks))]

    def __call__(self, w: np.ndarray, gradient: np.ndarray, curvature: np.ndarray | None) -> float:
        """-ln P(labels). It adds the derivative to `gradient`, and an estimate of the second to any `curvature`."""
        _share_task(_EVALUATE if curvature is None else _EVALUATE_WITH_CURVATURE, w)
        return self._evaluate(w, gradient, curvature)

    def error_rates(self, w: np.ndarray) -> tuple[float, float]:
        """The shares of tokens and of sentences that are labelled wrongly."""
        _share_task(_COUNT_ERRORS, w)
        return self._error_rates(w)

    def finish(self, w: np.ndarray) -> None:
        """Give the other ranks the final weights."""
        _share_task(_FINISH, w)

    def serve(self) -> np.ndarray:
        """Do as rank 0 asks, and return its final weights."""
        w, gradient, curvature = self.scratch.zeros((3, self.size), self.dtype)
        while (task := _share_task(None, w)) != _FINISH:
            if task == _COUNT_ERRORS:
                self._error_rates(w)
            elif task == _EVALUATE:
                gradient.fill(0)
                self._evaluate(w, gradient, None)
            else:
                gradient.fill(0)
                curvature.fill(0)
                self._evaluate(w, gradient, curvature)
        return w

    def _evaluate(self, w: np.ndarray, gradient: np.ndarray, curvature: np.ndarray | None) -> float:
        sums = Sums(gradient, None if curvature is None else Curvature(curvature, np.zeros(self.chain.labels)))
        loss = self.link.loss_and_gradient(self.examples, w, sums)
        ranks.sum_into_first(gradient)
        for array in sums.curvature or ():
            ranks.sum_into_first(array)
        if sums.curvature and self.examples:
            self.link.add_shared_curvature(self.examples[0], sums.curvature)
        return sum(ranks.gather(loss))

    def _error_rates(self, w: np.ndarray) -> tuple[float, float]:
        self.link.use(w)
        tokens = sentences = count = 0
        for example in self.examples:
            block = example.block
            guesses = best_labellings(self.link.tables(example), self.chain, block.starts).labels[0]
            truth = self.labels[block.tokens]
            wrong = np.flatnonzero((guesses != truth) & (truth >= 0))
            tokens += len(wrong)
            count += len(block.starts) - 1
            sentences += len(np.unique(block.starts.searchsorted(wrong, "right")))
        tokens, sentences, count = ranks.sum(np.array([tokens, sentences, count])).tolist()
        return tokens / len(self.labels), sentences / count


def _share_task(task: int | None, w: np.ndarray) -> int | None:
    """Pass rank 0's task and weights to every rank."""
    agreed = ranks.from_first(lambda: task)
    ranks.copy_from_first(w)
    return agreed
