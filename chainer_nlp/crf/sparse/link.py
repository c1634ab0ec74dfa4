"""The template CRF as a Chainer Link: sparse observations, then the same loss as any other network's CRF."""

from collections.abc import Sequence
from typing import NamedTuple

import chainer
import numpy as np

from chainer_nlp.crf.sparse.observations import Block, Observations
from chainer_nlp.crf.sparse.scorer import Scorer
from chainer_nlp.functions.crf import CRFLoss
from chainer_nlp.functions.fused import FusedFunction
from chainer_nlp.kernels.crf.labelling import labelling_for
from chainer_nlp.kernels.crf.partition import Tables
from chainer_nlp.kernels.runtime.dispatch import Array
from chainer_nlp.kernels.sparse import csr
from chainer_nlp.store.scratch import Scratch
from chainer_nlp.training.configuration import TRAINING, configured


class IndexedBlock:
    """A labelled block, indexed once for the many gradients to come."""

    def __init__(self, block: Block, labels: np.ndarray, observations: Observations, scratch: Scratch) -> None:
        self.block = block
        self.labelling = labelling_for(observations.chain, labels[block.tokens], block.starts)
        self.occurrences = []
        for matrix in block.matrices:
            used, transposed = csr.transposed(matrix, len(observations.keys))
            self.occurrences.append(csr.Transposed(scratch.keep(used), csr.CSR(*map(scratch.keep, transposed))))


class Sums(NamedTuple):
    """Arrays like the weights, to which each block adds."""

    gradient: np.ndarray
    curvature: np.ndarray | None  # the Hessian's diagonal, roughly


class SparseCRF(chainer.Link):
    """One parameter, `w`, holds every feature's weight."""

    def __init__(self, observations: Observations, features: csr.Features, w: np.ndarray, scratch: Scratch) -> None:
        super().__init__()
        self.features = features
        self.chain = observations.chain
        self.scorer = Scorer(observations, features, w, scratch)
        with self.init_scope():
            self.w = chainer.Parameter(w)
        self.cleargrads()

    def forward(self, example: IndexedBlock) -> chainer.Variable:
        """-ln P(labels), summed in float64."""
        self.scorer.use(self.w.array)
        return self._loss(example, None)

    def loss_and_gradient(self, examples: Sequence[IndexedBlock], w: np.ndarray, sums: Sums) -> float:
        """The loss at w. Its gradient is added straight to the `sums`, as a fresh one for each block is dear."""
        self.w.array = w
        self.scorer.use(w)

        def add_up() -> float:
            total = 0.0
            for example in examples:
                loss = self._loss(example, sums)
                loss.backward()
                total += float(loss.array)
                del loss  # frees this block's tables for the next to use
            return total

        return configured(TRAINING, add_up)

    def _loss(self, example: IndexedBlock, into: Sums | None) -> chainer.Variable:
        tables = ObservedTables(self, example, into).apply((self.w,))
        return CRFLoss(example.labelling, "sum", np.float64, tables).apply(tables)[0]


class ObservedTables(FusedFunction):
    """From the weights, which the link's scorer has been given, to a block's per-token, shared and local tables."""

    def __init__(self, link: SparseCRF, example: IndexedBlock, into: Sums | None) -> None:
        self.link = link
        self.example = example
        self.into = into

    def compute(self, w: Array) -> Sequence[Array]:
        shape = (self.link.features.first[-1],)
        self.expect_shapes(w=(w, shape), into=(w if self.into is None else self.into.gradient, shape))
        return self.link.scorer.tables(self.example.block)

    def differentiate(self, *d_tables: Array) -> Sequence[Array]:
        gradient = np.zeros_like(self.link.w.array) if self.into is None else self.into.gradient
        for occurrences, d_table in zip(self.example.occurrences, d_tables, strict=True):
            csr.add_gradient(occurrences, self.link.features, np.atleast_2d(d_table), gradient)
        if self.into is not None and self.into.curvature is not None:
            self._add_curvature(Tables(*d_tables), self.into.curvature)
        return (gradient if self.into is None else None,)

    def _add_curvature(self, gradients: Tables, curvature: np.ndarray) -> None:
        """A weight's is the sum of value^2 p (1 - p) where it acts. A token's gradient there is p, or p - 1."""
        scores, local = (np.abs(d) * (1 - np.abs(d)) for d in (gradients.scores, gradients.local))
        # The shared tables' gradients are summed already, so a label's curvature is spread evenly over the labels
        # before it. Being linear, that adds up to the same however the sentences are divided among blocks and ranks.
        by_label = scores.sum(axis=0, dtype=np.float64)
        contexts = (len(by_label) ** (len(offsets) - 1) for offsets in self.link.chain.shared)
        tuples = (np.tile(by_label / count, count) for count in contexts)
        shared = np.concatenate([np.empty(0), *tuples]).astype(scores.dtype)[None]
        for (used, matrix), table in zip(self.example.occurrences, (scores, shared, local), strict=True):
            squared = csr.Transposed(used, matrix._replace(values=matrix.values**2))
            csr.add_gradient(squared, self.link.features, table, curvature)
