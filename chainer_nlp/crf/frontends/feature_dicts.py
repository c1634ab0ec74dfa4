"""Tokens given as CRFsuite's features: a dict, or a list of names.

{"w": "cat"} is "w:cat" with value 1.     {"len": 3} and {"cap": True} are "len" and "cap" with those values.
{"w": ["a", "b"]} and {"w": {"a": 2}} put "w:" before each name inside.
"""

import decimal
import functools
import itertools
import math
import numbers
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np

from chainer_nlp.crf.labels import place_in
from chainer_nlp.crf.sparse.observations import Cells
from chainer_nlp.crf.sparse.tagger import SparseTagger
from chainer_nlp.crf.tagger import Sentences
from chainer_nlp.errors import InputError
from chainer_nlp.kernels.sparse.attributes import DEEPEST, Attributes, Rows
from chainer_nlp.kernels.sparse.csr import CSR
from chainer_nlp.text.arguments import describe, is_table, token_lists
from chainer_nlp.text.sequences import starts_from
from chainer_nlp.text.spelling import Form, respelt

_TOKENS_AT_ONCE = 512  # few enough that their bytes stay in the cache


class FeatureTable:
    def __init__(self, sentences: Sentences) -> None:
        sentences = token_lists(sentences)
        self.tokens = list(itertools.chain.from_iterable(sentences))
        self.starts = starts_from(map(len, sentences))

    def __len__(self) -> int:
        return len(self.tokens)

    def where(self, token: int) -> str:
        return place_in(self.starts, token)

    def cells(self, attributes: Attributes, form: Form, learn: bool = False) -> tuple[Cells, int]:
        """Also returns how many names were dropped as unknown."""
        found = [self._rows(low, attributes, form, learn) for low in range(0, len(self), _TOKENS_AT_ONCE)]
        starts, ids, values = _stacked([rows.matrix for rows in found])
        matrix = CSR(starts, ids, values[:0] if (values == 1).all() else values)
        return Cells(matrix, 1, self.starts), sum(rows.dropped for rows in found)

    def _rows(self, low: int, attributes: Attributes, form: Form, learn: bool) -> Rows:
        def is_in_form(marshalled: bytes) -> bool:
            return unicodedata.is_normalized(form, marshalled.decode(errors="ignore"))

        tokens = self.tokens[low : low + _TOKENS_AT_ONCE]
        if (rows := attributes.of(tokens, learn, is_in_form)) is None:
            for number, token in enumerate(tokens):
                try:
                    tokens[number] = _built_in(token, form)
                except (TypeError, ValueError, OverflowError) as error:
                    raise InputError(f"{self.where(low + number)}: {error}") from None
            rows = attributes.of(tokens, learn, lambda _: True)
        assert rows is not None
        return rows


def _stacked(parts: list[CSR]) -> CSR:
    if len(parts) == 1:
        return parts[0]
    starts = starts_from(np.concatenate([part.starts[1:] - part.starts[:-1] for part in parts]))
    return CSR(starts, np.concatenate([part.ids for part in parts]), np.concatenate([part.values for part in parts]))


def _built_in(features: Any, form: Form, depth: int = 0) -> Any:
    """The same features in plain dicts, lists, strings and floats, from such things as NumPy's numbers and bytes."""

    def text(name: Any) -> str:
        if not isinstance(name, str | bytes):
            raise TypeError(f"a feature's name must be a string, not {describe(name)}")
        spelt = str.__str__(name) if isinstance(name, str) else name.decode("utf-8", "surrogateescape")
        return unicodedata.normalize(form, spelt)

    if depth > DEEPEST or isinstance(features, str | bytes) or is_table(features) or not isinstance(features, Iterable):
        expected = f"a dict or a list of names, nested at most {DEEPEST} deep"
        raise TypeError(f"features must be {expected}, not {describe(features)}")
    if not hasattr(features, "items"):  # a table's row has items too
        return list(map(text, features))
    plain: dict[str, Any] = {}
    for key, value in features.items():
        if isinstance(value, str | bytes):
            plain[text(key)] = text(value)
        elif isinstance(value, Mapping) or (isinstance(value, Iterable) and _are_names(value)):
            plain[text(key)] = _built_in(value, form, depth + 1)
        elif isinstance(value, numbers.Real | np.bool_ | decimal.Decimal) and math.isfinite(value):
            plain[text(key)] = float(value)
        else:
            expected = "a string, a finite number, a list of names or a dict"
            raise TypeError(f"the feature {key!r} must be {expected}, not {describe(value)}")
    return plain


def _are_names(values: Any) -> bool:
    is_list = isinstance(values, Collection) and getattr(values, "ndim", 1) == 1
    return is_list and all(isinstance(value, str | bytes) for value in values)


class DictTagger(SparseTagger[FeatureTable]):
    kind = "dicts"
    unrecorded_share = None

    @functools.cached_property
    def _attributes(self) -> Attributes:
        return Attributes(respelt(self.items.names, self.form))

    def table_of(self, sentences: Sentences) -> FeatureTable:
        return FeatureTable(sentences)

    def cells(self, table: FeatureTable) -> Cells:
        cells, dropped = table.cells(self._attributes, self.form)
        self.unknown_check.observe(dropped, dropped + len(cells.matrix.ids))
        return cells
