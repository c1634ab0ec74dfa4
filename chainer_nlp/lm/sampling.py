"""Drawing text from a language model."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from chainer_nlp.errors import InputError
from chainer_nlp.text.vocabulary import END

Predict: TypeAlias = Callable[[Any, Sequence[int]], tuple[Any, np.ndarray]]


@dataclass(frozen=True)
class Sampler:
    temperature: float
    top_k: int | None
    banned: list[int]
    rng: np.random.Generator

    def __post_init__(self) -> None:
        if not 0 <= self.temperature < math.inf:
            raise InputError(f"the temperature must be 0 or a positive number, not {self.temperature}")
        if self.top_k is not None and self.top_k < 1:
            raise InputError(f"top-k must be at least 1, not {self.top_k}")

    def word(self, logits: np.ndarray) -> int:
        logits = logits.astype(np.float64)
        logits[self.banned] = -math.inf
        if self.temperature == 0:
            return int(logits.argmax())
        if self.top_k is not None and self.top_k < len(logits):
            logits[np.argpartition(-logits, self.top_k)[self.top_k :]] = -math.inf
        running_sums = np.exp((logits - logits.max()) / self.temperature).cumsum()
        return int(running_sums.searchsorted(self.rng.random() * running_sums[-1], "right"))

    def lines(self, predict: Predict, beginning: tuple[Any, np.ndarray], count: int, limit: int) -> list[list[int]]:
        """Go on from a state and its logits for `count` lines, each of at most `limit` ids."""
        state, logits = beginning
        lines = []
        for number in range(count):
            if number:
                state, logits = predict(state, [END])
            words = list[int]()
            while len(words) < limit and (word := self.word(logits)) != END:
                words.append(word)
                state, logits = predict(state, [word])
            lines.append(words)
        return lines
