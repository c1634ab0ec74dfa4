"""Taggers whose scores come from a network, and their training."""

import dataclasses
import functools
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Self

import chainer
import numpy as np

from chainer_nlp.crf.bilstm import BiLSTMCRF, Tokens
from chainer_nlp.crf.columns import Columns
from chainer_nlp.crf.labels import Labels, numbered
from chainer_nlp.crf.layout import Layout
from chainer_nlp.crf.tagger import Scored, Tagger
from chainer_nlp.errors import InputError
from chainer_nlp.functions import Noise
from chainer_nlp.kernels.backend import to_host
from chainer_nlp.kernels.crf.lattice import chain_for
from chainer_nlp.kernels.crf.partition import Tables
from chainer_nlp.links.weights import weights_of
from chainer_nlp.store.model_file import StoredModel
from chainer_nlp.text.batches import runs_of_tokens, shuffled_batches
from chainer_nlp.text.reader import TextFile
from chainer_nlp.text.sequences import Sequences, starts_from
from chainer_nlp.text.vocabulary import SYMBOLS, Vocabulary
from chainer_nlp.training.model import NeuralModel, Weights
from chainer_nlp.training.settings import Settings
from chainer_nlp.training.task import Figures, Task

MAX_TOKENS = 100_000  # in a sentence
_TOKENS_AT_ONCE = 4096
_SPELT = 10  # letters from each end of a longer word
_RARITY = 0.5  # in training, an id that occurs n times is hidden with probability _RARITY / (_RARITY + n)


class NeuralTagger(Tagger, NeuralModel):
    """The BiLSTM-CRF of `crf train`. It has a vocabulary for each column, and then one of letters if it `spells`."""

    kind: ClassVar[str] = "bilstm"
    spells: ClassVar[bool] = True

    def __init__(
        self,
        labels: Sequence[str],
        states: Any,
        vocabularies: Sequence[Vocabulary],
        settings: Settings,
        layout: Any,
        weights: Weights = None,
    ) -> None:
        super().__init__(labels, states)
        self.vocabularies = list(vocabularies)
        self.layout: Any = Layout.checked(layout) if self.spells else None
        self.build(functools.partial(self.new_network, settings), settings, weights)
        orders = range(1, settings.order + 1) if hasattr(self.network, "crf") else ()
        self.chain = chain_for(len(self.meanings), tuple(tuple(range(-k, 1)) for k in orders), ())

    @classmethod
    def untrained(cls, table: Any, labels: Sequence[str], states: Any, settings: Settings, layout: Any = None) -> Self:
        columns = cls.columns_of(table, layout)
        if cls.spells:
            columns = [_lower(columns[0]), *columns[1:], numbered("".join(columns[0].names))]
        return cls(labels, states, [_commonest(column, settings.vocab[0]) for column in columns], settings, layout)

    @classmethod
    def columns_of(cls, table: Any, layout: Any) -> list[Labels]:
        return layout.tokens(table)

    def new_network(self, s: Settings, seed: Any) -> Any:
        sizes = list(map(len, self.vocabularies))
        letters = sizes.pop() if self.spells else 0
        # A column of tags needs no wider a vector than it has values.
        tables = [(size, s.embed[0] if n == 0 else min(s.embed[1], size)) for n, size in enumerate(sizes)]
        return BiLSTMCRF(tables, letters, len(self.meanings), s.hidden, s.layers, s.order, seed)

    def encode(self, table: Any) -> Tokens:
        sentences = Sequences(np.arange(len(table)), table.starts)
        sentences.check_lengths(MAX_TOKENS, table.where)
        columns, spellings = self.columns_of(table, self.layout), Sequences.of([])
        words = columns[0]
        if self.spells:
            spelt = [word if len(word) <= 2 * _SPELT else word[:_SPELT] + word[-_SPELT:] for word in words.names]
            spellings = Sequences(self.vocabularies[-1].ids_of("".join(spelt)), starts_from(map(len, spelt)))
            columns[0] = _lower(words)
        known = self.vocabularies[: len(self.vocabularies) - self.spells]
        if len(known) != len(columns):
            raise InputError("the model is damaged: its vocabularies do not fit its columns")
        ids = [vocabulary.ids_of(names)[ids] for vocabulary, (names, ids) in zip(known, columns, strict=True)]
        return Tokens(sentences, np.stack(ids, axis=1), words.ids, spellings)

    def scored(self, table: Any) -> Iterator[Scored]:
        tokens, tables = self.encode(table), self.network.crf.transitions if self.chain.shared else []
        shared = np.concatenate([np.empty(0, np.float32), *(to_host(table.array).ravel() for table in tables)])
        for run in runs_of_tokens(tokens.sentences.lengths, _TOKENS_AT_ONCE):
            some, first = tokens.take(run), table.starts[run[0]]
            with chainer.no_backprop_mode(), self._packed:
                scores = to_host(self.network.scores(some, Noise()).array)
            span = slice(first, first + len(scores))
            yield Scored(span, some.sentences.starts, Tables(scores, shared, scores[:, :0].copy()))

    def read_key(self, file: TextFile) -> tuple[Columns, Labels | None]:
        return self.layout.read_key(file, self.labels)

    def contents(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        words, settings = [vocabulary.words for vocabulary in self.vocabularies], dataclasses.asdict(self.settings)
        header = {"words": words, "settings": settings, "layout": self.layout, "history": self.history}
        return header, weights_of(self.network)

    @classmethod
    def from_stored(cls, stored: StoredModel) -> Self:
        header, vocabularies = stored.header, list(map(Vocabulary, stored.header["words"]))
        tagger = cls(
            header["labels"],
            header["states"],
            vocabularies,
            Settings(**header["settings"]),
            header["layout"],
            stored.arrays,
        )
        tagger.history = header["history"]
        return tagger


def _lower(words: Labels) -> Labels:
    lowered = numbered(map(str.lower, words.names))
    return Labels(lowered.names, lowered.ids[words.ids])


def _commonest(column: Labels, size: int) -> Vocabulary:
    order = np.argsort(-np.bincount(column.ids), kind="stable")[: size - len(SYMBOLS)]
    return Vocabulary([column.names[number] for number in order.tolist()])


class TaggingTask(Task):
    def __init__(self, model: NeuralTagger, table: Any, states: np.ndarray, dev: tuple[Any, Labels] | None) -> None:
        super().__init__(model)
        self.tokens, self.states, self.dev = model.encode(table), states, dev
        counts = np.stack([np.bincount(ids)[ids] for ids in self.tokens.ids.T], axis=1)
        self.rarity = (_RARITY / (_RARITY + counts)).astype(np.float32)

    def batches(self, rng: np.random.Generator) -> list[np.ndarray]:
        return shuffled_batches(self.tokens.sentences.lengths, self.model.settings.batch_size, rng)

    def loss(self, batch: np.ndarray, noise: Noise) -> chainer.Variable:
        return self.model.network(self.tokens.take(batch), self.states, noise, self.rarity)

    def words(self, batch: np.ndarray) -> int:
        return int(self.tokens.sentences.lengths[batch].sum())

    def dev_figures(self) -> Figures:
        figures = self.dev and self.model.evaluate_table(*self.dev)
        return {"dev_f1": figures["f1"], "dev_accuracy": figures["accuracy"]} if figures else {}

    def merit(self, figures: Figures) -> tuple[float, ...]:
        return figures["dev_f1"], figures["dev_accuracy"]
