"""Training a translator."""

import logging
from collections.abc import Iterable, Sequence
from typing import Any

import chainer
import numpy as np

from chainer_nlp.errors import InputError
from chainer_nlp.functions import DropoutState
from chainer_nlp.mt.measures import bleu, bleu_tokenizer
from chainer_nlp.mt.translator import Translator
from chainer_nlp.store.model_file import PathLike
from chainer_nlp.text import held_out
from chainer_nlp.text.arguments import two_lists
from chainer_nlp.text.batches import shuffled_batches
from chainer_nlp.text.pairs import Pairs
from chainer_nlp.text.spelling import each_as_meant
from chainer_nlp.text.tokenizers import Subwords, choose_tokenizer, tokenizer_for
from chainer_nlp.text.vocabulary import Vocabulary
from chainer_nlp.training.loop import fit
from chainer_nlp.training.run import Run
from chainer_nlp.training.task import EpochCallback, Figures, Task

log = logging.getLogger(__name__)

ARCHITECTURES: dict[str, dict[str, Any]] = {
    "attention": {
        "tokenizer": ("auto", "auto"),
        "vocab": (16_000, 16_000),
        "embed": (256, 256),
        "hidden": 256,
        "layers": 2,
        "tie": True,
        "dropout": 0.2,
        "label_smoothing": 0.1,
        "epochs": None,
        "patience": None,
        "optimizer": "adam",
        "rates": {"sgd": 0.5, "adagrad": 0.05, "adam": 0.003},
        "schedule": "linear",
        "warmup": 0.05,
        "weight_decay": 0.05,
        "batch_size": 128,
    },
    "encdec": {
        "tokenizer": ("auto", "auto"),
        "vocab": (2000, 2000),
        "embed": (100, 100),
        "hidden": 100,
        "epochs": 30,
        "optimizer": "sgd",
        "rates": {"sgd": 0.7, "adagrad": 0.1, "adam": 0.002},
    },
}
MAX_TRAINING_TOKENS = 250  # on either side of a pair
_HELD_OUT = held_out.Amount(share=0.05, fewest=20, most=500)
_PAIRS_TO_SEE = 800_000  # sets the number of epochs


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
    run = Run("mt", ARCHITECTURES, settings, path, resume, force, device)
    dev_pairs = None if dev is None else _complete_pairs(*two_lists(dev, "dev", "(sources, targets)"))
    task = TranslationTask(_complete_pairs(sources, targets), dev_pairs, run)
    task.model.warns_of_limit = False  # of no use about a half-trained model
    fit(task, run, on_epoch)
    task.model.warns_of_limit = True
    task.model.source.unknown_check.start_afresh()
    return task.model


def _complete_pairs(sources: Iterable[Any], targets: Iterable[Any]) -> Pairs:
    pairs = Pairs.of(sources, targets)
    if not (kept := pairs.complete()).all():
        log.info("Skipped %d of %d pairs, which have an empty side.", (~kept).sum(), len(kept))
    return pairs.take(kept)


def _hold_out(pairs: Pairs, run: Run) -> tuple[Pairs, Pairs | None]:
    split = None
    if run.settings.patience != 0:
        split = held_out.unrepeated(pairs, _HELD_OUT, run.settings.seed)
        if split is None and not run.is_of_format_1:  # such a run began on all the pairs
            split = held_out.with_their_copies(pairs, _HELD_OUT, run.settings.seed)
        log.info(
            f"Held out {len(split.dev)} pairs as dev data."
            if split
            else "Too few different pairs to hold out dev data."
        )
    if split is None:
        run.go_without_dev()
        return pairs, None
    return pairs.take(split.train), Pairs(*(side.compacted() for side in pairs.take(split.dev)))


def _vocabulary_for(side: str, lines: Sequence[str], size: int, tokenizer: str, drop_rare: bool) -> Vocabulary:
    name = choose_tokenizer(lines) if tokenizer == "auto" else tokenizer
    if name == "subword":
        subwords = Subwords.learn(list(each_as_meant(lines)), size)
        vocabulary = Vocabulary(subwords.pieces, subwords, unknown_share=0)  # it has every character
    else:
        vocabulary = Vocabulary.build(lines, size, tokenizer_for(name), drop_rare)
    how = ", chosen from the text" if tokenizer == "auto" else ""
    log.info("%s: %s tokenizer%s; vocabulary %d.", side, name, how, len(vocabulary))
    return vocabulary


class TranslationTask(Task):
    def __init__(self, pairs: Pairs, dev: Pairs | None, run: Run) -> None:
        run.use_data(*pairs, *(dev or ()))
        if dev is None:
            pairs, dev = _hold_out(pairs, run)
        settings = run.settings_for(len(pairs[0]), _PAIRS_TO_SEE)
        if (model := run.resumed_model(Translator)) is None:
            # With attention, the rarest words are better spent on teaching the model to use <unk>.
            sides = zip(("Source", "Target"), pairs, settings.vocab, settings.tokenizer, strict=True)
            source, target = (_vocabulary_for(*side, drop_rare=settings.arch == "attention") for side in sides)
            model = Translator(source, target, settings)
        super().__init__(model)
        _, self.sources, self.targets = self._within_limit(pairs, "pairs")
        self.dev = dev and self._within_limit(dev, "dev pairs")
        model.length_ratio = max(1, len(self.targets.ids) / max(1, len(self.sources.ids)))
        log.info("Training on %d pairs.", len(self.sources))

    def _within_limit(self, pairs: Pairs, name: str) -> Any:
        sources, targets = self.model.source.encode(pairs[0]), self.model.target.encode(pairs[1])
        kept = np.flatnonzero(np.maximum(sources.lengths, targets.lengths) <= MAX_TRAINING_TOKENS)
        if len(kept) == len(sources):
            return pairs, sources, targets
        if not len(kept):
            raise InputError(f"all the {name} have more than {MAX_TRAINING_TOKENS} tokens; split them into sentences")
        counts = len(sources) - len(kept), len(sources), name, MAX_TRAINING_TOKENS
        log.info("Skipped %d of %d %s, which have more than %d tokens on a side.", *counts)
        return pairs.take(kept), sources.take(kept), targets.take(kept)

    def batches(self, rng: np.random.Generator) -> list[np.ndarray]:
        return shuffled_batches(self.sources.lengths, self.model.settings.batch_size, rng)

    def loss(self, batch: np.ndarray, dropout: DropoutState) -> chainer.Variable:
        settings = self.model.settings
        extras = (dropout, settings.label_smoothing) if settings.arch == "attention" else ()
        return self.model.private_network(self.sources.take(batch), self.targets.take(batch), *extras)

    def words(self, batch: np.ndarray) -> int:
        return int(self.targets.lengths[batch].sum()) + len(batch)

    def dev_figures(self) -> Figures:
        if self.dev is None:
            return {}
        (sources, references), _, targets = self.dev
        loss = -sum(self.model.score(sources, references)) / (len(targets.ids) + len(targets))
        outputs = self.model.translate(sources, beam=1)
        return {"dev_loss": loss, "dev_bleu": bleu(outputs, references, bleu_tokenizer(references))}

    def merit(self, figures: Figures) -> tuple[float, ...]:
        return figures["dev_bleu"], -figures["dev_loss"]
