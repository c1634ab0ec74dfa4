"""The one reader of text files. Only a line feed ends a line; a BOM or CRLF changes nothing."""

import codecs
import contextlib
import gzip
import os
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import IO, Any, Self

from chainer_nlp.errors import InputError

_BLOCK_BYTES = 1 << 20


@dataclass(frozen=True)
class TextFile:
    """A file's lines, without their endings. No path, or "-", is standard input; `.gz` is unpacked."""

    path: str | os.PathLike[str] | None = None
    encoding: str = "utf-8"
    keep_bytes: bool = False  # if the encoding is UTF-8, pass other bytes through as surrogate escapes

    @property
    def name(self) -> str:
        return "standard input" if self.path in (None, "-") else str(self.path)

    def keeping_bytes(self) -> Self:
        return replace(self, keep_bytes=True)

    def __iter__(self) -> Iterator[str]:
        for block in self.blocks():
            yield from block

    def blocks(self) -> Iterator[list[str]]:
        """The lines in groups, each as soon as it has arrived."""
        return (text[:-1].split("\n") for text in self.texts())

    def texts(self) -> Iterator[str]:
        """Runs of whole lines, each line ending in a bare line feed."""
        pieces: list[str] = []
        lines = 0
        for text in self._decoded():
            if "\0" in text:
                line = lines + text.count("\n", 0, text.index("\0")) + 1
                raise InputError(f"{self.name}:{line}: a NUL byte; if this is UTF-16, pass --encoding utf-16")
            head, newline, tail = text.rpartition("\n")
            if newline:
                yield _clean("".join([*pieces, head, newline]))
                lines += text.count("\n")
                pieces = []
            pieces.append(tail)
        if (last := _clean("".join(pieces) + "\n")) != "\n":
            if lines == 0 and last.count("\r") > 1:
                raise InputError(f"{self.name}:1: its lines end in bare carriage returns; convert them to line feeds")
            yield last

    def writer_to(self, stream: IO[bytes]) -> Callable[[bytes], object]:
        """A function that takes UTF-8, and writes it in this file's encoding."""
        if self._is_utf8:
            return stream.write
        encoder = codecs.getincrementalencoder(self.encoding)("backslashreplace")
        return lambda data: stream.write(encoder.encode(data.decode(errors="surrogateescape")))

    @property
    def _is_utf8(self) -> bool:
        return codecs.lookup(self.encoding).name == "utf-8"

    def _decoded(self) -> Iterator[str]:
        try:
            b"\0\0\0\0".decode(self.encoding)  # unlike the next line, this refuses codecs such as hex
            errors = "surrogateescape" if self.keep_bytes and self._is_utf8 else "strict"
            decoder = codecs.getincrementaldecoder(self.encoding)(errors)
        except LookupError:
            raise InputError(f"unknown text encoding {self.encoding!r}") from None
        lines = 0
        with self._open() as stream:
            try:
                while data := stream.read1(_BLOCK_BYTES):
                    yield (text := decoder.decode(data))
                    lines += text.count("\n")
                yield decoder.decode(b"", final=True)
            except UnicodeError as error:
                if isinstance(error, UnicodeDecodeError):
                    lines += error.object[: error.start].decode(self.encoding, "replace").count("\n")
                remedy = "name the file's encoding with --encoding (such as utf-16, cp932, euc-jp or latin-1)"
                raise InputError(f"{self.name}:{lines + 1}: not valid {self.encoding}; {remedy}") from None
            except (gzip.BadGzipFile, EOFError, zlib.error) as error:
                raise InputError(f"{self.name}: damaged gzip file: {error}") from None

    def _open(self) -> Any:
        if self.path is None or self.path == "-":
            return contextlib.nullcontext(sys.stdin.buffer)
        return (gzip.open if self.name.endswith(".gz") else open)(self.path, "rb")


def _clean(text: str) -> str:
    """Drop CRs before line feeds, and BOMs at the starts of lines, where joining files leaves them."""
    text = text.replace("\r\n", "\n").replace("\n\ufeff", "\n")
    return text.removeprefix("\ufeff")


def name_of(sentences: Iterable[Any], role: str) -> str:
    """What to call some sentences in a message: their file's name, if they have one."""
    return getattr(sentences, "name", role)


def as_lines(sentences: Iterable[Any], role: str = "sentences") -> list[str]:
    """Sentences given as strings or as lists of tokens, as a list of strings."""
    if isinstance(sentences, str | bytes | os.PathLike):
        raise InputError(f"{role}: expected a list of sentences, not one {type(sentences).__name__}")
    return [sentence if isinstance(sentence, str) else " ".join(sentence) for sentence in sentences]


def parallel_lines(sources: Iterable[Any], targets: Iterable[Any]) -> tuple[list[str], list[str]]:
    """Both sides of a parallel corpus, checked to be equally long and not empty."""
    names = name_of(sources, "sources"), name_of(targets, "targets")
    left, right = as_lines(sources, names[0]), as_lines(targets, names[1])
    if len(left) != len(right):
        raise InputError(
            f"{names[0]} has {len(left)} lines but {names[1]} has {len(right)}; parallel files must match line by line"
        )
    if not any(source.strip() and target.strip() for source, target in zip(left, right, strict=True)):
        raise InputError(f"{names[0]} and {names[1]}: the corpus is empty; no line has text on both sides")
    return left, right


def nonblank_lines(sentences: Iterable[Any], role: str) -> list[str]:
    """The sentences that hold any text, of which there must be some."""
    lines = [line for line in as_lines(sentences, role) if line.strip()]
    if not lines:
        raise InputError(f"{name_of(sentences, role)}: the corpus is empty; no line has any text")
    return lines
