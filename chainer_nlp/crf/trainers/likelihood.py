"""Training by likelihood: minimise `-ln P(labels) + l1 |w - start|_1 + l2 |w - start|^2 / 2` with L-BFGS."""

import zlib

import numpy as np

from chainer_nlp.crf.trainers.lbfgs import LBFGS, Evaluation
from chainer_nlp.crf.trainers.problem import Goal, Problem
from chainer_nlp.training.ranks import ranks


def maximise_likelihood(problem: Problem, goal: Goal) -> np.ndarray:
    from chainer_nlp.crf.trainers.objective import Objective  # here, since the online trainers need no Chainer

    objective = Objective(problem, goal.features)
    if not ranks.is_first:
        return objective.serve()
    options = problem.options
    checkpoint = goal.checkpoint
    l1, l2 = goal.penalty
    exchanged_before = ranks.seconds
    problem.history.clear()  # of any selection of features

    def weights(x: np.ndarray) -> np.ndarray:
        return x if goal.start is None else np.add(x, goal.start, dtype=problem.dtype)

    def evaluate(x: np.ndarray, gradient: np.ndarray, curvature: np.ndarray | None) -> float:
        return objective(weights(x), gradient, curvature)

    def report(now: Evaluation) -> None:
        problem.history.append({"iteration": now.number, "objective": float(now.objective)})
        if checkpoint is not None:
            checkpoint.offer(optimizer.x)
        problem.log.evaluation(now, l1 > 0, lambda: objective.error_rates(weights(now.point)))

    optimizer = LBFGS(evaluate, objective.size, problem.dtype, l1, l2, options.depth, problem.scratch)
    identity = f"{l1} {l2} {zlib.crc32(problem.observations.keys.data)} {zlib.crc32(problem.labels.data)}"
    resumed = checkpoint and checkpoint.start(identity, objective.size)
    best = weights(optimizer.run(options.tolerance, options.iterations, report, resumed, options.counts_steps))
    if ranks.size > 1:
        per_evaluation = (ranks.seconds - exchanged_before) / len(problem.history)
        problem.log.say(f"communication: {1000 * per_evaluation:.2f} ms an iteration")
    objective.finish(best)
    return best
