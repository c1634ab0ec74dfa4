"""What Python callers pass where sentences, tokens or labels belong: used as it is meant, or refused by name."""

import os
from collections.abc import Iterable, Mapping, Set
from typing import Any

from chainer_nlp.errors import InputError

_NEVER_A_LIST = str, bytes, bytearray, os.PathLike, Mapping, Set


def describe(value: Any) -> str:
    """Its type, and itself if it is short."""
    kind = type(value).__name__
    is_short = isinstance(value, str | bytes | int | float) and len(repr(value)) <= 40
    return "None" if value is None else f"the {kind} {value!r}" if is_short else f"a value of type {kind}"


def is_table(value: Any) -> bool:
    """Such as a pandas or Polars DataFrame, which would iterate over its columns."""
    return hasattr(value, "columns") and hasattr(value, "shape")


def in_order(values: Any, where: str, expected: str) -> Iterable[Any]:
    """`values`, if it has members in an order: a list, a tuple, an array, a table's column, a file or a generator."""
    if type(values) is list:
        return values
    if is_table(values):
        raise InputError(
            f"{where}: expected {expected}, not a {type(values).__name__}; pass a column, or its rows as lists"
        )
    if isinstance(values, _NEVER_A_LIST) or not isinstance(values, Iterable) or getattr(values, "ndim", 1) == 0:
        raise InputError(f"{where}: expected {expected}, not {describe(values)}")
    return values


def listed(values: Any, where: str, expected: str) -> list[Any]:
    return values if type(values) is list else list(in_order(values, where, expected))


def token_lists(sentences: Any, member: str = "tokens") -> list[list[Any]]:
    """A list for each sentence, of its tokens or their labels."""
    rows = listed(sentences, member, "a list for each sentence")
    expected = f"a list of {member}"
    return [row if type(row) is list else listed(row, f"sentence {n}", expected) for n, row in enumerate(rows)]


def as_line(sentence: Any, where: str) -> str:
    """A sentence that was given as a string, or as a list of words."""
    if isinstance(sentence, str):
        return sentence
    words = listed(sentence, where, "a string or a list of strings")
    try:
        return " ".join(words)
    except TypeError:
        odd = next(word for word in words if not isinstance(word, str))
        raise InputError(f"{where}: a word must be a string, not {describe(odd)}") from None


def two_lists(value: Any, where: str, expected: str) -> tuple[Any, Any]:
    if len(parts := listed(value, where, expected)) != 2:
        raise InputError(f"{where}: expected {expected}, not {len(parts)} things")
    return parts[0], parts[1]
