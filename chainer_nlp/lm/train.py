"""Training a language model."""

import logging
from collections.abc import Callable, Iterable
from typing import Any

from chainer_nlp.errors import InputError
from chainer_nlp.lm.kneser_ney import KneserNey
from chainer_nlp.lm.language_model import LanguageModel
from chainer_nlp.lm.tasks import RunningText, SeparateSentences
from chainer_nlp.store.model_file import PathLike
from chainer_nlp.text import held_out
from chainer_nlp.text.lines import Lines, nonblank_lines
from chainer_nlp.text.spelling import each_as_meant
from chainer_nlp.text.tokenizers import is_unspaced
from chainer_nlp.text.vocabulary import END, Vocabulary
from chainer_nlp.training.destination import Destination
from chainer_nlp.training.ranks import ranks
from chainer_nlp.training.run import Run

log = logging.getLogger(__name__)

ARCHITECTURES: dict[str, dict[str, Any]] = {
    "lstm": {
        "vocab": 20_000,
        "embed": 256,
        "hidden": 512,
        "layers": 1,
        "tie": True,
        "dropout": 0.3,
        "bptt": 0,
        "epochs": None,
        "patience": None,
        "optimizer": "adam",
        "rates": {"sgd": 0.5, "adagrad": 0.05, "adam": 0.004},
        "schedule": "linear",
        "warmup": 0.03,
        "weight_decay": 0.1,
    },
    "rnn": {
        "vocab": 10_000,
        "embed": 100,
        "hidden": 100,
        "epochs": 10,
        "optimizer": "adam",
        "rates": {"sgd": 0.1, "adagrad": 0.05, "adam": 0.003},
        "schedule": "linear",
    },
}
_HELD_OUT = held_out.Amount(share=0.05, fewest=3, most=1000, enough=50)
_WORDS_TO_SEE = 5_000_000  # sets the number of epochs


def train_language_model(
    sentences: Iterable[Any],
    path: PathLike | None = None,
    *,
    dev: Iterable[Any] | None = None,
    resume: bool = False,
    force: bool = False,
    device: str = "cpu",
    on_epoch: Callable[[LanguageModel, dict[str, float]], None] | None = None,
    **settings: Any,
) -> LanguageModel:
    """Train on a list of sentences, and save to `path` if there is one. Blank sentences are skipped.

    `settings` are fields of `training.settings.Settings`, named like the command's options;
    `arch="ngram"` takes only `order` and `vocab`. `on_epoch(model, figures)` is called as each epoch ends.
    """
    if settings.get("arch") == "ngram":
        ranks.require_alone("counting n-grams")
        if resume or device != "cpu" or on_epoch is not None:
            only_neural = "--resume, --device and on_epoch are for lstm and rnn"
            raise InputError(f"n-grams are counted in one go on the CPU; {only_neural}")
        return _count_ngrams(sentences, Destination(path, force=force), dev, **settings)
    from chainer_nlp.training.loop import fit

    run = Run("lm", ARCHITECTURES, settings, path, resume, force, device)
    if run.settings.arch == "rnn" and "embed" in settings and run.settings.embed[0] != run.settings.hidden:
        raise InputError("the rnn's word table is as wide as its hidden layer; set hidden, not embed")
    lines = _training_lines(sentences)
    dev_lines = None if dev is None else nonblank_lines(dev, "dev")
    run.use_data(lines, dev_lines or ())
    if dev_lines is None:
        lines, dev_lines = _hold_out(lines, run)
    words = sum(len(line.split()) for line in each_as_meant(lines))
    chosen = run.settings_for(words, _WORDS_TO_SEE, patience_share=0)  # unlike BLEU, perplexity seldom recovers
    model = run.resumed_model(LanguageModel) or LanguageModel(Vocabulary.build(lines, chosen.vocab[0]), chosen)
    log.info("Training on %d sentences, with a vocabulary of %d.", len(lines), len(model.vocabulary))
    task = (RunningText if chosen.bptt else SeparateSentences)(model, lines, dev_lines)
    del lines
    if dev_lines is not None and run.resumed is None:
        task.teach_unknown_words()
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
    settings, split = run.settings, None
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
    destination: Destination,
    dev: Iterable[Any] | None,
    arch: str,
    order: int = 5,
    vocab: int | None = None,
    **others: Any,
) -> LanguageModel:
    if others:
        raise InputError(f"the {arch} model has no setting {min(others)!r}; it takes order and vocab")
    if vocab is not None and not (isinstance(vocab, int) and vocab >= 4):
        raise InputError(f"vocab must be one whole number of at least 4, not {vocab}")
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
