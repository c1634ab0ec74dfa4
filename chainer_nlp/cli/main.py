"""The `chainer-nlp` command. Command modules import the heavy libraries only when they run."""

from collections.abc import Sequence

from chainer_nlp.cli import crf, demo, lm, mt
from chainer_nlp.cli.running import Parser, run


def parser() -> Parser:
    top = Parser(prog="chainer-nlp", description="Language models, translation and CRFs on Chainer.")
    groups = top.add_subparsers(required=True, metavar="GROUP")
    for module in demo, mt, lm, crf:
        module.add_to(groups)
    return top


def main(argv: Sequence[str] | None = None) -> None:
    run(parser(), argv)
