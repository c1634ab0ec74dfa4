import itertools
import json
import subprocess
import sys
from pathlib import Path

import chainer
import chainer.functions as F
import numpy as np
import pytest

import chainer_nlp
from chainer_nlp import InputError
from tests.own.networks import GRULM, BagTranslator, Classifier

TEXT = ["a b c", "b c", "c a a b", "a"] * 6
EXAMPLES = [(x, int(x[0] > 5)) for x in np.random.default_rng(0).normal(5, 2, (64, 3)).astype("f")]
KINDS = {
    "lm": (
        GRULM,
        lambda **o: chainer_nlp.train_language_model(TEXT, arch=GRULM, dev=TEXT, **o),
        lambda m: m.score(TEXT),
    ),
    "running text": (
        GRULM,
        lambda **o: chainer_nlp.train_language_model(TEXT, arch=GRULM, bptt=4, **o),
        lambda m: m.evaluate(TEXT),
    ),
    "mt": (
        BagTranslator,
        lambda **o: chainer_nlp.train_translator(TEXT, TEXT, arch=BagTranslator, lr=0.03, **o),
        lambda m: m.nbest(["a b", ""], 2),
    ),
    "any": (
        Classifier,
        lambda **o: chainer_nlp.train_network(Classifier, EXAMPLES, dev=EXAMPLES, classes=3, **o),
        lambda m: m.evaluate(EXAMPLES),
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_it_learns_resumes_exactly_and_loads_only_with_its_class(kind, cli):
    def stop(_, figures):
        if figures["epoch"] == 2:
            raise KeyboardInterrupt

    arch, train, results = KINDS[kind]
    state = np.random.get_state()[1].copy()
    model = train(path="unbroken", epochs=6)
    assert model.history[-1]["loss"] < 0.8 * model.history[0]["loss"]
    assert (np.random.get_state()[1] == state).all()
    with pytest.raises(KeyboardInterrupt):
        train(path="model", epochs=6, on_epoch=stop)
    train(path="model", resume=True)
    assert Path("model").read_bytes() == Path("unbroken").read_bytes()
    assert results(chainer_nlp.load("model", arch=arch)) == results(model)
    with pytest.raises(InputError, match=f"model: this model's network is the class {arch.__name__}"):
        chainer_nlp.load("model")
    assert json.loads(cli("info --json model").out)["settings"]["epochs"] == 6


def test_a_batchs_loss_and_gradient_are_those_of_its_sentences_word_by_word():
    network, sentences = KINDS["lm"][1](epochs=1).network, [[3, 2], [], [4, 4, 5, 2], [2]]

    def by_word():
        for ids in sentences:
            state = network.start(1)
            for before, word in zip([2, *ids], ids, strict=False):
                logits, state = network.step(state, np.array([before], "i"))
                yield F.softmax_cross_entropy(logits, np.array([word], "i"))

    with chainer.using_config("train", False):
        losses = network(sentences), sum(by_word())
    np.testing.assert_allclose(*(loss.array for loss in losses), rtol=1e-5)
    np.testing.assert_allclose(*(chainer.grad([loss], [network.gru.U.W])[0].array for loss in losses), atol=1e-5)


def test_sampling_and_scoring_agree():
    model = KINDS["lm"][1](epochs=50)
    assert dict(model.next_words("c a", 9))["a"] == pytest.approx(model.score_words(["c a a"])[0][2], abs=1e-5)
    assert sum(line in TEXT for line in model.generate(20, seed=0)) > 15


def test_beam_search_finds_the_best_of_all_short_outputs():
    model = KINDS["mt"][1](epochs=60)
    outputs = [" ".join(words) for n in range(5) for words in itertools.product("abc", repeat=n)]
    for source, ((text, score),) in zip(TEXT[:4], model.nbest(TEXT[:4], 1, beam=20, length_penalty=0), strict=True):
        scores = model.score([source] * len(outputs), outputs)
        assert (text, score) == (source, pytest.approx(max(scores), abs=1e-4))


def test_mistakes_are_named():
    class Narrow(GRULM):
        def __init__(self, vocab, settings):
            super().__init__(vocab + 1, settings)

    with pytest.raises(InputError, match="subclass of LanguageNetwork"):
        chainer_nlp.train_language_model(TEXT, arch=Classifier)
    with pytest.raises(InputError, match="no setting 'layers'"):
        chainer_nlp.train_language_model(TEXT, arch=GRULM, layers=2)
    with pytest.raises(InputError, match="7 logits, where the vocabulary has 6"):
        chainer_nlp.train_language_model(TEXT, arch=Narrow)
    chainer_nlp.train_language_model(TEXT, "model", arch=GRULM, epochs=1)
    with pytest.raises(InputError, match="model: does not fit the class"):
        chainer_nlp.load("model", arch=Narrow)


def test_two_ranks_train_what_one_does():
    options = f"{str(Path('model').resolve())!r}, arch=GRULM, dropout=0, epochs=2, optimizer='sgd'"
    imports = "import chainer_nlp; from tests.own.test_own_networks import *"
    script = f"{imports}; chainer_nlp.use_mpi(); chainer_nlp.train_language_model(TEXT, {options})"
    launcher = [Path(sys.executable).with_name("mpiexec"), "-launcher", "fork", "-hosts", "127.0.0.1", "-n", "2"]
    subprocess.run(
        [*launcher, sys.executable, "-c", script],
        cwd=Path(__file__).parents[2],
        check=True,
        timeout=120,
        stdin=subprocess.DEVNULL,
    )
    alone = chainer_nlp.train_language_model(TEXT, arch=GRULM, dropout=0, epochs=2, optimizer="sgd")
    assert chainer_nlp.load("model", arch=GRULM).score(TEXT) == pytest.approx(alone.score(TEXT), abs=1e-4)
