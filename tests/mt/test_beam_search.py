import itertools

import chainer.gradient_check
import numpy as np
import pytest

from chainer_nlp import AttentionModel, EncoderDecoder
from chainer_nlp.functions import DropoutState
from chainer_nlp.mt.beam_search import beam_search
from chainer_nlp.text.sequences import Sequences

SOURCES = [[3, 4, 5], [], [6], [4, 4, 0, 3]]


@pytest.fixture(params=["attention", "untied, one layer", "encdec"])
def network(request, rng):
    if request.param == "encdec":
        model = EncoderDecoder(7, 6, 4, 5, 9)
        model.w_jy.b.array[1] = -99  # greedy search, unlike the beam, would write <s>
    else:
        model = AttentionModel((7, 6), (4, 9), 9, *(() if request.param == "attention" else (1, False)))
    for parameter in model.params():
        parameter.array += rng.normal(scale=0.5, size=parameter.shape)
    return model


def search(network, sources, width, limit=8, penalty=1, keep=1):
    with chainer.no_backprop_mode():
        return beam_search(network, Sequences.of(sources), np.full(len(sources), limit), width, penalty, keep)


@pytest.mark.parametrize("penalty", [0, 1])
def test_an_unbounded_beam_enumerates_every_output(network, penalty, form):
    outputs = [list(words) for n in range(4) for words in itertools.product([0, 3, 4, 5], repeat=n)]
    for source, found in zip(SOURCES, search(network, SOURCES, 500, 3, penalty, keep=500), strict=True):
        losses = network.losses([source] * len(outputs), outputs)[1]
        scores = -Sequences.of(outputs).followed_by(2).sums(losses) / [(len(words) + 1) ** penalty for words in outputs]
        assert sorted(hypothesis.words for hypothesis in found) == sorted(outputs)
        assert [h.score for h in found] == pytest.approx([scores[outputs.index(h.words)] for h in found], abs=1e-4)
        assert [h.score for h in found] == pytest.approx(sorted(scores, reverse=True), abs=1e-4)


def test_a_beam_of_one_is_greedy(network, form):
    def greedy(source):
        words = []
        while len(words) < 8:
            costs = {
                y: network.losses([source], [words if y == 2 else [*words, y]])[1][len(words)] for y in (0, 2, 3, 4, 5)
            }
            if (word := min(costs, key=costs.get)) == 2:
                break
            words.append(word)
        return words

    outputs = [found[0].words for found in search(network, SOURCES, 1)]
    assert outputs == [greedy(source) for source in SOURCES]
    if isinstance(network, EncoderDecoder):
        assert outputs == network.greedy(SOURCES, limit=8)


def test_a_sentence_is_exactly_independent_of_its_batch(network):
    assert search(network, SOURCES, 3, keep=3) == [search(network, [source], 3, keep=3)[0] for source in SOURCES]


def test_the_whole_attention_models_gradient_with_dropout_and_smoothing(form):
    model = AttentionModel((7, 6), (4, 5), 5)
    for parameter in model.params():
        parameter.array = parameter.array.astype(np.float64)

    def loss():
        return model(SOURCES, [[3, 4], [5], [], [0, 3, 3]], DropoutState(0.3), 0.1)

    chainer.gradient_check.check_backward(loss, (), np.array(1.0), list(model.params()), eps=1e-6, atol=1e-6)
