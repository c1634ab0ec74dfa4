"""The character CRF: n-grams of the characters round each gap, and of their scripts."""

from typing import Self

import numpy as np

from chainer_nlp.crf.labels import Labels, longest_sentence
from chainer_nlp.crf.sparse.items import Items
from chainer_nlp.crf.sparse.observations import Cells
from chainer_nlp.crf.sparse.tagger import SparseTagger
from chainer_nlp.crf.sparse.templates import Template, label_templates, named_template
from chainer_nlp.crf.states import Targets
from chainer_nlp.crf.trainers.fit import Examples, fit
from chainer_nlp.crf.trainers.logs import BriefLog
from chainer_nlp.crf.trainers.options import Options
from chainer_nlp.seg.characters import Characters
from chainer_nlp.seg.tagger import CharacterTagger

_COLUMNS = "character", "class"
# Column, length and first rows. A label is about the gap between rows -1 and 0.
_NGRAMS = [
    ("character", 1, range(-3, 3)),
    ("character", 2, range(-3, 2)),
    ("character", 3, range(-3, 1)),
    ("class", 2, range(-1, 0)),
    ("class", 3, range(-3, 1)),
]


def templates_for(order: int) -> list[Template]:
    runs = [[(column, first + n) for n in range(size)] for column, size, firsts in _NGRAMS for first in firsts]
    return [*(named_template(run, _COLUMNS) for run in runs), *label_templates(order)]


def cells_for(text: Characters, items: Items, learn: bool = False) -> Cells:
    numbers = np.stack([items.numbers_of(column.names, learn) for column in (text.letters(), text.classes())], axis=1)
    return Cells.of_single_items(numbers[text.ids], text.starts)


class CharacterCRF(CharacterTagger, SparseTagger[Characters]):
    kind = "crf"

    @classmethod
    def trained(
        cls, text: Characters, targets: Targets, order: int, options: Options, layout: None, old: Self | None
    ) -> Self:
        items = cls.items_after(old)
        examples = Examples(
            cells_for(text, items, learn=True), Labels(targets.labels, targets.ids), longest_sentence(text)
        )
        model = fit(templates_for(order), examples, options, BriefLog(), old=old.model if old else None)
        return cls(targets.labels, items, model).follow(text, old)

    def cells(self, table: Characters) -> Cells:
        if self.unknown_check.is_on:
            self.check_words(table.letters(), self.items.knows(table.alphabet))
        return cells_for(table, self.items)
