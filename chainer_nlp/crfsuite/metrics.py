"""scikit-learn's metrics over all the tokens of some sentences. Each takes the keywords of its namesake."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from sklearn import metrics

from chainer_nlp.crfsuite.utils import flatten
from chainer_nlp.errors import InputError

LabelLists: TypeAlias = Sequence[Sequence[str]]


def _over_tokens(metric: Callable[..., Any], y_true: LabelLists, y_pred: LabelLists, **keywords: Any) -> Any:
    if list(map(len, y_true)) != list(map(len, y_pred)):
        raise InputError("y_true and y_pred must have the same sentences, each with as many labels")
    return metric(flatten(y_true), flatten(y_pred), **keywords)


def flat_accuracy_score(y_true: LabelLists, y_pred: LabelLists, **keywords: Any) -> float:
    return _over_tokens(metrics.accuracy_score, y_true, y_pred, **keywords)


def flat_precision_score(y_true: LabelLists, y_pred: LabelLists, **keywords: Any) -> Any:
    return _over_tokens(metrics.precision_score, y_true, y_pred, **keywords)


def flat_recall_score(y_true: LabelLists, y_pred: LabelLists, **keywords: Any) -> Any:
    return _over_tokens(metrics.recall_score, y_true, y_pred, **keywords)


def flat_f1_score(y_true: LabelLists, y_pred: LabelLists, **keywords: Any) -> Any:
    return _over_tokens(metrics.f1_score, y_true, y_pred, **keywords)


def flat_fbeta_score(y_true: LabelLists, y_pred: LabelLists, beta: float, **keywords: Any) -> Any:
    return _over_tokens(metrics.fbeta_score, y_true, y_pred, beta=beta, **keywords)


def flat_classification_report(y_true: LabelLists, y_pred: LabelLists, labels: Any = None, **keywords: Any) -> Any:
    return _over_tokens(metrics.classification_report, y_true, y_pred, labels=labels, **keywords)


def sequence_accuracy_score(y_true: LabelLists, y_pred: LabelLists) -> float:
    """The share of sentences whose labels are all right."""
    right = [list(true) == list(guess) for true, guess in zip(y_true, y_pred, strict=True)]
    return sum(right) / max(1, len(right))
