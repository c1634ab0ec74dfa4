import chainer
import numpy as np
import pytest
from chainer import gradient_check

from chainer_nlp import InputError, functions
from chainer_nlp.kernels.nn import dropout
from chainer_nlp.text.sequences import Sequences


def check_gradients(function, inputs, rng):
    outputs = function(*inputs)
    seeds = tuple(rng.normal(size=y.shape) for y in (outputs if isinstance(outputs, tuple) else [outputs]))
    gradient_check.check_backward(function, tuple(inputs), seeds, eps=1e-6, atol=1e-7, rtol=1e-6)


def normal(rng, *shapes):
    return [rng.normal(size=shape) / 2 for shape in shapes]


@pytest.mark.parametrize("tanh", [False, True])
@pytest.mark.parametrize("tanh_first", [False, True])
def test_linear_gradient(tanh, tanh_first, form, rng):
    check_gradients(lambda *xs: functions.linear(*xs, tanh, tanh_first), normal(rng, (5, 19), (11, 19), 11), rng)


@pytest.mark.parametrize("rows", [None, np.array([4, 0, 4, 2, 4])])
def test_softmax_loss_gradient(rows, form, rng):
    targets = np.array([3, 0, 3, 20, 7])
    check_gradients(lambda *xs: functions.softmax_loss(*xs, targets, rows)[0], normal(rng, (5, 6), (21, 6), 21), rng)


@pytest.mark.parametrize(("cell", "gates"), [("rnn", 1), ("lstm", 4)])
@pytest.mark.parametrize("outputs", [slice(None), slice(1), slice(1, None)])
def test_recurrence_gradient(cell, gates, outputs, form, rng):
    steps, width = [[0, 3], [], [2, 2, 1, 0, 3], [1]], 11 * gates
    inputs = normal(rng, (5, width), (width, 11), width, (4, 11), (4, 11))
    check_gradients(lambda x, W, b, *state: functions.recurrence(cell, x, steps, W, b, state)[outputs], inputs, rng)


def test_lstm_matches_chainers_at_a_width_of_several_vectors(form, rng):
    x, W, b = (a.astype(np.float32) for a in normal(rng, (6, 148), (148, 37), 148))
    c = h = chainer.Variable(np.zeros((1, 37), np.float32))
    for row in x:
        c, h = chainer.functions.lstm(c, row[None] + chainer.functions.linear(h, W, b))
    states = functions.recurrence("lstm", x, [[5], range(6)], W, b)
    np.testing.assert_allclose([states.c.array[1:], states.h.array[1:]], [c.array, h.array], atol=1e-5)


def test_bad_shapes_and_ids_never_reach_a_kernel(rng):
    x, W, b = normal(rng, (5, 8), (8, 2), 8)
    with pytest.raises(InputError, match="id 5 is outside"):
        functions.recurrence("lstm", x, [[5]], W, b)
    with pytest.raises(InputError, match="b has shape"):
        functions.recurrence("lstm", x, [[0]], W, b[:4])
    with pytest.raises(InputError, match="id -1 is outside"):
        functions.softmax_loss(x[:1, :2], W, b, np.array([-1]))
    with pytest.raises(InputError, match="x has shape"):
        functions.linear(x, W, b)
    with pytest.raises(InputError, match="one type"):
        functions.linear(x[:, :2].astype(np.float32), W, b)


def test_take_rows_gradient(form, rng):
    check_gradients(lambda table: functions.take_rows(table, np.array([3, 0, 3])), normal(rng, (5, 11)), rng)


def test_attention_gradient(form, rng):
    counts = np.array([2, 0, 3, 1]), np.array([4, 2, 1, 0])
    check_gradients(lambda *xs: functions.attention(*xs, *counts)[0], normal(rng, (6, 9), (7, 9), (7, 19)), rng)


def test_attention_matches_its_formula(form, rng):
    queries, keys, values = normal(rng, (3, 20), (7, 20), (7, 5))
    out, weights = functions.attention(queries, keys, values, np.array([1, 2]), np.array([2, 5]))
    expected = chainer.functions.softmax(queries[1:] @ keys[2:].T / 20**0.5).array
    np.testing.assert_allclose(weights[1:], expected)
    np.testing.assert_allclose(out.array[1:], np.hstack([queries[1:], expected @ values[2:]]))


def test_label_smoothing_value_and_gradient(form, rng):
    (x, W, b), targets, rows = normal(rng, (3, 6), (21, 6), 21), np.array([3, 0, 20]), np.array([2, 0, 2])
    log_p = chainer.functions.log_softmax(x[rows] @ W.T + b).array
    expected = -(0.8 * log_p[np.arange(3), targets] + 0.2 * log_p.mean(axis=1))
    np.testing.assert_allclose(functions.softmax_loss(x, W, b, targets, rows, 0.2)[1], expected)
    check_gradients(lambda *xs: functions.softmax_loss(*xs, targets, rows, 0.2)[0], [x, W, b], rng)


def test_dropout_depends_on_seed_step_and_sentence_but_not_on_the_batch(form, rng):
    def dropped(numbers, step=7):
        batch = Sequences.of([[0] * (20 + number) for number in numbers])
        return (
            functions.DropoutState(0.25, 1, step, np.array(numbers))
            .on_tokens(np.ones((len(batch.ids), 300)), batch)
            .array
        )

    together = dropped([3, 5])
    np.testing.assert_array_equal(together[23:], dropped([5]))
    assert set(together.ravel()) == {0, 1 / 0.75}
    assert (together == 0).mean() == pytest.approx(0.25, abs=0.01)
    for other in dropped([3, 5], step=8), np.roll(together, 1, axis=0), np.roll(together, 1, axis=1):
        assert abs(np.corrcoef(together.ravel(), other.ravel())[0, 1]) < 0.03
    check_gradients(lambda x: functions.DropoutState(0.5).on_rows(x, np.arange(4), scale=3), normal(rng, (4, 9)), rng)


def test_both_forms_of_dropout_draw_the_same_mask(rng):
    x, keys = np.ones((9, 70)), rng.integers(2**32, size=9, dtype=np.uint32)
    np.testing.assert_array_equal(dropout.drop(x, keys, 0.4, 1), dropout.drop.plain(x, keys, 0.4, 1))


@pytest.mark.parametrize("width", [5, 6])
def test_both_ways_is_two_recurrences(width, form, rng):
    steps = [[0, 1, 2, 1], [], [3], [2, 0]]
    arrays = inputs, W, b = rng.normal(size=(4, 24)), rng.normal(size=(24, 3)), rng.normal(size=24)
    ahead = functions.recurrence("lstm", inputs[:, :12], steps, W[:12], b[:12])
    back = functions.recurrence("lstm", inputs[:, 12:], [row[::-1] for row in steps], W[12:], b[12:])
    every_h = np.hstack([ahead.every_h.array[[1, 2, 3, 4, 7, 9, 10]], back.every_h.array[[4, 3, 2, 1, 7, 10, 9]]])
    wanted = [every_h, np.hstack([ahead.c.array, back.c.array]), np.hstack([ahead.h.array, back.h.array])]

    def bilstm(inputs, W, b):
        return tuple(functions.bilstm(inputs, steps, W, b, width))

    for found, expected in zip(bilstm(*arrays), wanted, strict=True):
        np.testing.assert_allclose(found.array, expected[:, :width], atol=1e-12)
    gradients = tuple(rng.normal(size=(len(x), width)) for x in wanted)
    gradient_check.check_backward(bilstm, arrays, gradients, eps=1e-6, atol=1e-6)


@pytest.mark.parametrize("smoothing", [0, 0.2])
def test_cross_entropy_is_the_softmax_loss_of_an_identity_layer(smoothing, rng):
    (logits,), targets = normal(rng, (5, 7)), np.array([3, 0, 3, 6, 1])
    fused = functions.softmax_loss(logits, np.eye(7), np.zeros(7), targets, smoothing=smoothing)[1]
    np.testing.assert_allclose(functions.cross_entropy(logits, targets, smoothing)[1], fused)
    check_gradients(lambda x: functions.cross_entropy(x, targets, smoothing)[0], [logits], rng)
