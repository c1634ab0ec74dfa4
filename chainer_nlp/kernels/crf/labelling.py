"""The score of each sentence's given labels, and its gradient."""

import numpy as np

from chainer_nlp.kernels.crf.constraints import FREE, excluded, forbidding
from chainer_nlp.kernels.crf.lattice import LabelChain, Offsets
from chainer_nlp.kernels.crf.partition import Tables, log_partition
from chainer_nlp.kernels.runtime.compiler import kernel
from chainer_nlp.kernels.runtime.dispatch import Array, array_module, overridable


def label_tuples(labels: np.ndarray, offsets: Offsets, label_count: int) -> np.ndarray:
    """At each token, the labels at `offsets` as the digits of one number; meaningless where they leave a sentence."""
    tuples = np.zeros(len(labels), np.int64)
    for offset in offsets:
        tuples = tuples * label_count + np.roll(labels, -offset)
    return tuples


class Labelling:
    """Which entries of the flattened tables a labelling picks. `labels` (N,) and `starts` are on the host."""

    def __init__(self, chain: LabelChain, labels: np.ndarray, starts: np.ndarray) -> None:
        self.chain = chain
        self.starts = starts
        lengths = np.diff(starts)
        tokens = np.arange(len(labels))
        sentences = np.arange(len(lengths)).repeat(lengths)
        self.picked = [(0, sentences, tokens * chain.labels + labels)]  # which table, whose sentences, which entries
        for f, offsets in enumerate(chain.factors):
            acting = np.flatnonzero(tokens - starts[sentences] >= -offsets[0])
            entries = chain.bases[f] + label_tuples(labels, offsets, chain.labels)[acting]
            if f < len(chain.shared):
                self.picked.append((1, sentences[acting], entries))
            else:
                self.picked.append((2, sentences[acting], acting * chain.local_width + entries))

    def scores(self, tables: Tables, weights: Array = None, gradients: Tables | None = None) -> Array:
        """(B,), summed in float64. The gradient of their weighted sum is added to `gradients`, if there are any."""
        xp = array_module(tables.scores)
        total = xp.zeros(len(self.starts) - 1)
        for table, sentences, entries in self.picked:
            if len(entries):
                _collect(tables[table].reshape(-1), sentences, entries, total)
                if gradients is not None:
                    flat = gradients[table].reshape(-1)
                    # A shared entry recurs often, so it is summed in float64.
                    sums = xp.zeros(len(flat)) if table == 1 else flat
                    _collect(weights, entries, sentences, sums)
                    if table == 1:
                        flat += sums
        return total


@overridable
def _collect(source: Array, to: np.ndarray, of: np.ndarray, target: Array) -> None:
    xp = array_module(source)
    xp.add.at(target, xp.asarray(to), source.take(xp.asarray(of)).astype(target.dtype))


@_collect.override("cpu")
@kernel
def _collect_on_cpu(source: Array, to: np.ndarray, of: np.ndarray, target: Array) -> None:
    for n in range(len(to)):
        target[to[n]] += source[of[n]]


class PartialLabelling:
    """Where some labels are FREE, the score is ln sum exp(score(y)) over the y that agree with the others."""

    def __init__(self, chain: LabelChain, labels: np.ndarray, starts: np.ndarray) -> None:
        self.chain = chain
        self.starts = starts
        self.forbidden = excluded(labels, np.arange(chain.labels))

    def scores(self, tables: Tables, weights: Array = None, gradients: Tables | None = None) -> Array:
        total, own = log_partition(forbidding(tables, self.forbidden), self.chain, self.starts, weights)
        for gradient, part in zip(gradients or (), own or (), strict=True):
            gradient += part
        return total


def labelling_for(chain: LabelChain, labels: np.ndarray, starts: np.ndarray) -> Labelling | PartialLabelling:
    return (PartialLabelling if (labels == FREE).any() else Labelling)(chain, labels, starts)
