"""Now and then saving the weights of an L-BFGS run. Its objective is convex, so they are all that resuming needs."""

import time

import numpy as np

from chainer_nlp.errors import InputError
from chainer_nlp.store.model_file import StoredModel
from chainer_nlp.training.destination import Destination
from chainer_nlp.training.ranks import ranks

SECONDS = 60
_TASK = "crf_learn --resume"


class Checkpoint:
    """Every rank makes the same calls, and rank 0 alone reads and writes. It suits any number of ranks."""

    def __init__(self, destination: Destination) -> None:
        self.destination = destination
        # A job of several ranks has more ways to fail, so it saves at once.
        self.due = time.monotonic() + SECONDS * (ranks.size == 1)

    def start(self, problem: str, size: int) -> np.ndarray | None:
        """The weights to resume from, if any. `problem` identifies the data and the objective."""
        self.problem = problem
        return ranks.from_first(lambda: self._read(size)) if self.destination.resume else None

    def _read(self, size: int) -> np.ndarray:
        stored = self.destination.read_checkpoint(_TASK)
        if stored.header.get("problem") != self.problem or np.shape(stored.arrays.get("w", ())) != (size,):
            remedy = "start again with --force in place of --resume"
            raise InputError(f"{self.destination.checkpoint}: the data or the settings have changed; {remedy}")
        return stored.arrays["w"]

    def is_due(self) -> bool:
        return ranks.from_first(lambda: time.monotonic() >= self.due)

    def save(self, w: np.ndarray) -> None:
        self.destination.save_checkpoint(lambda: StoredModel(_TASK, {"problem": self.problem}, {"w": w}))
        self.due = time.monotonic() + SECONDS
