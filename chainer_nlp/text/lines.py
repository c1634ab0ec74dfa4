"""A corpus in memory, as one run of UTF-8 bytes: a third of what Python's strings would take, or less."""

import io
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Self

import numpy as np

from chainer_nlp.errors import InputError
from chainer_nlp.text.arguments import as_line, in_order
from chainer_nlp.text.reader import TextFile
from chainer_nlp.text.sequences import Sequences, starts_from

_AT_ONCE = 4096
_ERRORS = "surrogatepass"


def name_of(sentences: Iterable[Any], role: str) -> str:
    """What to call some sentences in a message: their file's name, if they have one."""
    return sentences.name if isinstance(sentences, TextFile | Lines) else role


def each_line(sentences: Iterable[Any], role: str = "sentences") -> Iterator[str]:
    """Sentences given as strings or as lists of tokens, as strings."""
    for number, sentence in enumerate(in_order(sentences, role, "a list of sentences")):
        yield sentence if isinstance(sentence, str) else as_line(sentence, f"{role}: sentence {number}")


class Lines(Sequence[str]):
    """Line n is `text[spans[n, 0]:spans[n, 1]]`. It was number `spans[n, 2]`, from 0, in its file or list."""

    def __init__(self, text: bytes, spans: np.ndarray, name: str, is_file: bool) -> None:
        self.text = text
        self.spans = spans
        self.name = name
        self.is_file = is_file

    @classmethod
    def of(cls, sentences: Iterable[Any], role: str, is_file: bool = False) -> "Lines":
        if isinstance(sentences, Lines):
            return sentences
        name = name_of(sentences, role)
        text = io.BytesIO()
        starts = starts_from(text.write(line.encode("utf-8", _ERRORS)) for line in each_line(sentences, name))
        spans = np.stack([starts[:-1], starts[1:], np.arange(len(starts) - 1)], axis=1)
        return cls(text.getvalue(), spans, name, is_file or isinstance(sentences, TextFile))

    def where(self, line: int) -> str:
        number = self.spans[line, 2]
        return f"{self.name}:{number + 1}" if self.is_file else f"{self.name}: sentence {number}"

    def __len__(self) -> int:
        return len(self.spans)

    def __getitem__(self, which: Any) -> Any:
        """A slice gives a list."""
        text = self.text
        spans = self.spans[which, :2].reshape(-1, 2).T.tolist()
        found = [text[low:high].decode("utf-8", _ERRORS) for low, high in zip(*spans, strict=True)]
        return found if isinstance(which, slice) else found[0]

    def __iter__(self) -> Iterator[str]:
        return itertools.chain.from_iterable(self[low : low + _AT_ONCE] for low in range(0, len(self), _AT_ONCE))

    def take(self, chosen: np.ndarray) -> Self:
        """By numbers or by a mask. The text is shared."""
        return type(self)(self.text, self.spans[chosen], self.name, self.is_file)

    def compacted(self) -> Self:
        """With a text of their own, which does not keep the whole corpus alive."""
        return self.rewritten(list(self))

    def rewritten(self, texts: Iterable[str]) -> Self:
        """A new text for each line, which keeps its place for messages."""
        own = Lines.of(texts, self.name)
        own.spans[:, 2] = self.spans[:, 2]
        return type(self)(own.text, own.spans, self.name, self.is_file)

    def each(self, function: Callable[[str], Any], dtype: Any) -> np.ndarray:
        return np.fromiter(map(function, self), dtype, len(self))

    def have_text(self) -> np.ndarray:
        return ~self.each(str.isspace, bool) & (self.spans[:, 1] > self.spans[:, 0])


def nonblank_lines(sentences: Iterable[Any], role: str) -> Lines:
    """The sentences that hold any text, of which there must be some."""
    lines = Lines.of(sentences, role)
    if not (kept := lines.have_text()).any():
        raise InputError(f"{lines.name}: the corpus is empty; no line has any text")
    return lines.take(kept)


def check_lengths(encoded: Sequences, lines: Sequence[str], most: int) -> None:
    """Refuse a line of more than `most` tokens, naming its place if the lines know it."""
    encoded.check_lengths(most, lines.where if isinstance(lines, Lines) else None)
