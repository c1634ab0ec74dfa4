"""Where the CRF commands' messages and results go."""

import contextlib
import gzip
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any

from chainer_nlp.cli.running import discard_output
from chainer_nlp.errors import InputError
from chainer_nlp.store.atomic import check_writable, replacing


@contextlib.contextmanager
def messages() -> Iterator[Callable[[str], None]]:
    """Training's lines go to standard output. Unless that is a terminal, a progress bar shows the latest."""
    from chainer_nlp.training.progress import progress_bar

    def say(line: str) -> None:
        try:
            print(line, flush=True)
        except BrokenPipeError:  # the messages are not the result, so `| head` must not cost the model
            discard_output()
        if line.startswith("iter"):
            bar.set_postfix_str(line, refresh=False)
            bar.update()

    with progress_bar(None, "training", wanted=not sys.stdout.isatty()) as bar:
        yield say


@contextlib.contextmanager
def result_stream(name: str, inputs: Sequence[str]) -> Iterator[IO[bytes]]:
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
            packed: Any = gzip.GzipFile("", "wb", 6, stream) if path.suffix == ".gz" else contextlib.nullcontext(stream)
            with packed as inner:
                yield inner
