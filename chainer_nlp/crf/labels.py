"""From labels as users give them to numbers."""

import collections
import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from chainer_nlp.errors import InputError
from chainer_nlp.kernels.crf.constraints import FREE

UNKNOWN = "\0"  # what None becomes; no file can hold it


class Labels(NamedTuple):
    """Also serves for any other column of strings."""

    names: list[str]  # each distinct one
    ids: np.ndarray  # each token's number among them

    def first_token(self, name: str) -> int:
        return int((self.ids == self.names.index(name)).argmax())

    def are_mostly(self, known: Iterable[str]) -> bool:
        return bool(np.array(list(map(set(known).__contains__, self.names)))[self.ids].mean() > 0.5)


def as_bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def place_in(starts: np.ndarray, token: int) -> str:
    sentence = starts.searchsorted(token, "right") - 1
    return f"sentence {sentence}, token {token - starts[sentence]}"


def numbered(strings: Iterable[Any]) -> Labels:
    numbers: dict[Any, int] = collections.defaultdict(itertools.count().__next__)
    ids = np.fromiter(map(numbers.__getitem__, strings), np.int64)
    return Labels(list(numbers), ids)


def from_lists(rows: Iterable[Sequence[Any]], starts: np.ndarray) -> Labels:
    """A list of labels for each sentence. None is a label that is not known."""
    rows, lengths = list(rows), np.diff(starts).tolist()
    if len(rows) != len(lengths):
        raise InputError(f"{len(lengths)} sentences but {len(rows)} lists of labels")
    for number, (row, length) in enumerate(zip(rows, lengths, strict=True)):
        if isinstance(row, str) or not hasattr(row, "__len__") or len(row) != length:
            raise InputError(f"sentence {number}: expected a list of {length} labels, one for each token")
    labels = numbered(UNKNOWN if label is None else str(label) for label in itertools.chain.from_iterable(rows))
    for name in labels.names:
        if "\t" in name or "\n" in name or not name.strip(" "):
            raise InputError(f"{place_in(starts, labels.first_token(name))}: a tab, a line feed or an empty label")
    return labels


def renumbered(labels: Labels, names: Sequence[str], unknown: str, where: Callable[[int], str]) -> np.ndarray:
    """Each token's number among `names`, or FREE where its label is `unknown`."""
    numbers = {**{name: number for number, name in enumerate(names)}, unknown: FREE}
    for name in labels.names:
        if name not in numbers:
            free = "None" if unknown == UNKNOWN else unknown
            raise InputError(
                f"{where(labels.first_token(name))}: the model has no label {name!r}; {free} leaves it free"
            )
    return np.array([numbers[name] for name in labels.names], np.int64)[labels.ids]


def for_training(labels: Labels, unknown: str, where: Callable[[int], str]) -> Labels:
    """The labels sorted by their bytes, with FREE for those that are `unknown`."""
    if "" in labels.names and unknown != "":
        raise InputError(f"{where(labels.first_token(''))}: the label is empty")
    names = sorted(set(labels.names) - {unknown}, key=as_bytes)
    if not names:
        raise InputError(f"{where(0)}: no token has a label, here or later")
    return Labels(names, renumbered(labels, names, unknown, where))
