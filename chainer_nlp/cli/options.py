"""Options that several commands share."""

import argparse
import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

from chainer_nlp.training.settings import CHOICES, Settings

Handler = Callable[[argparse.Namespace], None]

_SETTINGS = [field.name for field in dataclasses.fields(Settings)] + ["c", "threshold"]


def add_group(groups: Any, name: str, summary: str) -> Any:
    return groups.add_parser(name, help=summary, description=summary).add_subparsers(required=True, metavar="COMMAND")


def new_command(commands: Any, handler: Handler) -> Any:
    """A command that takes its name and description from its handler."""
    return commands.add_parser(handler.__name__, help=handler.__doc__, description=handler.__doc__)


def add_command(commands: Any, handler: Handler, *files: str, reads_text: bool = True) -> Any:
    parser = describe(new_command(commands, handler), handler, files, reads_text=reads_text)
    add_device(parser)
    return parser


def describe(
    parser: Any, handler: Handler, files: Sequence[str], thread_flags: Sequence[str] = (), reads_text: bool = True
) -> Any:
    """Add what every command takes. A file in brackets may be left out for standard input."""
    parser.set_defaults(handler=handler)
    for file in files:
        name = file.strip("[]")
        optional = {} if name == file else {"nargs": "?", "help": "default: standard input"}
        parser.add_argument(name.lower(), metavar=name, **optional)
    if reads_text:
        parser.add_argument("--encoding", default="utf-8", help="of the text files read (default: utf-8)")
    add_threads(parser, *thread_flags)
    return parser


def add_threads(parser: Any, *flags: str) -> None:
    kind = _threads_or_all if "--thread" in flags else positive
    parser.add_argument(*flags, "--threads", dest="threads", type=kind, metavar="N", help="default: all cores")


def add_json(parser: Any) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def add_device(parser: Any) -> None:
    parser.add_argument("--device", default="cpu", metavar="cpu|cuda[:N]", help="for a neural model (default: cpu)")


def add_training(parser: Any, *architectures: str) -> None:
    parser.add_argument("--arch", choices=architectures, help=f"default: {architectures[0]}")
    parser.add_argument("--vocab", type=one_or_two(int), metavar="N[,N]", help="most entries kept, with the 3 symbols")
    parser.add_argument("--embed", type=one_or_two(int), metavar="N[,N]", help="width of the word vectors")
    parser.add_argument("--hidden", type=int, metavar="N", help="width of the recurrent state")
    parser.add_argument("--layers", type=int, metavar="N")
    parser.add_argument("--dropout", type=float, metavar="X")
    parser.add_argument("--epochs", type=int, metavar="N")
    parser.add_argument(
        "--patience", type=int, metavar="N", help="epochs without a better dev figure; 0 keeps the last"
    )
    parser.add_argument("--batch-size", type=int, metavar="N", help="sentences a step")
    parser.add_argument("--optimizer", choices=CHOICES["optimizer"])
    parser.add_argument("--lr", type=float, metavar="X", help="learning rate; the default suits the optimiser")
    parser.add_argument("--schedule", choices=CHOICES["schedule"], help="linear: the rate falls to zero")
    parser.add_argument("--warmup", type=float, metavar="X", help="share of all steps over which the rate rises")
    parser.add_argument("--weight-decay", type=float, metavar="X")
    parser.add_argument("--clip", type=float, metavar="X", help="largest gradient norm")
    parser.add_argument("--seed", type=int, metavar="N")
    add_resume(parser)


def training_options(args: argparse.Namespace) -> dict[str, Any]:
    """Keywords for a task's training function. Settings that the user left out stay out."""
    given = {name: getattr(args, name) for name in _SETTINGS if getattr(args, name, None) is not None}
    return {**given, "resume": args.resume, "force": args.force, "device": args.device}


def add_resume(parser: Any) -> None:
    """Such a command trains, and so also works under mpiexec."""
    restart = parser.add_mutually_exclusive_group()
    restart.add_argument("--resume", action="store_true", help="go on from MODEL.checkpoint")
    restart.add_argument("--force", action="store_true", help="discard the unfinished run in MODEL.checkpoint")


def add_tie(parser: Any) -> None:
    parser.add_argument(
        "--tie", action=argparse.BooleanOptionalAction, help="share the word table with the output layer"
    )


def add_sparse_crf(parser: Any) -> None:
    parser.add_argument("--order", type=int, metavar="N", help="earlier labels that each label depends on (default: 1)")
    parser.add_argument("-c", type=float, metavar="X", help="for --arch crf: the larger, the closer the fit")
    parser.add_argument("-f", type=int, dest="threshold", metavar="N", help="for --arch crf: as crf_learn's")


def add_unknown(parser: Any) -> None:
    parser.add_argument("--unknown", default="\0", metavar="MARK", help="a label spelt so is not known, as in '?'")


def add_scheme(parser: Any) -> None:
    parser.add_argument("--scheme", type=str.upper, metavar="BIO|BIOES|BMES|BILOU", help="allow only legal sequences")


def add_constraints(parser: Any) -> None:
    add_scheme(parser)
    parser.add_argument("--unknown", metavar="MARK", help="predict only the labels spelt so, and keep the others")


def numbers(text: str) -> tuple[int, ...]:
    return tuple(map(int, text.split(",")))


def one_or_two(kind: Callable[[str], Any]) -> Callable[[str], Any]:
    def value(text: str) -> Any:
        return tuple(map(kind, text.split(","))) if "," in text else kind(text)

    return value


def at_least(low: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if int(text) < low:
            raise argparse.ArgumentTypeError(f"must be at least {low}, not {text}")
        return int(text)

    return number


positive = at_least(1)


def _threads_or_all(text: str) -> int | None:
    """To CRF++, 0 means all cores."""
    return at_least(0)(text) or None
