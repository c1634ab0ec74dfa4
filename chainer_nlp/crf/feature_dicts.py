"""Tokens given as CRFsuite's features: a dict, or a list of names.

{"w": "cat"} is "w:cat" with value 1.     {"len": 3} and {"cap": True} are "len" and "cap" with those values.
{"w": ["a", "b"]} and {"w": {"a": 2}} put "w:" before each name inside.
"""

import functools
import itertools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from chainer_nlp.crf.labels import place_in
from chainer_nlp.crf.observations import Cells
from chainer_nlp.crf.tagger import Sentences
from chainer_nlp.crf.template_tagger import TemplateTagger
from chainer_nlp.errors import InputError
from chainer_nlp.kernels.crf.attributes import DEEPEST, Attributes
from chainer_nlp.kernels.crf.sparse import Matrix
from chainer_nlp.text.sequences import starts_from

_TOKENS_AT_ONCE = 512  # few enough that their bytes stay in the cache
_COLLECTIONS = Mapping, list, tuple, set, frozenset


class FeatureTable:
    def __init__(self, sentences: Sentences) -> None:
        if isinstance(sentences, str | dict):
            raise InputError(f"expected a list of sentences, not one {type(sentences).__name__}")
        sentences = list(sentences)
        for number, sentence in enumerate(sentences):
            if isinstance(sentence, str | dict) or not hasattr(sentence, "__len__"):
                raise InputError(f"sentence {number}: expected a list of tokens, not a {type(sentence).__name__}")
        self.tokens, self.starts = list(itertools.chain.from_iterable(sentences)), starts_from(map(len, sentences))

    def __len__(self) -> int:
        return len(self.tokens)

    def where(self, token: int) -> str:
        return place_in(self.starts, token)

    def cells(self, attributes: Attributes, learn: bool = False) -> Cells:
        parts = [self._rows(low, attributes, learn) for low in range(0, len(self), _TOKENS_AT_ONCE)]
        starts = starts_from(np.concatenate([part.starts[1:] - part.starts[:-1] for part in parts]))
        ids, values = np.concatenate([part.ids for part in parts]), np.concatenate([part.values for part in parts])
        return Cells(Matrix(starts, ids, values[:0] if (values == 1).all() else values), 1, self.starts)

    def _rows(self, low: int, attributes: Attributes, learn: bool) -> Matrix:
        tokens = self.tokens[low : low + _TOKENS_AT_ONCE]
        if (rows := attributes.of(tokens, learn)) is None:
            for number, token in enumerate(tokens):
                try:
                    tokens[number] = _built_in(token)
                except (TypeError, ValueError, OverflowError) as error:
                    raise InputError(f"{self.where(low + number)}: {error}") from None
            rows = attributes.of(tokens, learn)
        assert rows is not None
        return rows


def _built_in(features: Any, depth: int = 0) -> Any:
    """The same features in plain dicts, lists, strings and floats, from such things as NumPy's numbers and bytes."""
    if depth > DEEPEST or isinstance(features, str | bytes):
        raise TypeError(f"features must be a dict or a list of names, nested at most {DEEPEST} deep")
    if not isinstance(features, Mapping):
        return list(map(_text, features))
    plain = {}
    for key, value in features.items():
        if isinstance(value, _COLLECTIONS):
            plain[_text(key)] = _built_in(value, depth + 1)
        elif isinstance(value, str | bytes):
            plain[_text(key)] = _text(value)
        elif value is not None and math.isfinite(value):
            plain[_text(key)] = float(value)
        else:
            raise TypeError(f"the feature {key!r} is {value!r}, not a string or a finite number")
    return plain


def _text(name: Any) -> str:
    if not isinstance(name, str | bytes):
        raise TypeError(f"a feature's name must be a string, not {name!r}")
    return "".join([name, ""]) if isinstance(name, str) else name.decode("utf-8", "surrogateescape")  # no subclass


class DictTagger(TemplateTagger):
    kind = "dicts"

    @functools.cached_property
    def _attributes(self) -> Attributes:
        return Attributes(self.items.names)

    def table_of(self, sentences: Sentences) -> FeatureTable:
        return FeatureTable(sentences)

    def cells(self, table: FeatureTable) -> Cells:
        return table.cells(self._attributes)
