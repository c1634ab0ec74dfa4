"""The article's RNN language model, beside the n-gram model that the article says it beats."""

import logging
from pathlib import Path
from typing import Any

from chainer_nlp.demos.corpus import command_line, open_corpus
from chainer_nlp.lm.train import train_language_model
from chainer_nlp.training.destination import Destination
from chainer_nlp.training.plot import plot_history
from chainer_nlp.training.progress import say_on_stdout

log = logging.getLogger(__name__)

SETTINGS = {"arch": "rnn", "vocab": 2000, "hidden": 100, "epochs": 20, "optimizer": "sgd", "lr": 0.3}
SAMPLE_SETTINGS = {"batch_size": 16, "lr": 0.1}


def run(out: Path, sample: bool = False, **options: Any) -> None:
    corpus = open_corpus(sample)
    model_path, picture = corpus.output(out, "lm.model"), corpus.output(out, "lm.png")
    destination = Destination(model_path)
    text, test = corpus.lines("train.en"), corpus.lines("test.en")

    def report(model: Any, figures: dict[str, Any]) -> None:
        samples = "".join(f"\n    {line}" for line in model.generate(3, limit=30, seed=figures["epoch"]))
        say_on_stdout(f"{figures['epoch']}: dev perplexity {figures['dev_perplexity']:.2f}{samples}")

    log.info("The English side of %s.", corpus.name)
    settings = {**SETTINGS, **(SAMPLE_SETTINGS if corpus.is_sample else {}), **options}
    rnn = train_language_model(text, dev=corpus.lines("dev.en"), on_epoch=report, **settings)
    destination.finish(rnn.stored)
    plot_history(rnn.history, f"The article's RNN language model on {corpus.name}", picture)

    ours = rnn.evaluate(test)
    theirs = train_language_model(text, arch="ngram", vocab=SETTINGS["vocab"]).evaluate(test)
    print(f"\nTest perplexity on {corpus.name} ({ours['tokens']} tokens; vocabulary {len(rnn.vocabulary)} for both):")
    print(f"  RNN                         {ours['perplexity']:.2f}")
    print(f"  modified Kneser-Ney 5-gram  {theirs['perplexity']:.2f}")
    verdict = "it does" if ours["perplexity"] < theirs["perplexity"] else "it does not"
    print(f"The article says that the RNN beats an n-gram model. In this run {verdict}.")
    print(f"Saved {model_path} and {picture}. To sample:")
    print(f"  {command_line('lm', 'generate', model_path, '--prefix', 'she')}")
