"""`CRFEstimator` beside sklearn-crfsuite on CoNLL-2000. Both get the same dicts, whose conversion is timed.

Ours trains until its objective is as low as the one that the peer ends with.
"""

import functools
from typing import Any

import numpy as np
import sklearn_crfsuite

import chainer_nlp
from benchmarks.timing import compare, data_file, medians, report, seconds


def token_features(rows: list[list[str]], t: int) -> dict[str, Any]:
    """The kind of features that sklearn-crfsuite's users write: strings, booleans and a bias."""
    word = rows[t][0]
    features = {"bias": 1.0, "end3": word[-3:], "end2": word[-2:], "digit": word.isdigit()}
    for offset in -1, 0, 1:
        if 0 <= t + offset < len(rows):
            word, tag, _ = rows[t + offset]
            views = {
                "lower": word.lower(),
                "title": word.istitle(),
                "upper": word.isupper(),
                "tag": tag,
                "tag2": tag[:2],
            }
            features |= {f"{offset}:{name}": value for name, value in views.items()}
        else:
            features[f"{offset}:edge"] = True
    return features


def chunks(part: str) -> tuple[list[Any], list[Any]]:
    blocks = data_file(f"conll2000/{part}.txt").read_text(encoding="utf-8").strip().split("\n\n")
    sentences = [[line.split() for line in block.split("\n")] for block in blocks]
    return [[token_features(s, t) for t in range(len(s))] for s in sentences], [[r[2] for r in s] for s in sentences]


def lowest_objective(estimator: Any) -> float:
    return min(row["objective"] for row in estimator.tagger_.model.history)


def steps_to_reach(goal: float, settings: dict[str, Any], X: list[Any], y: list[Any]) -> int:
    """The fewest iterations after which our objective is no higher than the goal. Each step lowers it."""
    long_run = chainer_nlp.CRFEstimator(**{**settings, "max_iterations": 300, "delta": 1e-8}).fit(X, y)
    steps = np.unique(np.minimum.accumulate([row["objective"] for row in long_run.tagger_.model.history]))
    return int(np.count_nonzero(steps > goal))


def main() -> None:
    (X, y), (unseen, truth) = chunks("train"), chunks("test")
    usual = {"c1": 0.1, "c2": 0.1, "max_iterations": 100, "all_possible_transitions": True}
    chainer_nlp.CRFEstimator(max_iterations=2).fit(X[:500], y[:500])  # compiles
    for name, settings in ("defaults", {}), ("c1 = c2 = 0.1", usual):
        peer = sklearn_crfsuite.CRF(**settings)
        theirs = seconds(functools.partial(peer.fit, X, y))
        goal = peer.training_log_.last_iteration["loss"]
        steps = steps_to_reach(goal, settings, X, y)
        ours = chainer_nlp.CRFEstimator(**{**settings, "max_iterations": steps, "delta": 0})
        (mine,) = medians(functools.partial(ours.fit, X, y))
        objectives = f"objective {lowest_objective(ours):.1f} in {steps} iterations, and {goal:.1f}"
        accuracies = "test accuracy {:.2%} and {:.2%}".format(*(crf.score(unseen, truth) for crf in (ours, peer)))
        report(f"estimator `fit`, {name}", mine, theirs, "sklearn-crfsuite", f"{objectives}; {accuracies}")
    for name, work in {
        "`predict`": lambda crf: crf.predict(unseen),
        "`predict_marginals`": lambda crf: crf.predict_marginals(unseen),
        "`predict_single` on each sentence": lambda crf: list(map(crf.predict_single, unseen)),
    }.items():
        compare(f"estimator {name}", functools.partial(work, ours), {"sklearn-crfsuite": functools.partial(work, peer)})
