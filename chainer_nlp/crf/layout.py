"""Which lines of an annotated file are tokens, and which columns a tagger without templates reads."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from chainer_nlp.crf.columns import Columns
from chainer_nlp.crf.labels import Labels
from chainer_nlp.errors import InputError
from chainer_nlp.store.model_file import require
from chainer_nlp.text.reader import TextFile

CONLLU_COLUMNS = "id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc"
_WORD, _RANGE_OR_EMPTY_NODE, _COMMENT, _DOCUMENT, _OTHER = range(5)
_LINE_START = re.compile(r"([0-9]+)$|([0-9]+[-.][0-9]+)$|(#)|(-DOCSTART-)$|()")


def without_asides(table: Columns) -> tuple[Columns, bool]:
    """The tokens, less `-DOCSTART-` lines or CoNLL-U's comments, ranges and empty nodes; and whether it is CoNLL-U."""
    first = table.first_items()
    kinds = np.zeros(len(table.items), np.int8)
    for item in np.flatnonzero(np.bincount(first)).tolist():
        kinds[item] = _LINE_START.match(table.items[item]).lastindex - 1  # type: ignore[union-attr, operator]
    kinds = kinds[first]
    widths = table.rows[kinds == _WORD, 3]
    if 2 * (widths == len(CONLLU_COLUMNS)).sum() > (kinds != _COMMENT).sum():
        return table.setting_aside(np.isin(kinds, (_RANGE_OR_EMPTY_NODE, _COMMENT))), True
    return table.setting_aside(kinds == _DOCUMENT), False


def read_annotated(file: TextFile, width: int = 1) -> tuple[Columns, bool]:
    table, is_conllu = without_asides(Columns.read(file, width))
    table.check_shape()
    return table, is_conllu


class Layout(NamedTuple):
    """Of the training file. Columns count from 0."""

    columns: list[int]  # the first holds the word
    label: int
    width: int
    is_conllu: bool = False

    @classmethod
    def choose(cls, table: Columns, is_conllu: bool, columns: Sequence[str] | None, label: str | None) -> Self:
        """A column is given by its number, from the end if negative, or in CoNLL-U by its name."""

        def number(text: str) -> int:
            if is_conllu and text.lower() in CONLLU_COLUMNS:
                return CONLLU_COLUMNS.index(text.lower())
            if not (re.fullmatch("-?[0-9]{1,9}", text) and -table.width <= int(text) < table.width):
                names = f", or {', '.join(CONLLU_COLUMNS)}" if is_conllu else ""
                raise InputError(f"{table.name}: there is no column {text!r}, only 0 to {table.width - 1}{names}")
            return int(text) % table.width

        if table.width < 2:
            raise InputError(f"{table.where(0)}: one column; a token needs its label beside it{table.hint(0)}")
        word, last = ("form", "upos") if is_conllu else ("0", "-1")
        layout = cls(list(dict.fromkeys(map(number, columns or [word]))), number(label or last), table.width, is_conllu)
        if layout.label in layout.columns:
            raise InputError(f"{table.name}: column {layout.label} cannot be both read and predicted; see --columns")
        return layout

    @classmethod
    def checked(cls, stored: Sequence[Any]) -> Self:
        layout = cls(*stored)
        numbers = [*layout.columns, layout.label]
        require(len(numbers) > 1 and all(isinstance(n, int) and 0 <= n < layout.width for n in numbers))
        return layout

    def tokens(self, table: Columns) -> list[Labels]:
        """The chosen columns. A table may hold just those, or lie as the training file did."""
        table.check_shape()
        width, last = table.width - table.from_lists, max(self.columns)
        if width >= self.width or last < min(width, self.label):
            return [table.whole_cells(column) for column in self.columns]
        if width == len(self.columns):
            return [table.whole_cells(column) for column in range(width)]
        wanted = f"the training file's {self.width}, or just its column(s) {','.join(map(str, self.columns))}"
        raise InputError(f"{table.where(0)}: {width} column(s), but the model needs {wanted}")

    def read_key(self, file: TextFile, known: Sequence[str]) -> tuple[Columns, Labels | None]:
        table, is_conllu = read_annotated(file, self.width)
        if is_conllu and not self.is_conllu:
            raise InputError(f"{table.name}: CoNLL-U, but the model was trained on plain columns")
        if table.width < self.width or self.label == table.width - 1:
            has_room = table.width >= self.width or max(self.columns) < self.label
            return table, table.last_labels(known, self.width, self.columns) if has_room else None
        labels = table.whole_cells(self.label)
        return table, None if labels.names == ["_"] else labels
