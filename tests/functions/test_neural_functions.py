import chainer
import numpy as np
import pytest
from chainer import gradient_check

from chainer_nlp import InputError, functions


def check_gradients(function, inputs, rng):
    outputs = function(*inputs)
    seeds = tuple(rng.normal(size=y.shape) for y in (outputs if isinstance(outputs, tuple) else [outputs]))
    gradient_check.check_backward(function, tuple(inputs), seeds, eps=1e-6, atol=1e-7, rtol=1e-6)


def normal(rng, *shapes):
    return [rng.normal(size=shape) / 2 for shape in shapes]


@pytest.mark.parametrize("tanh", [False, True])
def test_linear_gradient(tanh, form, rng):
    check_gradients(lambda *xs: functions.linear(*xs, tanh), normal(rng, (5, 19), (11, 19), 11), rng)


@pytest.mark.parametrize("rows", [None, np.array([4, 0, 4, 2, 4])])
def test_softmax_loss_gradient(rows, form, rng):
    targets = np.array([3, 0, 3, 20, 7])
    check_gradients(lambda *xs: functions.softmax_loss(*xs, targets, rows)[0], normal(rng, (5, 6), (21, 6), 21), rng)


@pytest.mark.parametrize("gates", [1, 4])
@pytest.mark.parametrize("outputs", [slice(None), slice(1), slice(1, None)])
def test_recurrence_gradient(gates, outputs, form, rng):
    steps, width = [[0, 3], [], [2, 2, 1, 0, 3], [1]], 11 * gates
    inputs = normal(rng, (5, width), (width, 11), width, (4, 11), (4, 11))
    check_gradients(lambda x, W, b, *state: functions.recurrence(x, steps, W, b, state)[outputs], inputs, rng)


def test_lstm_matches_chainers_at_a_width_of_several_vectors(form, rng):
    x, W, b = (a.astype(np.float32) for a in normal(rng, (6, 148), (148, 37), 148))
    c = h = chainer.Variable(np.zeros((1, 37), np.float32))
    for row in x:
        c, h = chainer.functions.lstm(c, row[None] + chainer.functions.linear(h, W, b))
    states = functions.recurrence(x, [[5], range(6)], W, b)
    np.testing.assert_allclose([states.c.array[1:], states.h.array[1:]], [c.array, h.array], atol=1e-5)


def test_bad_shapes_and_ids_never_reach_a_kernel(rng):
    x, W, b = normal(rng, (5, 8), (8, 2), 8)
    with pytest.raises(InputError, match="id 5 is outside"):
        functions.recurrence(x, [[5]], W, b)
    with pytest.raises(InputError, match="b has shape"):
        functions.recurrence(x, [[0]], W, b[:4])
    with pytest.raises(InputError, match="id -1 is outside"):
        functions.softmax_loss(x[:1, :2], W, b, np.array([-1]))
    with pytest.raises(InputError, match="x has shape"):
        functions.linear(x, W, b)
    with pytest.raises(InputError, match="one type"):
        functions.linear(x[:, :2].astype(np.float32), W, b)


def test_take_rows_gradient(form, rng):
    check_gradients(lambda table: functions.take_rows(table, np.array([3, 0, 3])), normal(rng, (5, 11)), rng)
