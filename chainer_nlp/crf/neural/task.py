"""Training a tagger's network."""

import chainer
import numpy as np

from chainer_nlp.crf.labels import Labels, Table
from chainer_nlp.crf.neural.tagger import NeuralTagger
from chainer_nlp.functions import DropoutState
from chainer_nlp.text.batches import shuffled_batches
from chainer_nlp.training.task import Figures, Task

_RARITY = 0.5  # in training, an id that occurs n times is hidden with probability _RARITY / (_RARITY + n)


class TaggingTask(Task[NeuralTagger]):
    def __init__(self, model: NeuralTagger, table: Table, states: np.ndarray, dev: tuple[Table, Labels] | None) -> None:
        super().__init__(model)
        self.tokens = model.encode(table)
        self.states = states
        self.dev = dev
        counts = np.stack([np.bincount(ids)[ids] for ids in self.tokens.ids.T], axis=1)
        self.rarity = (_RARITY / (_RARITY + counts)).astype(np.float32)

    def batches(self, rng: np.random.Generator) -> list[np.ndarray]:
        return shuffled_batches(self.tokens.sentences.lengths, self.model.settings.batch_size, rng)

    def loss(self, batch: np.ndarray, dropout: DropoutState) -> chainer.Variable:
        return self.model.private_network(self.tokens.take(batch), self.states, dropout, self.rarity)

    def words(self, batch: np.ndarray) -> int:
        return int(self.tokens.sentences.lengths[batch].sum())

    def dev_figures(self) -> Figures:
        figures = self.dev and self.model.evaluate_table(*self.dev)
        return {"dev_f1": figures["f1"], "dev_accuracy": figures["accuracy"]} if figures else {}

    def merit(self, figures: Figures) -> tuple[float, ...]:
        return figures["dev_f1"], figures["dev_accuracy"]
