"""The `chainer-nlp` command. Command modules import the heavy libraries only when they run."""

from collections.abc import Sequence

from chainer_nlp.cli import demo, lm, mt
from chainer_nlp.cli.running import Parser, run


def main(argv: Sequence[str] | None = None) -> None:
    parser = Parser(prog="chainer-nlp", description="Language models, translation and CRFs on Chainer.")
    groups = parser.add_subparsers(required=True, metavar="GROUP")
    for module in demo, mt, lm:
        module.add_to(groups)
    run(parser, argv)
