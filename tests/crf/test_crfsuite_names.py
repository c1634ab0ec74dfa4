"""What sklearn-crfsuite's tutorial, and other code written for it, calls."""

import pickle

import numpy as np
import pycrfsuite
import pytest
from sklearn.metrics import make_scorer
from sklearn.model_selection import RandomizedSearchCV, cross_val_predict, cross_val_score

import chainer_nlp.crfsuite as sklearn_crfsuite
from chainer_nlp.crf.tagger import Tagger
from chainer_nlp.crfsuite import metrics, scorers
from tests.crf.raw.test_tag import LABELS, WORDS

X = [[{"bias": 1.0, "w": word.lower(), "title": word.istitle()} for word in words] for words in WORDS]


def test_the_tutorials_steps():
    crf = sklearn_crfsuite.CRF(algorithm="lbfgs", c1=0.1, c2=0.1, max_iterations=100, all_possible_transitions=True)
    labels = [label for label in crf.fit(X, LABELS).classes_ if label != "O"]
    assert metrics.flat_f1_score(LABELS, crf.predict(X), average="weighted", labels=labels) == 1
    assert "B-PER" in metrics.flat_classification_report(LABELS, crf.predict(X), labels=labels, digits=3)
    scorer = make_scorer(metrics.flat_f1_score, average="weighted", labels=labels)
    search = RandomizedSearchCV(crf, {"c2": [0.1, 0.2]}, cv=2, n_iter=2, scoring=scorer).fit(X, LABELS)
    assert (search.best_score_, search.best_estimator_.size_ > 0) == (1, True)
    assert list(cross_val_predict(crf, X, LABELS, cv=2)) == LABELS
    assert cross_val_score(crf, X, LABELS, cv=2, scoring=scorers.sequence_accuracy).tolist() == [1, 1]
    assert metrics.sequence_accuracy_score([["a"], ["b", "c"]], [["a"], ["b", "b"]]) == 0.5
    log = pickle.loads(pickle.dumps(crf)).training_log_
    assert log.last_iteration["loss"] < log.iterations[0]["loss"]


@pytest.mark.parametrize(
    ("algorithm", "settings"), [("lbfgs", {"c2": 0.5}), ("arow", {"max_iterations": 3, "variance": 2, "gamma": 0.5})]
)
def test_the_tagger_answers_as_crfsuites_does(algorithm, settings):
    trainer = pycrfsuite.Trainer(algorithm, settings, verbose=False)
    trainer.append(X[0], LABELS[0])  # of one sentence, shuffling changes nothing
    trainer.train("theirs")
    theirs = pycrfsuite.Tagger()
    theirs.open("theirs")
    ours = sklearn_crfsuite.CRF(algorithm, **settings).fit(X[:1], LABELS[:1]).tagger_
    assert (ours.tag(X[0]), ours.labels()) == (theirs.tag(X[0]), theirs.labels())
    for name in "transitions", "state_features":
        assert getattr(ours.info(), name) == pytest.approx(getattr(theirs.info(), name), abs=2e-3)
    assert ours.probability(LABELS[0]) == pytest.approx(theirs.probability(LABELS[0]), abs=1e-3)
    assert ours.marginal("O", 2) == pytest.approx(theirs.marginal("O", 2), abs=1e-3)


@pytest.mark.parametrize(
    "settings", [{}, {"order": 2, "scheme": "BIO", "c1": 0.5}, {"algorithm": "averaged-perceptron"}]
)
def test_one_trip_gives_the_labels_of_the_general_route(settings, rng):
    crf = sklearn_crfsuite.CRF(**settings).fit(X, LABELS)
    tokens = [token | {"bias": rng.normal(), "new": "é"} for sentence in X for token in sentence]
    sentences = [list(rng.choice(tokens, size)) for size in (1, 2, 7, 300)]
    quick = [crf.tagger_.tag_quickly(sentence, crf.scheme) for sentence in sentences]
    assert quick == Tagger.tag(crf.tagger_, sentences, scheme=crf.scheme) == list(map(crf.predict_single, sentences))


def test_an_array_is_a_feature_for_each_of_its_numbers():
    vectors = [[{"v": np.array([n % 2, 1 - n % 2], np.float32)}] for n in range(6)]
    crf = sklearn_crfsuite.CRF().fit(vectors, [["a"], ["b"]] * 3)
    assert set(crf.attributes_) == {"v:0", "v:1"}
    assert crf.predict([[{"v": [0.1, 0.9]}], [{"v": {"0": 1}}]]) == [["a"], ["b"]]


def test_the_built_in_features_read_words():
    crf = sklearn_crfsuite.CRF(features="built-in").fit(WORDS, LABELS)
    assert (crf.score(WORDS, LABELS), crf.predict_single(WORDS[1])) == (1, LABELS[1])
    assert {"lower[-1]lower[0]:<s> ada", "suffix2[0]:da"} < set(sklearn_crfsuite.built_in_features(WORDS[0])[0])
