"""The features of `crf train`: a window of words, their affixes and shapes, and any other columns."""

import itertools
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from chainer_nlp.crf.columns import Columns
from chainer_nlp.crf.items import Items
from chainer_nlp.crf.labels import Labels
from chainer_nlp.crf.layout import Layout
from chainer_nlp.crf.observations import Cells
from chainer_nlp.crf.template_tagger import TemplateTagger
from chainer_nlp.crf.templates import Template, label_templates, named_template
from chainer_nlp.text.reader import TextFile


class _Classes(dict[int, str]):
    def __missing__(self, code: int) -> str:
        category = unicodedata.category(chr(code))
        if category == "Lo":  # a script without case, by the first word of the letter's name
            return self.setdefault(code, f"<{unicodedata.name(chr(code), '?').split()[0].lower()}>")
        return self.setdefault(code, {"Lu": "X", "Lt": "X", "Ll": "x", "Nd": "d"}.get(category, chr(code)))


CHARACTER_CLASSES = _Classes()


def shape(word: str) -> str:
    """McD-15 is XxX-d."""
    return "".join([kind for kind, _ in itertools.groupby(map(CHARACTER_CLASSES.__getitem__, map(ord, word)))])


# Stored models refer to these by position, so add new ones only with a new kind of tagger.
_VIEWS: dict[str, Callable[[str], str]] = {
    "word": str,
    "lower": str.lower,
    "shape": shape,
    **{f"prefix{n}": lambda word, n=n: word[:n].lower() for n in range(1, 5)},
    **{f"suffix{n}": lambda word, n=n: word[-n:].lower() for n in range(1, 5)},
}


def templates_for(columns: int, order: int) -> list[Template]:
    """For the word, and `columns - 1` other columns."""
    names = [*_VIEWS, *(f"column{n}" for n in range(1, columns))]

    def runs(name: str, size: int, reach: int) -> list[list[tuple[str, int]]]:
        return [[(name, row + n) for n in range(size)] for row in range(-reach, reach - size + 2)]

    chosen = [[(name, 0)] for name in _VIEWS if name not in ("lower", "shape")]
    chosen += [*runs("lower", 1, 2), *runs("lower", 2, 1), *runs("shape", 1, 2), *runs("shape", 2, 1)]
    chosen += [[(f"suffix{n}", row)] for n in (2, 3) for row in (-1, 1)]
    for name in names[len(_VIEWS) :]:
        chosen += [*runs(name, 1, 2), *runs(name, 2, 2), *runs(name, 3, 2)]
        chosen += [[("lower", a), (name, b)] for a, b in [(0, -1), (0, 0), (0, 1), (-1, 0), (1, 0)]]
    return [*(named_template(places, names) for places in chosen), *label_templates(order)]


def cells_for(tokens: Sequence[Labels], starts: np.ndarray, items: Items, learn: bool = False) -> Cells:
    words, ids = tokens[0]
    views = np.stack([items.numbers_of(list(map(view, words)), learn) for view in _VIEWS.values()], axis=1)
    others = [items.numbers_of(column.names, learn)[column.ids] for column in tokens[1:]]
    return Cells.of_single_items(np.column_stack([views[ids], *others]), starts)


class AutoTagger(TemplateTagger):
    kind = "auto"

    def __init__(self, *arguments: Any, layout: Sequence[Any]) -> None:
        self.layout = Layout.checked(layout)
        super().__init__(*arguments, layout=self.layout)

    def cells(self, table: Columns) -> Cells:
        return cells_for(self.layout.tokens(table), table.starts, self.items)

    def read_key(self, file: TextFile) -> tuple[Columns, Labels | None]:
        return self.layout.read_key(file, self.labels)
