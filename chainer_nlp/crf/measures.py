"""Accuracy, and precision, recall and F1 by label and by chunk, with chunks read as the CoNLL scorer reads them."""

from typing import Any

import numpy as np

from chainer_nlp.crf.labels import Labels

_PREFIXES = "B", "I", "M", "E", "S"


def _renumbered(*labellings: Labels) -> tuple[list[str], list[np.ndarray]]:
    names = sorted({name for own, _ in labellings for name in own})
    numbers = {name: number for number, name in enumerate(names)}
    return names, [np.array([numbers[name] for name in own])[ids] for own, ids in labellings]


def accuracy(truth: Labels, guess: Labels) -> float:
    """From 0 to 1."""
    return float(np.equal(*_renumbered(truth, guess)[1]).mean())


def _scores(right: float, guessed: float, true: float) -> dict[str, Any]:
    shares = {"precision": (right, guessed), "recall": (right, true), "f1": (2 * right, guessed + true)}
    return {**{name: float(100 * a / b) if b else 0.0 for name, (a, b) in shares.items()}, "support": int(true)}


def _by_name(names: list[str], right: np.ndarray, guessed: np.ndarray, true: np.ndarray) -> dict[str, Any]:
    counts = zip(*(np.bincount(ids, minlength=len(names)) for ids in (right, guessed, true)), strict=True)
    return {name: _scores(*row) for name, row in zip(names, counts, strict=True) if any(row)}


def _chunks(prefixes: np.ndarray, kinds: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """For each token: the end of the chunk that begins there, or 0."""
    begins = (
        np.isin(prefixes, ("B", "S", "O"))
        | np.roll(np.isin(prefixes, ("E", "S", "O")), 1)
        | (kinds != np.roll(kinds, 1))
    )
    begins[starts[starts < len(begins)]] = True
    cuts, ends = np.flatnonzero(begins), np.zeros(len(begins), np.int64)
    ends[cuts] = np.r_[cuts[1:], len(begins)]
    return ends * (prefixes != "O")


def compare(truth: Labels, guess: Labels, starts: np.ndarray) -> dict[str, Any]:
    """Percentages. The overall `precision`, `recall` and `f1` are of chunks where the labels mark chunks
    (B, I, M, E or S, alone or before `-TYPE`, and O), and otherwise of tokens. `labels` and `chunks` break them down.
    """
    names, (true, guessed) = _renumbered(truth, guess)
    figures: dict[str, Any] = {"accuracy": 100 * accuracy(truth, guess), "tokens": len(true)}
    labels, chunks = _by_name(names, true[true == guessed], guessed, true), {}
    totals: tuple[int, ...] = (true == guessed).sum(), len(true), len(true)
    prefixes, _, types = map(np.array, zip(*(name.partition("-") for name in names), strict=True))
    if np.isin(prefixes, (*_PREFIXES, "O")).all():
        types, kinds = np.unique(types, return_inverse=True)
        true_ends, guessed_ends = (_chunks(prefixes[ids], kinds[ids], starts) for ids in (true, guessed))
        right = (true_ends > 0) & (true_ends == guessed_ends) & (kinds[true] == kinds[guessed])
        found = kinds[true][right], kinds[guessed][guessed_ends > 0], kinds[true][true_ends > 0]
        chunks, totals = _by_name([name or "chunk" for name in types.tolist()], *found), tuple(map(len, found))
    return {**figures, **_scores(*totals), "labels": labels, "chunks": chunks}
