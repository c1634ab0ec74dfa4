"""`CRFEstimator` beside sklearn-crfsuite on CoNLL-2000. Both get the same dicts, whose conversion is timed."""

import functools
from typing import Any

import sklearn_crfsuite

import chainer_nlp
from benchmarks.timing import compare, data_file, report, seconds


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


def main() -> None:
    (X, y), (unseen, truth) = chunks("train"), chunks("test")
    usual = {"c1": 0.1, "c2": 0.1, "max_iterations": 100, "all_possible_transitions": True}
    chainer_nlp.CRFEstimator(max_iterations=2).fit(X[:500], y[:500])  # compiles
    for name, settings in ("defaults", {}), ("c1 = c2 = 0.1, 100 iterations", usual):
        ours, peer = rivals = chainer_nlp.CRFEstimator(**settings), sklearn_crfsuite.CRF(**settings)
        mine, theirs = (seconds(functools.partial(crf.fit, X, y)) for crf in rivals)
        note = "test accuracy {:.2%} and {:.2%}".format(*(crf.score(unseen, truth) for crf in rivals))
        report(f"estimator `fit`, {name}", mine, theirs, "sklearn-crfsuite", note)
    for name, work in {
        "`predict`": lambda crf: crf.predict(unseen),
        "`predict_marginals`": lambda crf: crf.predict_marginals(unseen),
        "`predict_single` on each sentence": lambda crf: list(map(crf.predict_single, unseen)),
    }.items():
        compare(f"estimator {name}", functools.partial(work, ours), {"sklearn-crfsuite": functools.partial(work, peer)})
