"""From a model's weights to a block's tables."""

import numpy as np

from chainer_nlp.crf.sparse.features import owners_and_columns
from chainer_nlp.crf.sparse.observations import LOCAL, SCORES, SHARED, Block, Observations
from chainer_nlp.kernels.crf.local import RowsOnDemand
from chainer_nlp.kernels.crf.partition import Tables
from chainer_nlp.kernels.runtime.threads import MAX_THREADS
from chainer_nlp.kernels.sparse import csr
from chainer_nlp.store.scratch import Scratch

_MOST_SPREAD = 1 << 25  # weights
_MOST_LOCAL = 1 << 22  # entries of a block's local tables, in decoding


def spread_size(observations: Observations, features: csr.Features) -> int:
    """How many weights a `Scorer` spreads these features into, or 0 if it leaves them as they are."""
    every = observations.every_feature()
    is_worth_it = len(features.columns) and every.first[-1] <= _MOST_SPREAD and observations.origin(every) >= 0
    return int(every.first[-1]) if is_worth_it else 0


class Scorer:
    """A sparse model is spread into whole rows where that takes little room, since those sum several times faster."""

    def __init__(self, observations: Observations, features: csr.Features, w: np.ndarray, scratch: Scratch) -> None:
        self.widths = observations.widths
        self.features = features
        self.w = w
        self.places = None
        if spread_size(observations, features):
            every = observations.every_feature()
            owners, columns = owners_and_columns(features, np.arange(len(w)))
            self.places = every.first[owners] + columns - every.bases[owners]
            self.features = every
            self.w = scratch.zeros((int(every.first[-1]),), w.dtype)
        self.origins = observations.origin(self.features), csr.NO_ORIGIN, csr.NO_ORIGIN
        self.use(w)

    def use(self, w: np.ndarray) -> None:
        if self.places is None:
            self.w = w
        else:
            self.w[self.places] = w

    def tables(self, block: Block, for_decoding: bool = False) -> Tables:
        def table(kind: int) -> np.ndarray:
            return csr.table(block.matrices[kind], self.features, self.origins[kind], self.w, self.widths[kind])

        if for_decoding and block.starts[-1] * self.widths[LOCAL] > _MOST_LOCAL:
            scratch = np.empty((min(len(block.starts) - 1, MAX_THREADS), self.widths[LOCAL]), self.w.dtype)
            return Tables(
                table(SCORES), table(SHARED)[0], RowsOnDemand(block.matrices[LOCAL], self.features, self.w, 0, scratch)
            )
        return Tables(table(SCORES), table(SHARED)[0], table(LOCAL))
