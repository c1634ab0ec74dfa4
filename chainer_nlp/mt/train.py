"""Training a translator."""

import functools
import logging
from collections.abc import Iterable, Sequence
from typing import Any

import chainer
import numpy as np

from chainer_nlp.errors import InputError
from chainer_nlp.functions import DropoutState
from chainer_nlp.mt.architectures import ARCHITECTURES, USERS_OWN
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

MAX_TRAINING_TOKENS = 250  # on either side of a pair
_HELD_OUT = held_out.Amount(share=0.05, fewest=20, most=500)


def train_translator(
    sources: Iterable[Any],
    targets: Iterable[Any],
    path: PathLike | None = None,
    *,
    dev: tuple[Iterable[Any], Iterable[Any]] | None = None,
    on_epoch: EpochCallback | None = None,
    **options: Any,
) -> Translator:
    """Train a translator.

    Args:
        sources: sentences, as strings or as lists of words. The text may be raw.
        targets: their translations, in the same order.
        path: where to save the model, and its checkpoints, if anywhere.
        dev: (sources, targets) to score after each epoch. Without any, some pairs are held out.
        on_epoch: called as `on_epoch(translator, figures)` when each epoch ends.
        options: the command's, as keywords: `arch`, which may be a subclass of `TranslationNetwork`; that
            architecture's settings, such as `hidden=256`; and `resume`, `force`, `device` and `plot`.
    """
    run = Run("mt", ARCHITECTURES, options, path, USERS_OWN)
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


class TranslationTask(Task[Translator]):
    def __init__(self, pairs: Pairs, dev: Pairs | None, run: Run) -> None:
        run.use_data(*pairs, *(dev or ()))
        if dev is None:
            pairs, dev = _hold_out(pairs, run)
        settings = run.settings_for(len(pairs[0]))
        if (model := run.resumed_model(functools.partial(Translator.from_stored, arch=run.own_class))) is None:
            # With attention, the rarest words are better spent on teaching the model to use <unk>.
            sides = zip(("Source", "Target"), pairs, settings.vocab, settings.tokenizer, strict=True)
            source, target = (_vocabulary_for(*side, drop_rare=run.architecture.resolve().attends) for side in sides)
            model = Translator(source, target, settings, arch=run.own_class)
        super().__init__(model)
        _, self.sources, self.targets = self._within_limit(pairs, "pairs")
        self.dev = dev and self._within_limit(dev, "dev pairs")
        model.length_ratio = max(1, len(self.targets.ids) / max(1, len(self.sources.ids)))
        log.info("Training on %d pairs.", len(self.sources))

    def _within_limit(self, pairs: Pairs, name: str) -> Any:
        sources = self.model.source.encode(pairs[0])
        targets = self.model.target.encode(pairs[1])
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
        sources = self.sources.take(batch)
        targets = self.targets.take(batch)
        return self.model.private_network(sources, targets, dropout, self.model.settings.label_smoothing)

    def words(self, batch: np.ndarray) -> int:
        return int(self.targets.lengths[batch].sum()) + len(batch)

    def tokens_read(self, batch: np.ndarray) -> int:
        return self.words(batch) + int(self.sources.lengths[batch].sum())

    def dev_figures(self) -> Figures:
        if self.dev is None:
            return {}
        (sources, references), _, targets = self.dev
        loss = -sum(self.model.score(sources, references)) / (len(targets.ids) + len(targets))
        outputs = self.model.translate(sources, beam=1)
        return {"dev_loss": loss, "dev_bleu": bleu(outputs, references, bleu_tokenizer(references))}

    def merit(self, figures: Figures) -> tuple[float, ...]:
        return figures["dev_bleu"], -figures["dev_loss"]
