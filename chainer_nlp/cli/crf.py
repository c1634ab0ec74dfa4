"""`chainer-nlp crf`, and Pocket CRF's own commands, `crf_learn` and `crf_test`."""

import contextlib
import itertools
import os
import sys
import time
from argparse import BooleanOptionalAction, Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

import chainer_nlp
from chainer_nlp.cli import options
from chainer_nlp.cli.running import Parser, print_figures, print_lines, run
from chainer_nlp.crf.options import ALGORITHMS, Options
from chainer_nlp.errors import InputError
from chainer_nlp.store.atomic import check_writable, replacing
from chainer_nlp.text.reader import TextFile


def add_to(groups: Any) -> None:
    commands = options.add_group(groups, "crf", "Template CRFs, with Pocket CRF's files and flags.")
    _describe_learn(options.new_command(commands, learn))
    _describe_test(options.new_command(commands, test))

    parser = options.add_command(commands, evaluate)
    parser.add_argument("model", nargs="?", metavar="MODEL", help="leave it out to score a result file")
    parser.add_argument(
        "file", metavar="FILE", help="a labelled key; or lines that end in a true and a predicted label"
    )
    options.add_json(parser)

    parser = options.add_command(commands, dump, "MODEL")
    parser.add_argument("--top", type=options.positive, metavar="N", help="only the N strongest")


def crf_learn(argv: Sequence[str] | None = None) -> None:
    run(_describe_learn(Parser(prog="crf_learn", description=learn.__doc__)), argv)


def crf_test(argv: Sequence[str] | None = None) -> None:
    run(_describe_test(Parser(prog="crf_test", description=test.__doc__)), argv)


def _describe_learn(parser: Parser) -> Parser:
    options.describe(parser, learn, ["TEMPLATE", "TRAIN", "MODEL"], thread_flags=["-p"])
    algorithms = "0: L-BFGS, 1: averaged perceptron, 2: passive-aggressive, 3: L1 alone"
    parser.add_argument("-a", type=int, choices=range(4), default=0, help=f"{algorithms} (default: 0)")
    for flag, name, meaning in [
        ("-c", "c", "the larger, the weaker the penalty and the closer the fit"),
        ("-f", "threshold", "keep features seen this often with their true labels; 0 keeps every combination"),
        ("-l", "select", "first select features by L1; the larger, the more are kept; 0 is off"),
        ("-i", "iterations", "most iterations; the online algorithms make exactly this many passes"),
        ("-e", "tolerance", "stop when the objective changes by less than this share, three times in a row"),
        ("-d", "depth", "steps that L-BFGS remembers"),
    ]:
        default = getattr(Options, name)
        metavar = "N" if isinstance(default, int) else "X"
        parser.add_argument(
            flag, dest=name, type=type(default), metavar=metavar, help=f"{meaning} (default: {default:g})"
        )
    parser.add_argument("-m", type=int, choices=(0, 1), default=0, help="1: keep the bulk of the data on disk")
    parser.add_argument("--real-valued", action=BooleanOptionalAction, help="default: on if every item is name:number")
    return parser


def _describe_test(parser: Parser) -> Parser:
    options.describe(parser, test, ["MODEL", "KEY", "RESULT"])
    parser.add_argument("-m", type=int, choices=(0, 1), default=0, help="1: add each label's marginal probability")
    parser.add_argument("-n", type=options.positive, default=1, help="add the N best labellings (default: 1)")
    parser.add_argument("-p", type=int, choices=(0, 1), help="1: head sentences with probabilities (default: as -m)")
    return parser


def learn(args: Namespace) -> None:
    """Train a CRF from a template file and a column file."""
    from chainer_nlp.crf import train
    from chainer_nlp.crf.columns import Columns
    from chainer_nlp.crf.templates import parse_templates
    from chainer_nlp.store.model_file import check_destination
    from chainer_nlp.training.progress import progress_bar

    given = {name: value for name in Options.__annotations__ if (value := getattr(args, name, None)) is not None}
    settings = Options(ALGORITHMS[args.a], on_disk=bool(args.m), **given)
    check_destination(args.model)
    template = TextFile(args.template, args.encoding, keep_bytes=True)
    templates = parse_templates(template, template.name)
    # On a terminal, the iteration lines are the progress display.
    with progress_bar(None, "training", wanted=not sys.stdout.isatty()) as bar:

        def say(line: str) -> None:
            try:
                print(line, flush=True)
            except BrokenPipeError:  # the messages are not the result, so `| head` must not cost the model
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            if line.startswith("iter:"):
                bar.set_postfix_str(line, refresh=False)
                bar.update()

        file = TextFile(args.train, args.encoding, keep_bytes=True)
        train.learn(templates, Columns.read(file), settings, say).save(args.model)
        say(f"elapsed time: {time.process_time():.2f} s of CPU")


def test(args: Namespace) -> None:
    """Tag a key file, and write each of its lines with the predicted label added."""
    from chainer_nlp.crf.key_files import read_key, write_result
    from chainer_nlp.crf.measures import accuracy

    key = TextFile(args.key, args.encoding, keep_bytes=True)
    with _result_stream(args.result, inputs=[args.model, args.key]) as stream:
        tagger = chainer_nlp.load(args.model, "crf")
        table, is_labelled = read_key(tagger, key)
        probabilities = bool(args.m if args.p is None else args.p)
        guesses = write_result(tagger, table, key.writer_to(stream), args.n, probabilities, bool(args.m))
    messages = sys.stderr if args.result == "-" else sys.stdout
    print(f"labels: {' '.join(tagger.labels)}\nsequence number: {len(table.starts) - 1}", file=messages)
    if is_labelled:
        print(f"label precision:{accuracy(table.whole_cells(), (tagger.labels, guesses)):g}", file=messages)


@contextlib.contextmanager
def _result_stream(name: str, inputs: Sequence[str]) -> Iterator[IO[bytes]]:
    from chainer_nlp.store.model_file import is_model

    path = Path(name)
    if name in ("-", "/dev/stdout"):
        yield sys.stdout.buffer
    elif path.exists() and not path.is_file():  # a pipe or a device
        with path.open("wb") as stream:
            yield stream
    elif path.exists() and (is_model(path) or any(os.path.exists(other) and path.samefile(other) for other in inputs)):
        raise InputError(f"{name}: the result would overwrite an input or a model; choose another name")
    else:
        check_writable(path)
        with replacing(path) as stream:
            yield stream


def evaluate(args: Namespace) -> None:
    """Print accuracy, and precision, recall and F1 by label and by chunk."""
    from chainer_nlp.crf import key_files

    file = TextFile(args.file, args.encoding, keep_bytes=True)
    figures = (
        key_files.evaluate(chainer_nlp.load(args.model, "crf"), file) if args.model else key_files.score_result(file)
    )
    if not args.json:
        for kind in "labels", "chunks":
            if rows := figures.pop(kind):
                print(f"{kind[:-1]:<16}precision  recall      f1  support")
                print_lines(
                    "{:<16}{:9.2f}{:8.2f}{:8.2f}{:9d}".format(name, *row.values()) for name, row in rows.items()
                )
                print()
    print_figures(figures, args.json)


def dump(args: Namespace) -> None:
    """Print a model's weights, strongest first: weight, template, items and labels, separated by tabs."""
    weights = itertools.islice(chainer_nlp.load(args.model, "crf").weights(), args.top)
    for weight, template, items, labels in weights:
        sys.stdout.write(f"{weight:.6g}\t{' '.join(template.split())}\t{' '.join(items)}\t{' '.join(labels)}\n")
