"""A word table that looks up each distinct word of a batch once."""

import chainer
import numpy as np

from chainer_nlp import functions
from chainer_nlp.kernels.nn import lookup
from chainer_nlp.links.weights import normal
from chainer_nlp.text.sequences import Sequences, check_ids


class Embedding(chainer.Link):
    """W (words, width) starts normal; Chainer 1.4's `deviation` is 1.

    W gets an ordinary gradient, so any Chainer optimiser works. An optimiser that updates touched rows only
    sets `lookups` to a list for the length of a step, and finds their gradients there instead.
    """

    def __init__(self, words: int, width: int, rng: np.random.Generator | None = None, deviation: float = 1) -> None:
        super().__init__()
        self.lookups: list[tuple[np.ndarray, chainer.Variable]] | None = None
        with self.init_scope():
            self.W = normal(rng, (words, width), deviation)

    def forward(self, sentences: Sequences) -> tuple[chainer.Variable, Sequences]:
        """The (U, width) vectors of the distinct words, and the sentences as rows of that array."""
        check_ids(sentences.ids, len(self.W))
        words, rows = lookup.distinct(sentences.ids, len(self.W))
        if self.lookups is None:
            vectors = functions.take_rows(self.W, words)
        else:
            vectors = chainer.Variable(lookup.take(self.W.array, words))
            self.lookups.append((words, vectors))
        return vectors, Sequences(rows, sentences.starts)
