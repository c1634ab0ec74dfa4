"""Training a language model."""

import logging
from collections.abc import Callable, Iterable
from typing import Any

from chainer_nlp.errors import InputError
from chainer_nlp.lm.kneser_ney import KneserNey
from chainer_nlp.lm.language_model import LanguageModel
from chainer_nlp.lm.tasks import RunningText, SeparateSentences
from chainer_nlp.store.model_file import PathLike, check_destination
from chainer_nlp.text.lines import nonblank_lines
from chainer_nlp.text.vocabulary import END, Vocabulary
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
        if resume or device != "cpu":
            raise InputError("n-grams are counted in one go on the CPU; --resume and --device are for lstm and rnn")
        return _count_ngrams(sentences, path, dev, **settings)
    from chainer_nlp.training.loop import fit

    run = Run("lm", ARCHITECTURES, settings, path, resume, force, device)
    if run.settings.arch == "rnn" and "embed" in settings and run.settings.embed[0] != run.settings.hidden:
        raise InputError("the rnn's word table is as wide as its hidden layer; set hidden, not embed")
    lines = nonblank_lines(sentences, "sentences")
    dev_lines = None if dev is None else nonblank_lines(dev, "dev")
    run.use_data(lines, dev_lines or ())
    chosen = run.settings_for(sum(len(line.split()) for line in lines), _WORDS_TO_SEE)
    model = run.resumed_model(LanguageModel) or LanguageModel(Vocabulary.build(lines, chosen.vocab[0]), chosen)
    log.info("Training on %d sentences, with a vocabulary of %d.", len(lines), len(model.vocabulary))
    task = (RunningText if chosen.bptt else SeparateSentences)(model, lines, dev_lines)
    del lines
    fit(task, run, on_epoch)
    return task.model


def _count_ngrams(
    sentences: Iterable[Any],
    path: PathLike | None,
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
    if path is not None:
        check_destination(path)
    lines = nonblank_lines(sentences, "sentences")
    vocabulary = Vocabulary.build(lines, vocab)
    network = KneserNey.estimate(vocabulary.encode(lines).followed_by(END), len(vocabulary), order)
    model = LanguageModel(vocabulary, network)
    log.info("Counted %s n-grams in %d sentences.", f"{sum(len(n.keys) for n in network.levels):,}", len(lines))
    if dev is not None:
        log.info("dev perplexity %.3f", model.evaluate(dev)["perplexity"])
    if path is not None:
        model.save(path)
    return model
