"""Running a command: progress to standard error, and every failure as one line."""

import argparse
import io
import json
import logging
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NoReturn

from chainer_nlp.errors import InputError


class Parser(argparse.ArgumentParser):
    _mixing = False

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """A command's options may stand between its file names, even where one of those is optional."""
        if self._mixing or self.get_default("handler") is None:
            return super().parse_known_args(args, namespace)
        self._mixing = True
        try:
            return self.parse_known_intermixed_args(args, namespace)
        finally:
            self._mixing = False

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see {self.prog} -h)\n")


def run(parser: Parser, argv: Sequence[str] | None) -> None:
    """Parse the arguments and call the `handler` that they name."""
    for stream, errors in (sys.stdout, "surrogateescape"), (sys.stderr, "backslashreplace"):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=errors)
    args = parser.parse_args(argv)
    log, handler = logging.getLogger("chainer_nlp"), logging.StreamHandler()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        if getattr(args, "threads", None) is not None:
            from chainer_nlp.kernels.threads import set_threads

            set_threads(args.threads)
        args.handler(args)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains as it exits
        sys.exit(141)
    except KeyboardInterrupt as interrupt:
        parser.exit(
            130,
            f"{parser.prog}: interrupted{f'; {interrupt}' if interrupt.args and interrupt.args[0] else ''}\n",
        )
    except InputError as error:
        parser.exit(1, f"{parser.prog}: {error}\n")
    except OSError as error:
        parser.exit(1, f"{parser.prog}: {error.filename or 'output'}: {error.strerror or error}\n")
    except MemoryError as error:
        parser.exit(1, f"{parser.prog}: out of memory. {error}\n")
    finally:
        log.removeHandler(handler)
        log.setLevel(logging.NOTSET)


def print_lines(lines: Iterable[str]) -> None:
    print("".join(f"{line}\n" for line in lines), end="", flush=True)


def print_figures(figures: Mapping[str, Any], as_json: bool) -> None:
    if as_json:
        print(json.dumps(figures))
    else:
        print_lines(
            f"{name}\t{value:.4f}" if isinstance(value, float) else f"{name}\t{value}"
            for name, value in figures.items()
        )
