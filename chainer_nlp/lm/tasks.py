"""The two ways to train a neural language model: on separate sentences, or on running text."""

import logging
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from chainer_nlp.errors import InputError
from chainer_nlp.lm.language_model import LanguageModel
from chainer_nlp.text.batches import shuffled_batches
from chainer_nlp.text.sequences import Sequences
from chainer_nlp.training.task import Figures, Task

log = logging.getLogger(__name__)

MAX_TRAINING_WORDS = 1000  # in a separate sentence


class LanguageModelTask(Task):
    def __init__(self, model: LanguageModel, lines: Sequence[str], dev: Sequence[str] | None) -> None:
        super().__init__(model)
        self.sentences, self.dev, self.settings = model.encode(lines), dev, self.model.settings

    def dev_figures(self) -> Figures:
        if self.dev is None:
            return {}
        perplexity = self.model.evaluate(self.dev)["perplexity"]
        return {"dev_loss": math.log(perplexity), "dev_perplexity": perplexity}


class SeparateSentences(LanguageModelTask):
    def __init__(self, model: LanguageModel, lines: Sequence[str], dev: Sequence[str] | None) -> None:
        super().__init__(model, lines, dev)
        kept = np.flatnonzero(self.sentences.lengths <= MAX_TRAINING_WORDS + 1)
        if len(kept) < len(lines):
            cause = f"have more than {MAX_TRAINING_WORDS} words; to train on running text, use --arch lstm --bptt 35"
            if not len(kept):
                raise InputError(f"all the lines {cause}")
            log.info("Skipped %d of %d lines, which %s.", len(lines) - len(kept), len(lines), cause)
            self.sentences = self.sentences.take(kept)

    def batches(self, rng: np.random.Generator) -> list[np.ndarray]:
        return shuffled_batches(self.sentences.lengths, self.settings.batch_size, rng)

    def loss(self, batch: np.ndarray, noise: Any) -> Any:
        return self.model.network(self.sentences.take(batch), *([noise] if self.settings.arch == "lstm" else []))

    def words(self, batch: np.ndarray) -> int:
        return int(self.sentences.lengths[batch].sum())


class RunningText(LanguageModelTask):
    """The text is a ring, which `batch_size` evenly spaced streams read `bptt` words at a time, keeping their states.

    A batch is where each stream stands. Each epoch turns the ring, so that gradients are cut in new places.
    """

    def batches(self, rng: np.random.Generator) -> list[np.ndarray]:
        length, window = len(self.sentences.ids), self.settings.bptt
        streams = max(1, min(self.settings.batch_size, length // window))
        firsts = np.arange(streams) * length // streams + rng.integers(length)
        return [firsts + step * window for step in range(math.ceil(length / streams / window))]

    def loss(self, batch: np.ndarray, noise: Any) -> Any:
        places, ids = (batch[:, None] + np.arange(self.settings.bptt)).ravel(), self.sentences.ids
        inputs = Sequences(ids.take(places - 1, mode="wrap"), np.arange(len(batch) + 1) * self.settings.bptt)
        loss, _, state = self.model.network.losses(inputs, ids.take(places, mode="wrap"), self.carried, noise)
        self.carried = [part.array for part in state]
        return loss

    def words(self, batch: np.ndarray) -> int:
        return len(batch) * self.settings.bptt
