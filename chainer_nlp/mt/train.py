"""Training a translator."""

import logging
from collections.abc import Iterable
from typing import Any

import chainer
import numpy as np

from chainer_nlp.mt.measures import bleu
from chainer_nlp.mt.translator import Translator
from chainer_nlp.store.model_file import PathLike, blaming
from chainer_nlp.text.batches import runs_of_tokens, shuffled_batches
from chainer_nlp.text.reader import parallel_lines
from chainer_nlp.text.vocabulary import Vocabulary
from chainer_nlp.training.loop import EpochCallback, Figures, digest, fit
from chainer_nlp.training.run import Run

log = logging.getLogger(__name__)

ARCHITECTURES = {
    "encdec": {
        "vocab": 2000,
        "embed": 100,
        "hidden": 100,
        "epochs": 30,
        "optimizer": "sgd",
        "rates": {"sgd": 0.7, "adagrad": 0.1, "adam": 0.002},
    },
}
Pairs = tuple[list[str], list[str]]


def train_translator(
    sources: Iterable[Any],
    targets: Iterable[Any],
    path: PathLike | None = None,
    *,
    dev: tuple[Iterable[Any], Iterable[Any]] | None = None,
    resume: bool = False,
    force: bool = False,
    device: str = "cpu",
    on_epoch: EpochCallback | None = None,
    **settings: Any,
) -> Translator:
    """Train on two parallel lists of sentences, and save to `path` if there is one.

    `settings` are fields of `training.settings.Settings`, named like the command's options.
    `on_epoch(translator, figures)` is called as each epoch ends.
    """
    run = Run("mt", ARCHITECTURES, settings, path, resume, force)
    task = TranslationTask(_complete_pairs(sources, targets), dev and _complete_pairs(*dev), run)
    fit(task, run, device, on_epoch)
    return task.model


def _complete_pairs(sources: Iterable[Any], targets: Iterable[Any]) -> Pairs:
    left, right = parallel_lines(sources, targets)
    kept = [number for number in range(len(left)) if left[number].strip() and right[number].strip()]
    if len(kept) < len(left):
        log.info("Skipped %d of %d pairs, which have an empty side.", len(left) - len(kept), len(left))
    return [left[number] for number in kept], [right[number] for number in kept]


class TranslationTask:
    def __init__(self, pairs: Pairs, dev: Pairs | None, run: Run) -> None:
        run.use_data(digest(*pairs, *(dev or ())))
        if run.resumed is None:
            source, target = map(Vocabulary.build, pairs, run.settings.vocab)
            self.model = Translator(source, target, run.settings)
        else:
            with blaming(str(run.checkpoint)):
                self.model = Translator.from_stored(run.resumed)
            self.model.settings = run.settings
        self.sources, self.targets = self.model.source.encode(pairs[0]), self.model.target.encode(pairs[1])
        self.dev = dev
        sizes = len(self.sources), len(self.model.source), len(self.model.target)
        log.info("Training on %d pairs, with vocabularies of %d and %d.", *sizes)

    def batches(self, rng: np.random.Generator) -> list[np.ndarray]:
        return shuffled_batches(self.sources.lengths, self.model.settings.batch_size, rng)

    def loss(self, batch: np.ndarray) -> chainer.Variable:
        self.model.weights_changed()
        return self.model.network(self.sources.take(batch), self.targets.take(batch))

    def words(self, batch: np.ndarray) -> int:
        return int(self.targets.lengths[batch].sum()) + len(batch)

    def dev_figures(self) -> Figures:
        if self.dev is None:
            return {}
        model = self.model
        sources, targets = model.source.encode(self.dev[0]), model.target.encode(self.dev[1])
        with chainer.no_backprop_mode():
            runs = runs_of_tokens(sources.lengths + targets.lengths, 4096)
            loss = sum(float(model.network(sources.take(run), targets.take(run)).array) for run in runs)
        words = len(targets.ids) + len(targets)
        return {"dev_loss": loss / words, "dev_bleu": bleu(model.translate(self.dev[0]), self.dev[1])}
