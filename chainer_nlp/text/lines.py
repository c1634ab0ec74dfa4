"""A corpus in memory, as one run of UTF-8 bytes: a third of what Python's strings would take, or less."""

import io
import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Self

import numpy as np

from chainer_nlp.errors import InputError
from chainer_nlp.text.sequences import starts_from

_AT_ONCE = 4096
_ERRORS = "surrogatepass"


def name_of(sentences: Iterable[Any], role: str) -> str:
    """What to call some sentences in a message: their file's name, if they have one."""
    return str(getattr(sentences, "name", None) or role)


def each_line(sentences: Iterable[Any], role: str = "sentences") -> Iterator[str]:
    """Sentences given as strings or as lists of tokens, as strings."""
    if isinstance(sentences, str | bytes | os.PathLike):
        raise InputError(f"{role}: expected a list of sentences, not one {type(sentences).__name__}")
    for number, sentence in enumerate(sentences):
        try:
            line = sentence if isinstance(sentence, str) else " ".join(sentence)
        except TypeError:
            raise InputError(f"{role}: sentence {number} is neither a string nor a list of strings") from None
        yield line


class Lines(Sequence[str]):
    """Line n is `text[spans[n, 0]:spans[n, 1]]`."""

    def __init__(self, text: bytes, spans: np.ndarray, name: str) -> None:
        self.text, self.spans, self.name = text, spans, name

    @classmethod
    def of(cls, sentences: Iterable[Any], role: str) -> "Lines":
        if isinstance(sentences, Lines):
            return sentences
        name, text = name_of(sentences, role), io.BytesIO()
        starts = starts_from(text.write(line.encode("utf-8", _ERRORS)) for line in each_line(sentences, name))
        return cls(text.getvalue(), np.stack([starts[:-1], starts[1:]], axis=1), name)

    def __len__(self) -> int:
        return len(self.spans)

    def __getitem__(self, which: Any) -> Any:
        """A slice gives a list."""
        text, spans = self.text, self.spans[which].reshape(-1, 2).T.tolist()
        found = [text[low:high].decode("utf-8", _ERRORS) for low, high in zip(*spans, strict=True)]
        return found if isinstance(which, slice) else found[0]

    def __iter__(self) -> Iterator[str]:
        return itertools.chain.from_iterable(self[low : low + _AT_ONCE] for low in range(0, len(self), _AT_ONCE))

    def take(self, chosen: np.ndarray) -> Self:
        """By numbers or by a mask. The text is shared."""
        return type(self)(self.text, self.spans[chosen], self.name)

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
