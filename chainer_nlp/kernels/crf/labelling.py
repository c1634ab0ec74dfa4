"""The score of one given labelling of each sentence, and its gradient. This is array code on any device."""

import numpy as np

from chainer_nlp.kernels.backend import Array, array_module
from chainer_nlp.kernels.crf.lattice import Chain, Offsets
from chainer_nlp.kernels.crf.partition import Tables


def label_tuples(labels: np.ndarray, offsets: Offsets, label_count: int) -> np.ndarray:
    """At each token, the labels at `offsets` as the digits of one number; meaningless where they leave a sentence."""
    tuples = np.zeros(len(labels), np.int64)
    for offset in offsets:
        tuples = tuples * label_count + np.roll(labels, -offset)
    return tuples


class Labelling:
    """Which entries of the flattened tables a labelling picks. `labels` (N,) and `starts` are on the host."""

    def __init__(self, chain: Chain, labels: np.ndarray, starts: np.ndarray) -> None:
        self.chain, self.starts, lengths = chain, starts, np.diff(starts)
        tokens, sentences = np.arange(len(labels)), np.arange(len(lengths)).repeat(lengths)
        self.picked = [(0, sentences, tokens * chain.labels + labels)]  # which table, whose sentences, which entries
        for f, offsets in enumerate(chain.factors):
            acting = np.flatnonzero(tokens - starts[sentences] >= -offsets[0])
            entries = chain.bases[f] + label_tuples(labels, offsets, chain.labels)[acting]
            if f < len(chain.shared):
                self.picked.append((1, sentences[acting], entries))
            else:
                self.picked.append((2, sentences[acting], acting * chain.local_width + entries))

    def scores(self, tables: Tables) -> Array:
        """(B,), summed in float64."""
        xp = array_module(tables.scores)
        total = xp.zeros(len(self.starts) - 1)
        for table, sentences, entries in self.picked:
            if len(entries):
                total += xp.bincount(xp.asarray(sentences), tables[table].take(xp.asarray(entries)), len(total))
        return total

    def add_gradient(self, weights: Array, gradients: Tables) -> None:
        """Add the gradient of the weighted sum of `scores`."""
        xp = array_module(weights)
        for table, sentences, entries in self.picked:
            flat, amounts = gradients[table].reshape(-1), weights.take(xp.asarray(sentences))
            if table != 1:
                xp.add.at(flat, xp.asarray(entries), amounts.astype(flat.dtype))
            elif len(entries):  # each entry recurs often, so sum in float64
                flat += xp.bincount(xp.asarray(entries), amounts, len(flat))
