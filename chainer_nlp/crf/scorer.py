"""From a model's weights to a block's tables."""

import numpy as np

from chainer_nlp.crf.features import owners_and_columns
from chainer_nlp.crf.observations import Block, Observations
from chainer_nlp.kernels.crf import sparse
from chainer_nlp.kernels.crf.partition import Tables
from chainer_nlp.store.scratch import Scratch

_MOST_SPREAD = 1 << 25  # weights


class Scorer:
    """A sparse model is spread into whole rows where that takes little room, since those sum several times faster."""

    def __init__(self, observations: Observations, features: sparse.Features, w: np.ndarray, scratch: Scratch) -> None:
        self.widths, self.features, self.w, self.places = observations.widths, features, w, None
        every = observations.every_feature()
        if len(features.columns) and every.first[-1] <= _MOST_SPREAD and observations.origin(every) >= 0:
            owners, columns = owners_and_columns(features, np.arange(len(w)))
            self.places = every.first[owners] + columns - every.bases[owners]
            self.features, self.w = every, scratch.zeros((int(every.first[-1]),), w.dtype)
        self.origins = observations.origin(self.features), -1, -1
        self.use(w)

    def use(self, w: np.ndarray) -> None:
        if self.places is None:
            self.w = w
        else:
            self.w[self.places] = w

    def tables(self, block: Block) -> Tables:
        scores, shared, local = (
            sparse.table(matrix, self.features, origin, self.w, width)
            for matrix, origin, width in zip(block.matrices, self.origins, self.widths, strict=True)
        )
        return Tables(scores, shared[0], local)
