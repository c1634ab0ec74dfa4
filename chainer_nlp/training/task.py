"""What the training loop needs to know of a model and its data."""

import abc
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

Figures: TypeAlias = dict[str, float]
EpochCallback: TypeAlias = Callable[[Any, Figures], None]


class Task(abc.ABC):
    model: Any  # a `NeuralModel` that has `stored()`
    carried: list[Any]  # arrays that one batch hands to the next within an epoch, with a row for each sequence

    def __init__(self, model: Any) -> None:
        self.model, self.carried = model, []

    @abc.abstractmethod
    def batches(self, rng: np.random.Generator) -> list[np.ndarray]:
        """One epoch; every epoch has as many. A batch has a number for each of its sequences."""

    @abc.abstractmethod
    def loss(self, batch: np.ndarray, dropout: Any) -> Any:
        """A Variable, summed over the batch. `dropout` is this step's dropout."""

    @abc.abstractmethod
    def words(self, batch: np.ndarray) -> int:
        """How many terms the loss has."""

    @abc.abstractmethod
    def dev_figures(self) -> Figures:
        """Nothing, if there is no dev data."""

    def merit(self, figures: Figures) -> tuple[float, ...]:
        """The higher, the better an epoch's dev figures are."""
        return (-figures["dev_loss"],)
