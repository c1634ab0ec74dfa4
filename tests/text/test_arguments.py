"""A table, a dict or an array where a sentence, a token or a label belongs is used rightly, or refused by name."""

import numpy as np
import pandas as pd
import pytest

import chainer_nlp
from chainer_nlp import InputError

TEXT = ["a cat sleeps", "a dog runs"]
WORDS, LABELS = [line.split() for line in TEXT], [["D", "N", "V"]] * 2
TABLE = pd.DataFrame({"word": WORDS[0], "tag": LABELS[0]})


@pytest.fixture(scope="module")
def model():
    return chainer_nlp.train_language_model(TEXT, arch="ngram")


@pytest.mark.parametrize(
    "given", [pd.Series(TEXT, index=[7, 3], name="text"), np.array(TEXT), np.array(WORDS), tuple(WORDS)], ids=type
)
def test_anything_with_an_order_serves_as_a_list(given, model):
    assert model.score(given) == model.score(TEXT)
    assert model.next_words(WORDS[0][:2]) == model.next_words("a cat")
    assert model.generate(prefix=["a"], seed=1) == model.generate(prefix="a", seed=1)


def test_arrays_of_tokens_and_labels_give_plain_strings():
    tagger = chainer_nlp.train_tagger(np.array(WORDS), pd.Series(list(map(np.array, LABELS))))
    assert (tagger.tag(np.array(WORDS)), set(map(type, tagger.labels))) == (LABELS, {str})


def test_a_tables_row_is_a_dict_of_features():
    rows = [[row for _, row in TABLE.iterrows()]]
    assert "word:cat" in chainer_nlp.CRFEstimator().fit(rows, LABELS[:1]).attributes_


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.score(TABLE), "not a DataFrame"),
        (lambda m: m.score({"a": 1}), "not a value of type dict"),
        (lambda m: m.score([{"text": "a cat"}]), "sentence 0: .* dict"),
        (lambda m: m.score(["a", float("nan")]), "sentence 1: .* the float nan"),
        (lambda m: m.score([["a", 1]]), "a word must be a string, not the int 1"),
        (lambda m: chainer_nlp.train_translator(TEXT, TEXT, dev=TABLE), "dev: .* DataFrame"),
        (lambda m: chainer_nlp.train_segmenter(TABLE), "DataFrame"),
        (lambda m: chainer_nlp.train_tagger([TABLE], LABELS[:1]), "sentence 0: .* DataFrame"),
        (lambda m: chainer_nlp.train_tagger([[{"w": "a"}]], [["A"]]), "sentence 0, token 0: .* dict"),
        (lambda m: chainer_nlp.train_tagger([[["a", np.ones(2)]]], [["A"]]), "sentence 0, token 0: .* ndarray"),
        (lambda m: chainer_nlp.train_tagger([["a", "b"]], [["A", float("nan")]]), "token 1: a label .* nan"),
        (lambda m: chainer_nlp.train_tagger([["a"]], [[1]]), "a label .* the int 1"),
        (lambda m: chainer_nlp.train_tagger([["a"]], [{"A": 1}]), "sentence 0: .* dict"),
        (lambda m: chainer_nlp.CRFEstimator().fit([[{"emb": np.ones((2, 2))}]], [["A"]]), "the feature 'emb'"),
        (lambda m: chainer_nlp.CRFEstimator().fit([[{"emb": [0.1, np.nan]}]], [["A"]]), "the feature 'emb'"),
    ],
)
def test_anything_else_is_refused_by_name(call, message, model):
    with pytest.raises(InputError, match=message):
        call(model)
