import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pycrfsuite
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_predict

import chainer_nlp
from chainer_nlp import CRFEstimator
from chainer_nlp.demos.datasets import DATA


def flat_features(word, tag):
    return {"bias": 1.0, "w": word, "w:": tag, "-1:end": word[-2:], "title": word.istitle(), "odd": len(word) % 2}


def rich_features(word, tag):
    nested = {"tag": tag, "more": {"long": len(word) > 4, "letters": list(word[:3])}}
    return {"w": word, "length": (len(word) - 4) / 3, "n": nested, "set": {tag[0]}, b"raw": word[0].encode()}


def chunks(features, file="train", count=60):
    blocks = (DATA / "sample_chunking" / f"{file}.tsv").read_text("utf-8").strip().split("\n\n")[:count]
    rows = [[line.split("\t") for line in block.split("\n")] for block in blocks]
    return [[features(*row[:2]) for row in block] for block in rows], [[row[2] for row in block] for block in rows]


CRFSUITE_NAMES = {
    "min_freq": "feature.minfreq",
    "all_possible_states": "feature.possible_states",
    "all_possible_transitions": "feature.possible_transitions",
}


@pytest.mark.parametrize(
    "features",
    [flat_features, rich_features, lambda word, tag: [word, f"t={tag}", word], lambda w, t: {"t": t, "x": len(w) / 5}],
    ids=["flat", "rich", "names", "real"],
)
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"c1": 0.1, "c2": 0.1, "all_possible_transitions": True},
        {"c2": 0.3, "all_possible_states": True},
        {"min_freq": 2, "all_possible_states": True, "all_possible_transitions": True},
    ],
    ids=str,
)
def test_the_optimum_and_the_marginals_are_crfsuites(features, settings):
    (X, y), (unseen, _) = chunks(features), chunks(features, "test", 10)
    settings = {"min_freq": 0, **settings}  # CRFsuite's default, which drops features whose values add up to less
    params = {CRFSUITE_NAMES.get(name, name): value for name, value in settings.items()}
    trainer, peer = (
        pycrfsuite.Trainer(params={**params, "delta": 1e-12, "epsilon": 1e-9}, verbose=False),
        pycrfsuite.Tagger(),
    )
    for pair in zip(X, y, strict=True):
        trainer.append(*pair)
    trainer.train("peer")
    peer.open("peer")
    ours, info = CRFEstimator(delta=1e-12, **settings).fit(X, y), peer.info()

    assert ours.classes_ == peer.labels()
    for mine, theirs in (ours.state_features_, info.state_features), (ours.transition_features_, info.transitions):
        keys = mine.keys() | theirs.keys()
        assert [mine.get(key, 0) for key in keys] == pytest.approx([theirs.get(key, 0) for key in keys], abs=1e-3)
    roughly = CRFEstimator(**settings).fit(X, y).predict_marginals(unseen)
    for sentence, rows, rough in zip(unseen, ours.predict_marginals(unseen), roughly, strict=True):
        assert ours.predict_single(sentence) == peer.tag(sentence)
        for t, row in enumerate(rows):
            assert row == pytest.approx({label: peer.marginal(label, t) for label in row}, abs=1e-4)
            assert rough[t] == pytest.approx(row, abs=0.02)


def test_it_searches_grids_in_parallel_pickles_and_tags_from_threads():
    X, y = chunks(flat_features)
    search = GridSearchCV(CRFEstimator(max_iterations=30), {"c2": [1000, 0.1]}, cv=2, n_jobs=2, error_score="raise")
    best = search.fit(X, y).best_estimator_
    assert (search.best_params_, best.score(X, y) > 0.97) == ({"c2": 0.1}, True)
    copy = pickle.loads(pickle.dumps(best))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(copy.predict_single, X * 3)) == best.predict(X) * 3
    with pytest.raises(NotFittedError):
        clone(best).predict(X)


@pytest.mark.parametrize("algorithm", ["l2sgd", "ap", "pa"])
def test_other_algorithms_learn_and_the_model_file_opens_again(algorithm):
    X, y = chunks(flat_features)
    fitted = CRFEstimator(algorithm, max_iterations=20, model_filename="model").fit(X, y)
    assert fitted.score(X, y) > 0.9
    assert CRFEstimator(model_filename="model").predict(X) == chainer_nlp.load("model").tag(X) == fitted.predict(X)


def test_only_the_second_order_learns_a_pattern_of_pairs():
    y = [list("AABB" * 3)[:n] for n in range(5, 13)]
    X = [[{"first": t == 0, "second": t == 1} for t in range(len(row))] for row in y]
    first, second = (CRFEstimator(order=order, c2=0.01).fit(X, y) for order in (1, 2))
    assert first.score(X, y) < second.score(X, y) == 1
    assert second.transition_features_["A", "A", "B"] > 0
    ((best, *others),) = second.predict_nbest(X[:1], 100)
    assert (best[0], len(others), best[1] + sum(p for _, p in others)) == (y[0], 31, pytest.approx(1))


@pytest.mark.parametrize("order", [1, 2])
def test_continued_training_adds_labels_and_keeps_what_was_learnt(order):
    X, y = chunks(flat_features)
    crf, new = CRFEstimator(order=order, c2=0.1).fit(X, y), ([[{"w": "zzz"}] * 3] * 5, [["NEW"] * 3] * 5)
    old_labels, old = crf.classes_, {**crf.state_features_, **crf.transition_features_}
    crf.partial_fit(*new)
    assert (crf.classes_, crf.predict(new[0])) == ([*old_labels, "NEW"], new[1])
    now = {**crf.state_features_, **crf.transition_features_}
    assert {key: now[key] for key in old if ":" in key[0]} == {key: w for key, w in old.items() if ":" in key[0]}
    crf.set_params(c2=1e9).partial_fit(*new)
    assert {**crf.state_features_, **crf.transition_features_} == pytest.approx(now, abs=1e-5)


def test_partial_labels_teach_and_empty_input_is_fine():
    X, y = chunks(flat_features)
    rng = np.random.default_rng(0)
    crf = CRFEstimator(c2=0.1, scheme="BIO").fit(X, [[label if rng.random() < 0.5 else None for label in r] for r in y])
    assert crf.score(X, y) > 0.9
    assert (crf.predict([]), crf.predict([[]]), len(crf.predict([[{}, []]])[0])) == ([], [[]], 2)


@pytest.mark.parametrize("token", [{"a": None}, {"a": float("nan")}, {1: "b"}, "word", 7, [3], {"a": {"b": object()}}])
def test_a_bad_token_is_named(token):
    X, y = [[{"a": "b"}], [{"a": "b"}, {"a": 1}, token]], [["A"], ["A", "B", "A"]]
    for call in (lambda: CRFEstimator().fit(X, y)), lambda: CRFEstimator().fit(X[:1], y[:1]).predict(X):
        with pytest.raises(ValueError, match="sentence 1, token 2"):
            call()


@pytest.mark.parametrize("settings", [{"algorithm": "svm"}, {"c1": -1}, {"order": 0}, {"averaging": False}], ids=str)
def test_a_bad_setting_is_named(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        CRFEstimator(**settings).fit([[{"a": 1}]], [["A"]])


def objective(crf, X, y, c1, c2):
    weights = np.array([*crf.state_features_.values(), *crf.transition_features_.values()])
    likelihood = 0
    for sentence, labels in zip(X, y, strict=True):
        scores = [
            [sum(v * crf.state_features_.get((k, label), 0) for k, v in token.items()) for label in crf.classes_]
            for token in sentence
        ]
        transitions = np.array(
            [[crf.transition_features_.get((a, b), 0.0) for b in crf.classes_] for a in crf.classes_]
        )
        ids = [list(map(crf.classes_.index, labels))]
        likelihood += chainer_nlp.functions.crf_log_likelihood(
            [np.array(scores, float)], ids, transitions, reduce="sum"
        ).array
    return c1 * abs(weights).sum() + c2 * weights @ weights - likelihood


@pytest.mark.parametrize("iterations", [20, 40])
def test_owl_qn_gets_as_far_as_crfsuites(iterations):
    X, y = chunks(lambda word, tag: {"bias": 1.0, f"w={word}": 1.0, f"t={tag}": 1.0, f"e={word[-2:]}": 1.0}, count=200)
    trainer = pycrfsuite.Trainer(params={"c1": 0.1, "c2": 0.1, "max_iterations": iterations}, verbose=False)
    for pair in zip(X, y, strict=True):
        trainer.append(*pair)
    trainer.train("peer")
    ours = CRFEstimator(c1=0.1, c2=0.1, max_iterations=iterations).fit(X, y)
    assert objective(ours, X, y, 0.1, 0.1) < 1.002 * trainer.logparser.last_iteration["loss"]


def test_a_feature_whose_values_are_negative_is_kept():
    X, y = [[{"x": -1.0}], [{"x": -2.0}], [{"bias": 1.0}]] * 5, [["A"], ["A"], ["B"]] * 5
    assert CRFEstimator().fit(X, y).state_features_["x", "A"] < 0
    assert ("x", "A") not in CRFEstimator(min_freq=0).fit(X, y).state_features_


def test_cross_val_predict():
    X, y = chunks(flat_features)
    assert list(map(len, cross_val_predict(CRFEstimator(max_iterations=5), X, y, cv=2))) == list(map(len, y))


def test_an_online_algorithm_does_not_take_sorted_data_in_order():
    X, y = [[{"w": "a"}]] * 100, [["A"]] * 50 + [["B"]] * 50
    errors = CRFEstimator("ap", max_iterations=1).fit(X, y).tagger_.history[0]["error"]
    assert errors > 0.3  # in order, it would err once, and then know only the second label
