"""A BiLSTM under a CRF.

x_t = [a vector for each of the token's columns, the last states of a BiLSTM over its word's letters, any given vector]
scores = W BiLSTM(... BiLSTM(x)) + b;    P(labels) = CRF(scores)
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, Self

import chainer
import numpy as np

from chainer_nlp import functions
from chainer_nlp.functions import DropoutState
from chainer_nlp.kernels.nn import lookup
from chainer_nlp.links import CRF, BiLSTM, Embedding, Linear
from chainer_nlp.text.sequences import Sequences

LETTER_WIDTH, SPELLING_WIDTH = 32, 64


class Tokens(NamedTuple):
    """Sentences of tokens. Token `sentences.ids[n]` has a row of `ids`, and its word is `spellings[words[token]]`."""

    sentences: Sequences
    ids: np.ndarray  # (tokens, columns)
    words: np.ndarray
    spellings: Sequences
    vectors: np.ndarray  # for each of those words, its row among any given vectors

    def take(self, chosen: np.ndarray) -> Self:
        return self._replace(sentences=self.sentences.take(chosen))


class TaggingNetwork(Protocol):
    """What a `NeuralTagger` asks of its Chain. If that has a `CRF` link named `crf`, decoding uses its transitions."""

    def forward(
        self, tokens: Tokens, labels: np.ndarray, dropout: DropoutState, rarity: Any = None
    ) -> chainer.Variable:
        """The summed loss."""

    def scores(self, tokens: Tokens, dropout: DropoutState, rarity: Any = None) -> chainer.Variable:
        """(tokens, labels)."""


class BiLSTMCRF(chainer.Chain):
    def __init__(
        self,
        tables: Sequence[tuple[int, int]],
        letters: int,
        labels: int,
        hidden: int,
        layers: int = 1,
        order: int = 1,
        seed: Any = 1,
        vectors: np.ndarray | None = None,
    ) -> None:
        """`tables` has each column's vocabulary size and vector width. With 0 `letters`, words are not spelt.

        Any word `vectors` are read beside the tables, and are not trained.
        """
        super().__init__()
        rng = np.random.default_rng(seed)
        width = sum(width for _, width in tables) + (SPELLING_WIDTH if letters else 0)
        self.has_vectors = vectors is not None
        if vectors is not None:
            self.add_persistent("vectors", vectors)
            width += vectors.shape[1]
        with self.init_scope():
            self.tables = chainer.ChainList(*[Embedding(*table, rng, deviation=0.3) for table in tables])
            self.letters = Embedding(letters, LETTER_WIDTH, rng) if letters else None
            self.speller = BiLSTM(LETTER_WIDTH, SPELLING_WIDTH, rng) if letters else None
            self.layers = chainer.ChainList(*[BiLSTM(hidden if n else width, hidden, rng) for n in range(layers)])
            self.output = Linear(hidden, labels, rng)
            self.crf = CRF(labels, order)

    def forward(
        self, tokens: Tokens, labels: np.ndarray, dropout: DropoutState, rarity: Any = None
    ) -> chainer.Variable:
        """-ln P(labels), summed. `labels` and `rarity` have a row for each of `tokens.ids`."""
        sentences = tokens.sentences
        scores = self.scores(tokens, dropout, rarity)
        return self.crf(scores, labels[sentences.ids], reduce="sum", lengths=sentences.lengths)

    def scores(self, tokens: Tokens, dropout: DropoutState, rarity: Any = None) -> chainer.Variable:
        """In training, each id becomes 0, the unknown one, with the probability in `rarity`."""
        sentences = tokens.sentences
        ids = tokens.ids[tokens.sentences.ids]
        if rarity is not None:
            ids[dropout.chances(sentences)[:, None] < rarity[sentences.ids]] = 0
        looked_up = [table(Sequences(ids[:, n].copy(), sentences.starts)) for n, table in enumerate(self.tables)]
        parts = [functions.take_rows(vectors, rows.ids) for vectors, rows in looked_up]
        if self.letters is not None and self.speller is not None:
            words, rows = lookup.distinct(tokens.words[sentences.ids], len(tokens.spellings))
            parts.append(functions.take_rows(self.speller(*self.letters(tokens.spellings.take(words))).h, rows))
        if self.has_vectors:
            parts.append(self.vectors[self.xp.asarray(tokens.vectors[tokens.words[sentences.ids]])])
        x = chainer.functions.concat(parts)
        steps = sentences.numbered()
        for layer in self.layers:
            x = layer(dropout.on_tokens(x, sentences), steps).every_h
        return self.output(dropout.on_tokens(x, sentences))
