"""The averaged perceptron and the averaged passive-aggressive algorithm, which learn from a sentence at a time."""

import numpy as np

from chainer_nlp.crf.trainers.problem import Goal, Problem
from chainer_nlp.kernels.sparse import online


def perceptron(problem: Problem, goal: Goal) -> np.ndarray:
    return _averaged(problem, goal, online.Rule(online.PERCEPTRON, cap=0.0))


def passive_aggressive(problem: Problem, goal: Goal) -> np.ndarray:
    return _averaged(problem, goal, online.Rule(online.PASSIVE_AGGRESSIVE, cap=float(problem.options.c)))


def _averaged(problem: Problem, goal: Goal, rule: online.Rule) -> np.ndarray:
    observations = problem.observations
    features = goal.features
    chain = observations.chain
    shapes, shape_of = observations.shapes()
    offsets = np.array([[*shape, *[0] * (chain.order + 1 - len(shape))] for shape in shapes])
    model = online.Model(features, observations.origin(features), online.LabelOffsets(shape_of, offsets))
    state = online.State(*problem.scratch.zeros((3, int(features.first[-1])), np.float64))
    state.w[:] = 0 if goal.start is None else goal.start
    problem.history.clear()  # of any selection of features
    steps = 0
    is_changing = True
    for number in range(problem.options.iterations):
        errors = 0
        for block in problem.blocks:
            if is_changing:
                truth = problem.labels[block.tokens]
                errors += online.train_on(block.matrices, block.starts, truth, chain, model, state, steps, rule)
            steps += len(block.starts) - 1
        is_changing = errors > 0  # after a faultless pass, every later one would be the same
        problem.history.append({"iteration": number, "error": errors / len(problem.labels)})
        problem.log.say(f"iter: {number} err: {errors / len(problem.labels):f}")
    return np.subtract(state.w, np.divide(state.lag, steps, out=state.lag), out=state.w)
