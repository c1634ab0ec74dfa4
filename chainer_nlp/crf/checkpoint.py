"""Now and then saving the weights of an L-BFGS run. Its objective is convex, so they are all that resuming needs."""

import time
from pathlib import Path

import numpy as np

from chainer_nlp.errors import InputError
from chainer_nlp.store.model_file import PathLike, StoredModel, check_destination, read_model, write_model
from chainer_nlp.training.ranks import ranks
from chainer_nlp.training.run import checkpoint_of

SECONDS = 60
_TASK = "crf_learn --resume"


class Checkpoint:
    """Only rank 0 touches it."""

    def __init__(self, model: PathLike, resume: bool) -> None:
        self.path: Path = checkpoint_of(model)
        self.resume = resume
        # A job of several ranks has more ways to fail, so it saves at once.
        self.due = time.monotonic() + SECONDS * (ranks.size == 1)
        if ranks.rank:
            return
        check_destination(model)
        check_destination(self.path)
        if self.path.exists():
            read_model(self.path, _TASK)  # refuses a network's unfinished run
        elif resume:
            raise InputError(f"{self.path}: there is no unfinished run to resume")

    def start(self, problem: str, size: int) -> np.ndarray | None:
        """`problem` identifies the data and the objective."""
        self.problem = problem
        if not self.resume:
            return None
        stored = read_model(self.path, _TASK)
        if stored.header.get("problem") != problem or np.shape(stored.arrays.get("w", ())) != (size,):
            raise InputError(f"{self.path}: the data or the settings have changed; start again without --resume")
        return stored.arrays["w"]

    def offer(self, w: np.ndarray) -> None:
        if time.monotonic() >= self.due:
            write_model(self.path, StoredModel(_TASK, {"problem": self.problem}, {"w": w}))
            self.due = time.monotonic() + SECONDS

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)
