"""Several taggers as one CRF, whose scores are the mean of theirs: a normalised geometric mean of their P(labels)."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np

from chainer_nlp.crf.files.columns import Columns, Key
from chainer_nlp.crf.frontends.built_in import BuiltInTagger
from chainer_nlp.crf.labels import Labels
from chainer_nlp.crf.neural.tagger import NeuralTagger
from chainer_nlp.crf.tagger import Scored, Tagger
from chainer_nlp.errors import InputError
from chainer_nlp.kernels.crf.partition import Tables
from chainer_nlp.store.model_file import StoredModel
from chainer_nlp.text.reader import TextFile

_KINDS: dict[str, type[Tagger]] = {BuiltInTagger.kind: BuiltInTagger, NeuralTagger.kind: NeuralTagger}


class Ensemble(Tagger[Columns]):
    """One tagger that averages the scores of several `taggers`.

    They must have been trained without templates, on the same columns and labels, at the same order.
    """

    kind = "ensemble"

    def __init__(self, taggers: Sequence[Tagger]) -> None:
        self.members: list[Any] = [one for tagger in taggers for one in getattr(tagger, "members", [tagger])]
        if not self.members or any(getattr(member, "kind", None) not in _KINDS for member in self.members):
            raise InputError("only taggers that were trained without templates, as by `crf train`, can be combined")
        first = self.members[0]
        for member in self.members:
            for what, is_alike in {
                "labels": (member.labels, member.states) == (first.labels, first.states),
                "columns": member.layout == first.layout,
                "orders": member.chain.factors == first.chain.shared,
            }.items():
                if not is_alike:
                    raise InputError(f"these taggers cannot be combined, since their {what} differ")
        super().__init__(first.labels, first.states)
        self.chain = first.chain
        self.layout = first.layout
        self.splitter = first.splitter

    def scored(self, table: Columns) -> Iterator[Scored]:
        first, *others = (member.scored(table) for member in self.members)
        readers = list(map(_TableReader, others))
        for block in first:
            each = block.tables, *(reader.take(len(block.tables.scores)) for reader in readers)
            means = (np.mean(tables, axis=0, dtype=np.float64) for tables in zip(*each, strict=True))
            yield block._replace(tables=Tables(*means))

    @property
    def columns_read(self) -> int:
        return self.members[0].columns_read

    def words_of(self, table: Columns) -> tuple[Labels, np.ndarray]:
        return self.members[0].words_of(table)

    def read_key(self, file: TextFile) -> Key:
        return self.members[0].read_key(file)

    def to_device(self, device: str) -> Self:
        """The networks move. With none, the request is refused as one sparse CRF would refuse it."""
        for member in [member for member in self.members if isinstance(member, NeuralTagger)] or self.members:
            member.to_device(device)
        return self

    def contents(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        stored = StoredModel.of_members(self.task, {}, [member.stored() for member in self.members])
        return stored.header, stored.arrays

    @classmethod
    def from_contents(cls, stored: StoredModel) -> Self:
        return cls([_KINDS[part.header["kind"]].from_stored(part) for part in stored.members()])


class _TableReader:
    """Each member cuts its blocks where it likes; this hands their rows out in other runs."""

    def __init__(self, blocks: Iterator[Scored]) -> None:
        self.blocks = blocks
        self.waiting, self.shared, _ = next(blocks).tables

    def take(self, count: int) -> Tables:
        while len(self.waiting) < count:
            self.waiting = np.concatenate([self.waiting, next(self.blocks).tables.scores])
        scores = self.waiting[:count]
        self.waiting = self.waiting[count:]
        return Tables(scores, self.shared, scores[:, :0])
