"""Chunk labels, such as B-NP: which sequences of them are legal, and recoding BIO as BIOES."""

from collections.abc import Sequence

import numpy as np

from chainer_nlp.errors import InputError

# Each scheme's letters for: begins, inside, ends, single. All of them also allow O.
SCHEMES = {"BIO": "BI", "BIOES": "BIES", "BMES": "BMES", "BILOU": "BILU"}
_BEGINS, _INSIDE, _ENDS = range(3)


def _roles_and_types(labels: Sequence[str], scheme: str) -> tuple[np.ndarray, np.ndarray]:
    if scheme not in SCHEMES:
        raise InputError(f"the scheme must be one of {', '.join(SCHEMES)}, not {scheme!r}")
    letters, parts = [*SCHEMES[scheme].ljust(4, "-"), "O"], [label.partition("-") for label in labels]
    for label, (prefix, _, _) in zip(labels, parts, strict=True):
        if prefix not in letters:
            raise InputError(f"the label {label!r} is not of the {scheme} scheme")
    return np.array([letters.index(part[0]) for part in parts]), np.array([part[2] for part in parts])


def legal_sequences(labels: Sequence[str], scheme: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which labels may come first (L,), follow each other (L, L) and come last (L,)."""
    roles, types = _roles_and_types(labels, scheme)
    is_open, continues = np.isin(roles, (_BEGINS, _INSIDE)), np.isin(roles, (_INSIDE, _ENDS))
    may_stop = ~is_open | (scheme == "BIO")
    return ~continues, np.where(continues, is_open[:, None] & (types[:, None] == types), may_stop[:, None]), may_stop


def as_bio(label: str) -> str:
    """Of a BIOES label."""
    return {"E": "I", "S": "B"}.get(label[0], label[0]) + label[1:]


def with_ends(labels: Sequence[str], ids: np.ndarray, starts: np.ndarray) -> tuple[list[str], np.ndarray] | None:
    """Legal BIO sequences in BIOES, as labels and each token's number among them. None for any other sequences."""
    try:
        first, pairs, _ = legal_sequences(labels, "BIO")
    except InputError:
        return None
    begins = np.isin(np.arange(len(ids)), starts)
    if first.all() or ids.min() < 0 or not np.where(begins, first[ids], pairs[np.roll(ids, 1), ids]).all():
        return None
    closed = [{"B": "S", "I": "E"}.get(label[0], "O") + label[1:] for label in labels]
    names = list(dict.fromkeys([*labels, *closed]))
    return names, np.where(np.roll(first[ids], -1), np.array(list(map(names.index, closed)))[ids], ids)
