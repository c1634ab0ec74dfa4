"""What every training algorithm is given, and the signature that they share."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from chainer_nlp.crf.sparse.observations import Block, Observations
from chainer_nlp.crf.trainers.checkpoint import Checkpoint
from chainer_nlp.crf.trainers.logs import Log
from chainer_nlp.crf.trainers.options import Options, Penalty
from chainer_nlp.kernels.sparse.csr import Features
from chainer_nlp.store.scratch import Scratch

if TYPE_CHECKING:
    from chainer_nlp.crf.sparse.link import IndexedBlock


@dataclass
class Problem:
    """The training data, as numbered observations."""

    observations: Observations
    blocks: Sequence[Block]  # this rank's
    labels: np.ndarray  # of all tokens; FREE where one is not known
    dtype: np.dtype  # of the weights
    options: Options
    scratch: Scratch
    log: Log
    history: list[dict[str, float]] = field(default_factory=list)  # a trainer adds a row for each iteration

    @functools.cached_property
    def indexed_blocks(self) -> list["IndexedBlock"]:
        """For gradients. They are kept, since selecting features and then training them both need these."""
        from chainer_nlp.crf.sparse.link import IndexedBlock  # here, since the online trainers need no Chainer

        return [IndexedBlock(block, self.labels, self.observations, self.scratch) for block in self.blocks]


class Goal(NamedTuple):
    """Which weights to find."""

    features: Features
    penalty: Penalty  # on the distance from `start`
    start: np.ndarray | None = None  # None is all zeros
    checkpoint: Checkpoint | None = None


class Trainer(Protocol):
    def __call__(self, problem: Problem, goal: Goal) -> np.ndarray:
        """A weight for each of the goal's features, on every rank."""
