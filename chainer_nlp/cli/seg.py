"""`chainer-nlp seg`."""

from argparse import Namespace
from typing import Any

import chainer_nlp
from chainer_nlp.cli import options
from chainer_nlp.cli.running import print_figures, print_lines
from chainer_nlp.seg.architectures import ARCHITECTURES
from chainer_nlp.text.reader import TextFile


def add_to(groups: Any) -> None:
    commands = options.add_group(groups, "seg", "Word segmentation.")

    parser = options.add_command(commands, train, "TEXT", "MODEL")
    parser.add_argument("--dev", metavar="TEXT", help="segmented text to score")
    options.add_training(parser, ARCHITECTURES)

    options.add_command(commands, split, "MODEL", "[FILE]")
    options.add_json(options.add_command(commands, evaluate, "MODEL", "FILE"))


def train(args: Namespace) -> None:
    """Train a segmenter on text whose words are separated by spaces."""
    text = TextFile(args.text, args.encoding)
    dev = args.dev and TextFile(args.dev, args.encoding)
    chainer_nlp.train_segmenter(text, args.model, dev=dev, **options.training_options(args))


def split(args: Namespace) -> None:
    """Print each line with spaces between its words."""
    segmenter = chainer_nlp.load(args.model, "seg", args.device)
    TextFile(args.file, args.encoding).for_each_block(lambda lines, _: print_lines(segmenter.add_spaces(lines)))


def evaluate(args: Namespace) -> None:
    """Split segmented text anew, and print the precision, recall and F1 of its words."""
    segmenter = chainer_nlp.load(args.model, "seg", args.device)
    print_figures(segmenter.evaluate(TextFile(args.file, args.encoding)), args.json)
