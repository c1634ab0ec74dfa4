"""`chainer-nlp lm`."""

import logging
from argparse import Namespace
from typing import Any

import chainer_nlp
from chainer_nlp.cli import options
from chainer_nlp.cli.running import print_figures, print_lines
from chainer_nlp.lm.architectures import ARCHITECTURES
from chainer_nlp.text.reader import TextFile

log = logging.getLogger(__name__)


def add_to(groups: Any) -> None:
    commands = options.add_group(groups, "lm", "Language models.")

    parser = options.add_command(commands, train, "TEXT", "MODEL")
    parser.add_argument("--dev", metavar="TEXT", help="sentences to score after each epoch; default: held out")
    options.add_training(parser, ARCHITECTURES)

    parser = options.add_command(commands, score, "MODEL", "[FILE]")
    parser.add_argument("--words", action="store_true", help="print one for each word, and then for </s>")

    options.add_json(options.add_command(commands, evaluate, "MODEL", "FILE"))

    parser = options.add_command(commands, generate, "MODEL", reads_text=False)
    parser.add_argument("--prefix", default="", metavar="TEXT", help="words that each sentence begins with")
    parser.add_argument("--count", type=options.positive, default=1, metavar="N", help="sentences (default: 1)")
    parser.add_argument("--limit", type=options.positive, default=100, metavar="N", help="words (default: 100)")
    parser.add_argument("--temperature", type=float, default=1, metavar="X", help="0 is greedy (default: 1)")
    parser.add_argument("--top-k", type=options.positive, metavar="N", help="draw from the N likeliest words only")
    parser.add_argument("--seed", type=options.at_least(0), metavar="N", help="default: new sentences each time")

    parser = options.add_command(commands, predict, "MODEL", reads_text=False)
    parser.add_argument("--prefix", default="", metavar="TEXT", help="the beginning of a sentence")
    parser.add_argument("--count", type=options.positive, default=10, metavar="N", help="words (default: 10)")


def train(args: Namespace) -> None:
    """Train a language model on a file of sentences."""
    dev = args.dev and TextFile(args.dev, args.encoding)
    text = TextFile(args.text, args.encoding)
    chainer_nlp.train_language_model(text, args.model, dev=dev, **options.training_options(args))


def score(args: Namespace) -> None:
    """Print each line's natural-log probability."""
    model = chainer_nlp.load(args.model, "lm", args.device)

    def print_block(lines: list[str], _: int) -> None:
        rows = model.score_words(lines) if args.words else zip(model.score(lines))
        print_lines(" ".join(f"{value:.6f}" for value in row) for row in rows)

    TextFile(args.file, args.encoding).for_each_block(print_block, to_last_text=True)


def evaluate(args: Namespace) -> None:
    """Print a file's perplexity, token count and unknown rate."""
    print_figures(
        chainer_nlp.load(args.model, "lm", args.device).evaluate(TextFile(args.file, args.encoding)), args.json
    )


def generate(args: Namespace) -> None:
    """Sample sentences."""
    if args.temperature == 0 and (args.top_k is not None or args.seed is not None):
        log.warning("--top-k and --seed have no effect at temperature 0, which always takes the likeliest word.")
    model = chainer_nlp.load(args.model, "lm", args.device)
    print_lines(model.generate(args.count, args.prefix, args.temperature, args.limit, args.seed, args.top_k))


def predict(args: Namespace) -> None:
    """Print the likeliest next words, with their natural-log probabilities."""
    words = chainer_nlp.load(args.model, "lm", args.device).next_words(args.prefix, args.count)
    print_lines(f"{word}\t{value:.6f}" for word, value in words)
