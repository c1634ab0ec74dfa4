"""Lines as arrays of code points. Segmenting is tagging each with whether it begins a word."""

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from chainer_nlp.crf.auto_features import CHARACTER_CLASSES
from chainer_nlp.crf.labels import Labels, place_in
from chainer_nlp.kernels.crf.constraints import FREE
from chainer_nlp.text.sequences import starts_from

LABELS = ["B", "I"]
BEGINS, CONTINUES = range(2)
_SPACE, _JOINER = 0x20, 0x200D
_CODEC = "utf-32-le", "surrogatepass"


def _is_attached(character: str) -> bool:
    """An accent, a variation selector, a joiner or a skin tone: part of the character before it."""
    return unicodedata.category(character) in ("Mn", "Mc", "Me") or character in "\u200d🏻🏼🏽🏾🏿ﾞﾟ"


@dataclass(frozen=True)
class Characters:
    """The text less its plain spaces."""

    codes: np.ndarray
    starts: np.ndarray  # of each line
    spaced: np.ndarray  # whether a character follows a space, or begins its line
    alphabet: list[str]
    ids: np.ndarray  # each character's number in `alphabet`

    @classmethod
    def of(cls, lines: Sequence[str]) -> Self:
        codes, starts = np.frombuffer("".join(lines).encode(*_CODEC), np.uint32), starts_from(map(len, lines))
        kept = codes != _SPACE
        spaced = np.r_[True, ~kept]
        spaced[starts] = True
        codes = codes[kept]
        distinct = np.flatnonzero(np.bincount(codes))
        numbers = np.zeros(codes.max(initial=0) + 1, np.int32)
        numbers[distinct] = np.arange(len(distinct))
        alphabet = list(map(chr, distinct.tolist()))
        return cls(codes, starts_from(kept)[starts], spaced[:-1][kept], alphabet, numbers[codes])

    def __len__(self) -> int:
        return len(self.codes)

    def where(self, token: int) -> str:
        return place_in(self.starts, token)

    def truth(self) -> Labels:
        """For text whose words are separated already."""
        return Labels(LABELS, np.where(self.spaced, BEGINS, CONTINUES))

    def each(self, test: Callable[[str], bool]) -> np.ndarray:
        return np.array(list(map(test, self.alphabet)), bool)[self.ids]

    def certain(self, keep_spaces: bool) -> np.ndarray:
        """The labels that need no model, and FREE elsewhere. Any other white space is a word of its own."""
        fixed, blank = np.full(len(self), FREE), self.each(str.isspace)
        fixed[self.each(_is_attached) | np.roll(self.codes == _JOINER, 1)] = CONTINUES
        fixed[blank | np.roll(blank, 1) | (self.spaced & keep_spaces)] = BEGINS
        fixed[self.starts[self.starts < len(self)]] = BEGINS
        return fixed

    def letters(self) -> Labels:
        return Labels(self.alphabet, self.ids)

    def classes(self) -> Labels:
        """Each character's script, case or other kind."""
        return Labels([CHARACTER_CLASSES[ord(character)] for character in self.alphabet], self.ids)


def with_spaces(lines: Sequence[str], before: np.ndarray) -> list[str]:
    """Insert a space before each of their `Characters` where this mask is set."""
    codes, starts = np.frombuffer("".join(lines).encode(*_CODEC), np.uint32), starts_from(map(len, lines))
    places = np.flatnonzero(codes != _SPACE)[before]
    text, cuts = (
        np.insert(codes, places, _SPACE).tobytes().decode(*_CODEC),
        (starts + places.searchsorted(starts)).tolist(),
    )
    return [text[cuts[n] : cuts[n + 1]] for n in range(len(lines))]
