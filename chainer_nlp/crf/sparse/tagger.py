"""Taggers over a sparse model. They call the kernels directly, so that tagging need not import Chainer."""

import abc
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from chainer_nlp.crf.sparse.items import Items
from chainer_nlp.crf.sparse.model import SparseModel
from chainer_nlp.crf.sparse.observations import Cells
from chainer_nlp.crf.sparse.templates import columns_read, parse_templates
from chainer_nlp.crf.tagger import Input, Scored, Tagger
from chainer_nlp.errors import InputError
from chainer_nlp.store.model_file import StoredModel
from chainer_nlp.text.spelling import stored_form


class SparseTagger(Tagger[Input]):
    """A subclass turns its input into cells of `items`, with the help of `extras`, which JSON can hold."""

    def __init__(
        self,
        labels: Sequence[str],
        items: Items,
        model: SparseModel,
        states: Sequence[str] | None = None,
        **extras: Any,
    ) -> None:
        super().__init__(labels, states)
        self.items = items
        self.model = model
        self.chain = model.observations.chain
        self.extras = extras
        self.form = items.form
        self._last_column = max(columns_read(model.observations.templates), default=0)

    @abc.abstractmethod
    def cells(self, table: Input) -> Cells:
        """All that a front end has to supply."""

    @staticmethod
    def items_after(old: "SparseTagger[Any] | None") -> Items:
        """For training: none, or a copy of those of the tagger that it goes on from."""
        return Items(old.items.names, form=old.form) if old else Items([])

    def scored(self, table: Input) -> Iterator[Scored]:
        cells = self.cells(table)
        if self._last_column >= cells.width:
            raise InputError("the model is damaged: its templates read a column that it does not make")
        return self.model.scored(cells)

    @property
    def history(self) -> list[dict[str, float]]:
        """The objective, or the share of errors, at each iteration of training."""
        return self.model.history

    def weights(self) -> Iterator[tuple[float, str, list[str], list[str]]]:
        """Each non-zero (weight, template, items, labels), strongest first. Padding shows as <B_0>, <E_0> and so on."""
        w = self.model.w
        observations = self.model.observations
        states = self.states or self.labels
        order = np.argsort(-np.abs(w), kind="stable")[: np.count_nonzero(w)]
        count = len(states)
        for numbers in np.array_split(order, len(order) // 4096 + 1):
            owners, tuples = self.model.meaning_of(numbers)
            rows = w[numbers], observations.keys[owners], tuples
            for weight, (number, *items), label_tuple in zip(*(row.tolist() for row in rows), strict=True):
                template = observations.templates[number]
                names = [
                    self.items.names[i] if i >= 0 else f"<{'EB'[i % 2]}_{~i // 2}>"
                    for i in items[: len(template.places)]
                ]
                labels = [states[label_tuple // count**k % count] for k in reversed(range(len(template.offsets)))]
                yield weight, template.text, names, labels

    def to_device(self, device: str) -> Self:
        if device != "cpu":
            raise InputError(f"cannot use {device}: this CRF has no network, and runs on the CPU only")
        return self

    def contents(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        header = {
            "templates": [template.text for template in self.model.observations.templates],
            "items": self.items.names,
            "real_valued": self.items.real_valued,
            "extras": self.extras,
            "options": self.model.options,
            "history": self.history,
        }
        return header, self.model.arrays()

    @classmethod
    def from_contents(cls, stored: StoredModel) -> Self:
        header = stored.header
        items = Items(header["items"], bool(header["real_valued"]), stored_form(header, header["items"]))
        templates = parse_templates(header["templates"], "template")
        count = len(header["states"] or header["labels"])
        model = SparseModel.from_arrays(stored.arrays, templates, count, len(items.names))
        model = replace(model, options=dict(header.get("options", {})), history=list(header.get("history", [])))
        return cls(header["labels"], items, model, header["states"], **header["extras"])
