"""The features of `crf train`: a window of words, their affixes and shapes, and any other columns."""

import functools
import itertools
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from chainer_nlp.crf.files.columns import Columns, Key
from chainer_nlp.crf.files.layout import Layout
from chainer_nlp.crf.labels import Labels, longest_sentence
from chainer_nlp.crf.sparse.items import Items
from chainer_nlp.crf.sparse.observations import Cells
from chainer_nlp.crf.sparse.tagger import SparseTagger
from chainer_nlp.crf.sparse.templates import Template, label_templates, named_template
from chainer_nlp.crf.states import Targets
from chainer_nlp.crf.trainers.fit import Examples, fit
from chainer_nlp.crf.trainers.logs import BriefLog
from chainer_nlp.crf.trainers.options import Options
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
    words, ids = tokens[0].respelt(items.form)
    views = np.stack([items.numbers_of(list(map(view, words)), learn) for view in _VIEWS.values()], axis=1)
    others = [items.numbers_of(column.names, learn)[column.ids] for column in tokens[1:]]
    return Cells.of_single_items(np.column_stack([views[ids], *others]), starts)


class BuiltInTagger(SparseTagger[Columns]):
    kind = "auto"

    def __init__(self, *arguments: Any, layout: Sequence[Any]) -> None:
        self.layout = Layout.checked(layout)
        super().__init__(*arguments, layout=self.layout)

    @classmethod
    def trained(
        cls, table: Columns, targets: Targets, order: int, options: Options, layout: Layout, old: Self | None
    ) -> Self:
        tokens = layout.tokens(table)
        items = cls.items_after(old)
        states = Labels(targets.states or targets.labels, targets.ids)
        examples = Examples(cells_for(tokens, table.starts, items, learn=True), states, longest_sentence(table))
        model = fit(templates_for(len(tokens), order), examples, options, BriefLog(), old=old.model if old else None)
        tagger = cls(targets.labels, items, model, targets.states, layout=layout)
        return tagger.expect_words_like(tokens[0].respelt()).expect_as(old)

    def cells(self, table: Columns) -> Cells:
        tokens = self.layout.tokens(table, self._knows)
        if self.unknown_check.is_on:
            self.check_words(tokens[0], self.items.knows(tokens[0].names))
        return cells_for(tokens, table.starts, self.items)

    def _knows(self, column: int, values: Sequence[str]) -> np.ndarray:
        return self._seen_in_column[column][self.items.numbers_of(values)]

    @functools.cached_property
    def _seen_in_column(self) -> np.ndarray:
        """(columns, items + 1): by the observations of the template that reads just that column's own value."""
        observations = self.model.observations
        seen = np.zeros((len(self.layout.columns), len(self.items.names) + 1), bool)
        for column, row in enumerate(seen):
            place = (0, column and len(_VIEWS) + column - 1)
            numbers = [n for n, template in enumerate(observations.templates) if template.places == (place,)]
            row[np.maximum(observations.keys[np.isin(observations.keys[:, 0], numbers), 1:2], 0)] = True
        return seen

    def read_key(self, file: TextFile) -> Key:
        return self.layout.read_key(file, self.labels, self._knows)
