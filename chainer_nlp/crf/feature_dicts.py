"""Tokens given as CRFsuite's features: a dict, or a list of names.

{"w": "cat"} is "w:cat" with value 1.     {"len": 3} and {"cap": True} are "len" and "cap" with those values.
{"w": ["a", "b"]} and {"w": {"a": 2}} put "w:" before each name inside.
"""

import bisect
import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from chainer_nlp.crf.items import Items
from chainer_nlp.crf.labels import place_in
from chainer_nlp.crf.observations import Cells
from chainer_nlp.crf.tagger import Sentences
from chainer_nlp.crf.template_tagger import TemplateTagger
from chainer_nlp.errors import InputError
from chainer_nlp.kernels.crf.observe import ABSENT, drop_absent
from chainer_nlp.kernels.crf.sparse import Matrix
from chainer_nlp.text.sequences import starts_from

_flat = itertools.chain.from_iterable
_MISSED = ABSENT - 1
_DEEPEST = 50
_TOKENS_AT_ONCE = 512  # few enough that their features stay in the cache


class FeatureTable:
    def __init__(self, sentences: Sentences) -> None:
        if isinstance(sentences, str | dict):
            raise InputError(f"expected a list of sentences, not one {type(sentences).__name__}")
        sentences = list(sentences)
        for number, sentence in enumerate(sentences):
            if isinstance(sentence, str | dict) or not hasattr(sentence, "__len__"):
                raise InputError(f"sentence {number}: expected a list of tokens, not a {type(sentence).__name__}")
        self.tokens, self.starts = list(_flat(sentences)), starts_from(map(len, sentences))

    def __len__(self) -> int:
        return len(self.tokens)

    def where(self, token: int) -> str:
        return place_in(self.starts, token)


def _attributes(features: Any, prefix: str = "", depth: int = 0) -> Iterator[tuple[str, float]]:
    """The definition, of which `Attributes._look_up` is a short cut."""
    if depth > _DEEPEST or isinstance(features, str | bytes):
        raise TypeError(f"features must be a dict or a list of names, nested at most {_DEEPEST} deep")
    pairs = features.items() if isinstance(features, dict) else zip(features, itertools.repeat(1.0))
    for key, value in pairs:
        name = prefix + _text(key)
        if isinstance(value, str | bytes):
            yield f"{name}:{_text(value)}", 1.0
        elif isinstance(value, dict | list | set | tuple | frozenset):
            yield from _attributes(value, f"{name}:", depth + 1)
        elif value is not None and abs(number := float(value)) < np.inf:
            yield name, number
        else:
            raise TypeError(f"the feature {name!r} is {value!r}, not a string or a finite number")


def _text(name: Any) -> str:
    if not isinstance(name, str | bytes):
        raise TypeError(f"a feature's name must be a string, not {name!r}")
    return name if isinstance(name, str) else name.decode("utf-8", "surrogateescape")


def cells_by_definition(table: FeatureTable, tokens: Sequence[int], items: Items, learn: bool) -> Matrix:
    names, values, sizes = list[str](), list[float](), []
    for token in tokens:
        try:
            pairs = list(_attributes(table.tokens[token]))
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(f"{table.where(token)}: {error}") from None
        names += [name for name, _ in pairs]
        values += [value for _, value in pairs]
        sizes.append(len(pairs))
    return Matrix(starts_from(sizes), items.numbers_of(names, learn), np.array(values))


class _Values(dict[Any, int]):
    """For one key, in training: the attribute of each string and of True. Any other value is _MISSED."""

    def __init__(self, key: str, items: Items) -> None:
        self.key, self.items_known = key, items

    def __missing__(self, value: Any) -> int:
        is_text, numbers = isinstance(value, str), self.items_known.numbers
        if not (is_text or value == 1):
            return _MISSED
        name = f"{self.key}:{value}" if is_text else self.key
        if name not in numbers:
            numbers[name] = len(numbers)
            self.items_known.names.append(name)
        return self.setdefault(value, numbers[name])


class Attributes(dict[Any, dict[Any, int]]):
    """A table for each key, from its usual values to their attributes. It spares a joined string for each feature."""

    def __init__(self, items: Items, learn: bool) -> None:
        self.known, self.learn = items, learn

    @functools.cached_property
    def _sorted_names(self) -> list[str]:
        return sorted(self.known.names)

    def __missing__(self, key: Any) -> dict[Any, int]:
        if not isinstance(key, str):
            raise TypeError
        if self.learn:
            return self.setdefault(key, _Values(key, self.known))
        names, numbers = self._sorted_names, self.known.numbers
        names = names[bisect.bisect_left(names, f"{key}:") : bisect.bisect_left(names, f"{key};")]
        values: dict[Any, int] = {name[len(key) + 1 :]: numbers[name] for name in names}
        if key in numbers:
            values |= {1: numbers[key], 0: ABSENT}
        return self.setdefault(key, values) if values else values

    def cells(self, table: FeatureTable) -> Cells:
        parts = [
            self._matrix(table, range(low, min(low + _TOKENS_AT_ONCE, len(table))))
            for low in range(0, len(table), _TOKENS_AT_ONCE)
        ]
        starts = starts_from(np.concatenate([np.diff(part.starts) for part in parts]))
        ids, values = (np.concatenate([part[field] for part in parts]) for field in (1, 2))
        return Cells(drop_absent(Matrix(starts, ids, values[:0] if (values == 1).all() else values)), 1, table.starts)

    def _matrix(self, table: FeatureTable, tokens: range) -> Matrix:
        try:
            return self._look_up(table.tokens[tokens.start : tokens.stop])
        except (TypeError, ValueError, OverflowError):  # nested features, or faulty ones
            return cells_by_definition(table, tokens, self.known, self.learn)

    def _look_up(self, tokens: list[Any]) -> Matrix:
        starts = starts_from(map(len, tokens))
        if set(map(type, tokens)) <= {list, tuple, set} and set(map(type, names := list(_flat(tokens)))) <= {str}:
            return Matrix(starts, self.known.numbers_of(names, self.learn), np.ones(len(names)))
        given, tables = list(_flat(map(dict.values, tokens))), map(self.__getitem__, _flat(tokens))
        found = (
            map(dict.__getitem__, tables, given)
            if self.learn
            else map(dict.get, tables, given, itertools.repeat(_MISSED))
        )
        ids, values = np.fromiter(found, np.uint32, len(given)), np.ones(len(given))
        missed = np.flatnonzero(ids == _MISSED)
        ids[missed] = ABSENT
        if numeric := [n for n in missed.tolist() if self.learn or given[n].__class__ is not str]:
            keys = list(_flat(tokens))
            names, numbers = [keys[n] for n in numeric], [given[n] for n in numeric]
            if any(issubclass(kind, str | bytes) for kind in set(map(type, numbers))):
                raise TypeError
            values[numeric], ids[numeric] = list(map(float, numbers)), self.known.numbers_of(names, self.learn)
            if not np.isfinite(values).all():
                raise ValueError
        return Matrix(starts, ids, values)


class DictTagger(TemplateTagger):
    kind = "dicts"

    @functools.cached_property
    def _attributes(self) -> Attributes:
        return Attributes(self.items, learn=False)

    def table_of(self, sentences: Sentences) -> FeatureTable:
        return FeatureTable(sentences)

    def cells(self, table: FeatureTable) -> Cells:
        return self._attributes.cells(table)
