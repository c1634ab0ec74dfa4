"""Each kind of model warns, once, of input far more unknown than its own kind of text is."""

import pytest

import chainer_nlp
from chainer_nlp.demos.datasets import DATA

TRAIN, TEST = (
    (DATA / "sample_enja" / f"{part}.en").read_text("utf-8").splitlines()[:600] for part in ("train", "test")
)
FOREIGN = ["кошка видит ключ и спит", "собака бежит по дороге домой"]
TINY = {"hidden": 4, "embed": 4, "epochs": 1}


def words(lines):
    return [line.split() for line in lines]


def dicts(lines):
    return [[{"w": word} for word in row] for row in words(lines)]


LABELS = [["AB"[len(word) % 2] for word in row] for row in words(TRAIN)]
MODELS = {
    "lm": (lambda: chainer_nlp.train_language_model(TRAIN, arch="ngram"), lambda m, x: m.score(x)),
    "subwords": (
        lambda: chainer_nlp.train_translator(TRAIN, TRAIN, tokenizer="subword", **TINY),
        lambda m, x: m.translate(x, 1),
    ),
    "built-in": (lambda: chainer_nlp.train_tagger(words(TRAIN), LABELS, iterations=2), lambda m, x: m.tag(words(x))),
    "templates": (lambda: chainer_nlp.train_tagger(words(TRAIN), LABELS, "%x[0,0]%y[0]"), lambda m, x: m.tag(words(x))),
    "bilstm": (
        lambda: chainer_nlp.train_tagger(words(TRAIN), LABELS, arch="bilstm-crf", **TINY),
        lambda m, x: m.tag(words(x)),
    ),
    "dicts": (lambda: chainer_nlp.CRFEstimator().fit(dicts(TRAIN), LABELS).tagger_, lambda m, x: m.tag(dicts(x))),
    "seg": (lambda: chainer_nlp.train_segmenter(TRAIN, iterations=2), lambda m, x: m.split(x)),
}


@pytest.mark.parametrize("name", MODELS)
def test_foreign_text_is_noticed_and_held_out_text_is_not(name, caplog):
    train, use = MODELS[name]
    train().save("model")
    model = chainer_nlp.load("model")
    use(model, TEST)
    assert "unknown" not in caplog.text
    use(model, FOREIGN)
    use(model, FOREIGN)
    assert caplog.text.count("of this input is unknown") == 1


def test_raw_text_for_a_model_of_tokens_is_noticed_even_a_line_at_a_time(caplog):
    model = MODELS["lm"][0]()
    for line in TEST:
        model.score([line.replace(" .", ".").replace(" ?", "?").capitalize()])
    assert "cased or tokenised otherwise" in caplog.text
