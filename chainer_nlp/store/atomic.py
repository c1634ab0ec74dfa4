"""Writing a file so that a crash or a full disk leaves the old one whole."""

import contextlib
import glob
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from chainer_nlp.errors import InputError

_ABANDONED_SECONDS = 24 * 3600  # after which a partial file is taken for what a killed process left


def _prefix(target: Path) -> str:
    return f".{target.name[:40]}."


def _partial_name(target: Path) -> Path:
    return target.with_name(f"{_prefix(target)}{os.urandom(4).hex()}.partial")


def check_writable(path: Path) -> None:
    probe = _partial_name(path.resolve())  # not by `tempfile`, which on Windows retries a forbidden folder for hours
    try:
        probe.touch(exist_ok=False)
        probe.unlink()
    except OSError as error:
        raise InputError(f"{path}: cannot write there: {error.strerror}") from None
    if path.exists() and not os.access(path, os.W_OK):
        raise InputError(f"{path}: cannot write there: the file is read-only")


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A stream whose contents take the place of `path` only if the block succeeds."""
    target = path.resolve()
    partial = _partial_name(target)
    for old in target.parent.glob(f"{glob.escape(_prefix(target))}{'[0-9a-f]' * 8}.partial"):
        with contextlib.suppress(OSError):
            if time.time() - old.stat().st_mtime > _ABANDONED_SECONDS:
                old.unlink()
    try:
        with partial.open("xb") as stream:
            if target.exists():
                partial.chmod(target.stat().st_mode)  # a private file stays private
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(target)
    except OSError as error:
        if error.filename not in (None, str(partial)):
            raise
        raise InputError(f"{path}: cannot write there: {error.strerror}") from None
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()
