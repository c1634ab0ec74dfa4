import itertools

import chainer
import numpy as np
import pytest
from chainer import gradient_check
from hypothesis import given, settings
from hypothesis import strategies as st

from chainer_nlp import CRF, InputError, functions


def score_of(path, scores, shared, local):
    total = sum(scores[t, y] for t, y in enumerate(path))
    for t in range(len(path)):
        for offsets, table in [*shared.items(), *((offsets, tables[t]) for offsets, tables in local.items())]:
            if t + offsets[0] >= 0:
                total += table[tuple(path[t + offset] for offset in offsets)]
    return total


def offsets_of_order(order):
    between = st.sets(st.integers(-order, 0)) if order else st.just(set())
    return between.map(lambda chosen: tuple(sorted({-order, 0} | chosen)))


@st.composite
def problems(draw, order):
    labels, rng = draw(st.integers(1, 3)), np.random.default_rng(draw(st.integers(0, 999)))
    lengths, scale = draw(st.lists(st.integers(0, 6), min_size=1, max_size=3)), draw(st.sampled_from([1, 20, 1000]))
    lower = st.lists(st.integers(0, order).flatmap(offsets_of_order), max_size=2)

    def table(*shape):
        return rng.uniform(-scale, scale, shape)

    shared = {offsets: table(*[labels] * len(offsets)) for offsets in [draw(offsets_of_order(order)), *draw(lower)]}
    local = {offsets: [table(n, *[labels] * len(offsets)) for n in lengths] for offsets in draw(lower)}
    return [table(n, labels) for n in lengths], [rng.integers(labels, size=n) for n in lengths], shared, local


@pytest.mark.parametrize("order", range(5))
@settings(max_examples=20)
@given(data=st.data())
def test_everything_against_enumeration(order, form, data):
    scores, labels, shared, local = data.draw(problems(order))
    likelihoods = functions.crf_log_likelihood(scores, labels, shared, local=local, reduce="no").array
    best, marginals = (f(scores, shared, local=local) for f in (functions.crf_viterbi, functions.crf_marginals))
    ranked = functions.crf_nbest(scores, shared, local=local, n=12)
    for s, (length, count) in enumerate(x.shape for x in scores):
        own = {offsets: tables[s] for offsets, tables in local.items()}
        paths = list(itertools.product(range(count), repeat=length))
        log_p = np.array([score_of(path, scores[s], shared, own) for path in paths], float)
        log_p -= np.logaddexp.reduce(log_p)
        order_found = np.argsort(-log_p)[:12]
        assert likelihoods[s] == pytest.approx(log_p[paths.index(tuple(labels[s]))], abs=1e-8)
        assert tuple(best[s]) == paths[order_found[0]]
        assert [tuple(path) for path, _ in ranked[s]] == [paths[i] for i in order_found]
        assert [value for _, value in ranked[s]] == pytest.approx(log_p[order_found], abs=1e-8)
        expected = np.tensordot(np.exp(log_p), np.eye(count)[np.array(paths, int)], 1)
        np.testing.assert_allclose(marginals[s], expected, atol=1e-9)


@pytest.mark.parametrize("reduce", ["sum", "mean", "no"])
@pytest.mark.parametrize("with_local", [False, True])
def test_gradient(reduce, with_local, form, rng):
    lengths, labels = [2, 5, 0, 1], rng.integers(3, size=8)
    inputs = [rng.normal(size=shape) for shape in [(8, 3), (3, 3), (3, 3, 3), *[(8, 3, 3)] * with_local]]

    def likelihood(scores, pairs, triples, *gapped):
        shared, local = {(-1, 0): pairs, (-3, -1, 0): triples}, {(-2, 0): gapped[0]} if gapped else None
        return functions.crf_log_likelihood(scores, labels, shared, local=local, lengths=lengths, reduce=reduce)

    seed = rng.normal(size=4 if reduce == "no" else ())
    gradient_check.check_backward(likelihood, tuple(inputs), seed, eps=1e-6, atol=1e-7, rtol=1e-6)


@pytest.mark.parametrize("count", [4, 37])
def test_the_link_matches_chainers_crf1d(count, form, rng):
    lengths, ours, theirs = [70, 9, 9, 1], CRF(count), chainer.links.CRF1d(count)
    ours.order1.array[...] = theirs.cost.array[...] = rng.normal(size=(count, count))
    xs = [chainer.Variable(rng.normal(size=(n, count)).astype(np.float32)) for n in lengths]
    ys = [rng.integers(count, size=n).astype(np.int32) for n in lengths]
    by_time = chainer.functions.transpose_sequence
    found, expected = ours(xs[::-1], ys[::-1], reduce="mean"), theirs(by_time(xs), by_time(ys))
    assert found.array == pytest.approx(expected.array, rel=1e-5)
    for a, b in zip(
        chainer.grad([found], [*xs, ours.order1]), chainer.grad([expected], [*xs, theirs.cost]), strict=True
    ):
        np.testing.assert_allclose(a.array, b.array, atol=1e-4)
    paths = by_time(theirs.argmax(by_time(xs))[1])
    assert [path.tolist() for path in ours.viterbi(xs)] == [path.array.tolist() for path in paths]


def in_log_space(scores, transitions):
    """ln Z and the marginals, by the textbook's forward-backward in extended precision."""
    scores, transitions = scores.astype(np.longdouble), transitions.astype(np.longdouble)
    alpha, beta = scores.copy(), np.zeros_like(scores)
    for t in range(1, len(scores)):
        alpha[t] += np.logaddexp.reduce(alpha[t - 1][:, None] + transitions, axis=0)
        beta[-t - 1] = np.logaddexp.reduce(transitions + scores[-t] + beta[-t], axis=1)
    log_z = np.logaddexp.reduce(alpha[-1])
    return float(log_z), np.exp(alpha + beta - log_z).astype(float)


@pytest.mark.parametrize(
    ("length", "score_scale", "transition_scale"),
    [(100_000, 3, 3), (100_000, 1000, 1000), (300, 1000, 16), (300, 1000, 100), (300, 60, 16), (300, 1, 1000)],
)
def test_extreme_scores_and_long_sentences(length, score_scale, transition_scale, rng):
    scores = rng.uniform(-score_scale, score_scale, (length, 4)).astype(np.float32)
    transitions = rng.uniform(-transition_scale, transition_scale, (4, 4)).astype(np.float32)
    labels, (log_z, marginals) = rng.integers(4, size=length), in_log_space(scores, transitions)
    gold = scores[np.arange(length), labels].sum(dtype=float) + transitions[labels[:-1], labels[1:]].sum(dtype=float)
    for dtype, tolerance in (np.float32, 1e-5), (np.float64, 1e-6):
        x, table = scores.astype(dtype), chainer.Variable(transitions.astype(dtype))
        likelihood = functions.crf_log_likelihood([x], [labels], table, reduce="sum")
        assert likelihood.array == pytest.approx(gold - log_z, rel=tolerance / 10)
        np.testing.assert_allclose(functions.crf_marginals([x], table)[0], marginals, atol=tolerance)
        likelihood.backward()
        expected = np.bincount(labels[1:], minlength=4) - marginals[1:].sum(axis=0)
        np.testing.assert_allclose(table.grad.sum(axis=0), expected, atol=length * tolerance / 10)


def test_minus_infinity_forbids_a_label_or_a_transition(form):
    scores, transitions = [np.array([[0, -np.inf], [0.0, 0], [0, 0]])], np.array([[0, 0], [-np.inf, 0]])
    assert {tuple(path) for path, _ in functions.crf_nbest(scores, transitions, n=8)[0]} == {
        (0, 0, 0),
        (0, 0, 1),
        (0, 1, 1),
    }
    np.testing.assert_allclose(functions.crf_marginals(scores, transitions)[0][:, 1], [0, 1 / 3, 2 / 3])
    assert functions.crf_log_likelihood(scores, [[0, 1, 1]], transitions, reduce="sum").array == pytest.approx(
        -np.log(3)
    )


@pytest.mark.parametrize(
    ("labels", "transitions", "message"),
    [
        ([[0, 3]], None, "id 3 is outside"),
        ([[0]], None, "sentence 0 has 2 tokens, but 1 in labels"),
        ([[0.5, 1]], None, "whole numbers"),
        ([[0, 1]], np.zeros((3, 2)), r"offsets \(-1, 0\) is float64 \(3, 2\)"),
        ([[0, 1]], {(0, -1): np.zeros((3, 3))}, "must rise and end at 0"),
        ([[0, 1]], {(-20, 0): np.zeros((3, 3))}, "too large"),
    ],
)
def test_bad_arguments_are_named(labels, transitions, message):
    with pytest.raises(InputError, match=message):
        functions.crf_log_likelihood([np.zeros((2, 3))], labels, transitions, reduce="sum")
