"""The legacy samples and the fast models, against numbers from the Chainer of the article's day."""

import json
from pathlib import Path

import chainer
import numpy as np
import pytest

import chainer_nlp
from chainer_nlp.links.weights import flattened, set_weights, weights_of
from chainer_nlp.training.optimizer import FusedOptimizer
from legacy_samples import encdec, rnnlm, trainer

REFERENCE = {
    name: json.loads((Path(__file__).parent / "reference" / f"{name}.json").read_text()) for name in ("rnnlm", "encdec")
}


def fast(name):
    weights = REFERENCE[name]["weights"]
    if name == "rnnlm":
        model = chainer_nlp.RNNLM.from_arrays(weights)
        return model, lambda *cases: model([case["ids"] for case in cases])
    model = chainer_nlp.EncoderDecoder.from_arrays(weights)
    return model, lambda *cases: model([case["src"] for case in cases], [case["trg"] for case in cases])


def legacy(name):
    model = (rnnlm if name == "rnnlm" else encdec).make_model(*REFERENCE[name]["sizes"].values())
    set_weights(model, flattened(REFERENCE[name]["weights"]))
    if name == "rnnlm":
        return model, lambda case: rnnlm.forward(case["ids"], model)[1]
    return model, lambda case: encdec.forward(case["src"], case["trg"], model, training=True)


def assert_loss_and_gradients(model, loss, cases):
    model.cleargrads()
    loss.backward()
    assert float(loss.array) == pytest.approx(sum(case["loss"] for case in cases), abs=1e-4)
    for name, parameter in model.namedparams():
        expected = sum(np.array(flattened(case["gradients"])[name[1:]]) for case in cases)
        np.testing.assert_allclose(0 if parameter.grad is None else parameter.grad, expected, atol=1e-4)


def steps_of(name):
    return [REFERENCE[name]["sentences"][step["sentence"]] for step in REFERENCE[name]["training"]["steps"]]


def assert_trained(model, name):
    expected = flattened(REFERENCE[name]["training"]["weights_after"])
    assert weights_of(model).keys() == expected.keys()
    for key, array in weights_of(model).items():
        np.testing.assert_allclose(array, expected[key], atol=1e-5)


@pytest.mark.parametrize("name", REFERENCE)
class TestBothModels:
    @pytest.mark.parametrize("build", [legacy, fast])
    def test_each_sentence(self, name, build, form):
        model, loss_of = build(name)
        for case in REFERENCE[name]["sentences"]:
            assert_loss_and_gradients(model, loss_of(case), [case])

    def test_an_unsorted_batch_with_repeats_is_the_sum_of_its_sentences(self, name, form):
        model, loss_of = fast(name)
        cases = [REFERENCE[name]["sentences"][number] for number in (2, 4, 0, 3, 1, 3)]
        assert_loss_and_gradients(model, loss_of(*cases), cases)

    @pytest.mark.parametrize("build", [legacy, fast])
    def test_clipped_steps_with_chainers_optimiser(self, name, build):
        model, loss_of = build(name)
        trainer.train(steps_of(name), model, loss_of)
        assert_trained(model, name)

    def test_clipped_steps_with_the_fused_optimiser(self, name, form):
        model, loss_of = fast(name)
        optimizer = FusedOptimizer("sgd", 0.01, 10).setup(model)
        losses = [optimizer.update(loss_of, case) for case in steps_of(name)]
        assert losses == pytest.approx([step["loss"] for step in REFERENCE[name]["training"]["steps"]], abs=1e-4)
        assert_trained(model, name)


def test_greedy_translations(form):
    cases = REFERENCE["encdec"]["greedy"]
    model = fast("encdec")[0]
    assert model.greedy([case["src"] for case in cases]) == [case["output"] for case in cases]
    assert model.greedy([case["src"] for case in cases], limit=2) == [case["output"][:2] for case in cases]


def test_legacy_greedy_translations():
    model = legacy("encdec")[0]
    with chainer.no_backprop_mode():
        for case in REFERENCE["encdec"]["greedy"]:
            assert encdec.forward(case["src"], [], model, training=False) == case["output"]


def test_word_probabilities(form):
    cases = REFERENCE["rnnlm"]["sentences"]
    found = fast("rnnlm")[0].word_log_probs([[], *(case["ids"] for case in cases)])
    np.testing.assert_allclose(found, np.concatenate([case["word_log_probs"] for case in cases]), atol=1e-5)


def test_greedy_continuations(form):
    model = chainer_nlp.train_language_model(["3 4 5 6 7 8 9 a"], arch="rnn", hidden=2, epochs=1)
    model.network = fast("rnnlm")[0]
    cases = [case for case in REFERENCE["rnnlm"]["greedy"] if 1 not in case["prefix"] + case["output"]]
    assert len(cases) == 4  # text never holds <s>
    for case in cases:
        prefix, whole = (model.vocabulary.decode(ids) for ids in (case["prefix"], case["prefix"] + case["output"]))
        assert model.generate(prefix=prefix, temperature=0, limit=20) == [whole]
