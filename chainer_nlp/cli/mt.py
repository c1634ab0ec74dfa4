"""`chainer-nlp mt`."""

from argparse import Namespace
from typing import Any

import chainer_nlp
from chainer_nlp.cli import options
from chainer_nlp.cli.running import print_figures, print_lines
from chainer_nlp.text.reader import TextFile


def add_to(groups: Any) -> None:
    commands = options.add_group(groups, "mt", "Translation.")

    parser = options.add_command(commands, train, "SOURCE", "TARGET", "MODEL")
    parser.add_argument("--dev", nargs=2, metavar=("SOURCE", "TARGET"), help="pairs to score after each epoch")
    parser.add_argument("--probe", metavar="FILE", help="sentences to translate after each epoch")
    options.add_training(parser, "encdec")

    parser = options.add_command(commands, translate, "MODEL", "[FILE]")
    parser.add_argument("--batch-size", type=options.positive, default=4096, metavar="N", help="changes no result")

    options.add_json(options.add_command(commands, evaluate, "MODEL", "SOURCE", "REFERENCE"))


def train(args: Namespace) -> None:
    """Train a translator on two parallel files."""
    probes = list(TextFile(args.probe, args.encoding)) if args.probe else []
    chainer_nlp.train_translator(
        TextFile(args.source, args.encoding),
        TextFile(args.target, args.encoding),
        args.model,
        dev=args.dev and tuple(TextFile(path, args.encoding) for path in args.dev),
        on_epoch=lambda model, figures: print_lines(f"{figures['epoch']}: {line}" for line in model.translate(probes)),
        **options.training_options(args),
    )


def translate(args: Namespace) -> None:
    """Print one translation for each line."""
    translator = chainer_nlp.load(args.model, "mt")
    for lines in TextFile(args.file, args.encoding).blocks():
        for first in range(0, len(lines), args.batch_size):
            print_lines(translator.translate(lines[first : first + args.batch_size]))


def evaluate(args: Namespace) -> None:
    """Translate a file, and print BLEU and chrF against its reference."""
    files = TextFile(args.source, args.encoding), TextFile(args.reference, args.encoding)
    print_figures(chainer_nlp.load(args.model, "mt").evaluate(*files), args.json)
