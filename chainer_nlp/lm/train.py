"""Training a language model."""

import functools
import logging
from collections.abc import Iterable
from typing import Any

from chainer_nlp.errors import InputError
from chainer_nlp.lm.architectures import ARCHITECTURES, USERS_OWN
from chainer_nlp.lm.kneser_ney import KneserNey
from chainer_nlp.lm.language_model import LanguageModel
from chainer_nlp.store.model_file import PathLike
from chainer_nlp.text import held_out
from chainer_nlp.text.lines import Lines, nonblank_lines
from chainer_nlp.text.spelling import each_as_meant
from chainer_nlp.text.tokenizers import is_unspaced
from chainer_nlp.text.vocabulary import END, Vocabulary
from chainer_nlp.training.architecture import choose
from chainer_nlp.training.destination import Destination
from chainer_nlp.training.ranks import ranks
from chainer_nlp.training.run import Run
from chainer_nlp.training.task import EpochCallback

log = logging.getLogger(__name__)

_HELD_OUT = held_out.Amount(share=0.05, fewest=3, most=1000, enough=50)
_FEWEST_TO_HIDE_WORDS = 25  # lines; a toy corpus is there to be learnt by heart


def train_language_model(
    sentences: Iterable[Any],
    path: PathLike | None = None,
    *,
    dev: Iterable[Any] | None = None,
    on_epoch: EpochCallback | None = None,
    **options: Any,
) -> LanguageModel:
    """Train a language model.

    Args:
        sentences: strings of space-separated words, or lists of words. Blank ones are skipped.
        path: where to save the model, and its checkpoints, if anywhere.
        dev: sentences to score after each epoch. Without any, the LSTM holds some out.
        on_epoch: called as `on_epoch(model, figures)` when each epoch ends.
        options: the command's, as keywords: `arch`, which may be a subclass of `LanguageNetwork`; that architecture's
            settings, such as `hidden=256`; and `resume`, `force`, `device` and `plot`.
    """
    if "arch" in options and not choose(ARCHITECTURES, options["arch"], USERS_OWN)[1].is_network:
        return _count_ngrams(sentences, path, dev, on_epoch, options)
    from chainer_nlp.lm.tasks import RunningText, SeparateSentences
    from chainer_nlp.training.loop import fit

    run = Run("lm", ARCHITECTURES, options, path, USERS_OWN)
    lines = _training_lines(sentences)
    dev_lines = None if dev is None else nonblank_lines(dev, "dev")
    run.use_data(lines, dev_lines or ())
    if dev_lines is None:
        lines, dev_lines = _hold_out(lines, run)
    words = sum(len(line.split()) for line in each_as_meant(lines))
    settings = run.settings_for(words, patience_share=0)  # unlike BLEU, perplexity seldom recovers
    model = run.resumed_model(functools.partial(LanguageModel.from_stored, arch=run.own_class))
    model = model or LanguageModel(Vocabulary.build(lines, settings.vocab[0]), settings, arch=run.own_class)
    log.info("Training on %d sentences, with a vocabulary of %d.", len(lines), len(model.vocabulary))
    task = (RunningText if settings.bptt else SeparateSentences)(model, lines, dev_lines)
    if len(lines) >= _FEWEST_TO_HIDE_WORDS and run.resumed is None:
        task.teach_unknown_words()
    del lines
    fit(task, run, on_epoch)
    model.vocabulary.unknown_check.start_afresh()
    return model


def _training_lines(sentences: Iterable[Any]) -> Lines:
    lines = nonblank_lines(sentences, "sentences")
    if is_unspaced(lines):
        remedy = "split it into words first, as `chainer-nlp seg` does, or put a space between its characters"
        log.warning("%s has hardly any spaces, so whole sentences will count as words; %s.", lines.name, remedy)
    return lines


def _hold_out(lines: Lines, run: Run) -> tuple[Lines, Lines | None]:
    settings = run.settings
    split = None
    if settings.patience != 0 and not run.is_of_format_1:  # such a run began on all the lines
        if settings.bptt:
            split = held_out.the_end(lines, _HELD_OUT)
        else:
            split = held_out.with_their_copies([lines], _HELD_OUT, settings.seed)
        log.info(
            f"Held out {len(split.dev)} lines as dev data."
            if split
            else "Too few different lines to hold out dev data."
        )
    if split is None:
        run.go_without_dev()
        return lines, None
    return lines.take(split.train), lines.take(split.dev).compacted()


def _count_ngrams(
    sentences: Iterable[Any],
    path: PathLike | None,
    dev: Iterable[Any] | None,
    on_epoch: EpochCallback | None,
    options: dict[str, Any],
) -> LanguageModel:
    ranks.require_alone("counting n-grams")
    if options.pop("resume", False) or options.pop("device", "cpu") != "cpu" or options.pop("plot", None) or on_epoch:
        raise InputError(
            "n-grams are counted in one go on the CPU; --resume, --device, --plot and on_epoch are for networks"
        )
    name, force = options.pop("arch"), options.pop("force", False)
    defaults = ARCHITECTURES[name].defaults
    if others := options.keys() - defaults.keys():
        raise InputError(f"the {name} model has no setting {min(others)!r}; it takes {' and '.join(defaults)}")
    order, vocab = (options.get(key, defaults[key]) for key in ("order", "vocab"))
    if vocab is not None and not (isinstance(vocab, int) and vocab >= 4):
        raise InputError(f"vocab must be one whole number of at least 4, not {vocab}")
    destination = Destination(path, force=force)
    lines = _training_lines(sentences)
    dev_lines = None if dev is None else nonblank_lines(dev, "dev")
    vocabulary = Vocabulary.build(lines, vocab)
    network = KneserNey.estimate(vocabulary.encode(lines).followed_by(END), len(vocabulary), order)
    model = LanguageModel(vocabulary, network)
    log.info("Counted %s n-grams in %d sentences.", f"{sum(len(n.keys) for n in network.levels):,}", len(lines))
    destination.finish(model.stored)
    if dev_lines is not None:
        log.info("dev perplexity %.3f", model.evaluate(dev_lines)["perplexity"])
    return model
