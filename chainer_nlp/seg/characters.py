"""Lines as arrays of code points. Segmenting is tagging each with whether it begins a word."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import regex

from chainer_nlp.crf.frontends.built_in import CHARACTER_CLASSES
from chainer_nlp.crf.labels import Labels, place_in
from chainer_nlp.kernels.crf.constraints import FREE
from chainer_nlp.text.sequences import cut_at, starts_from

LABELS = ["B", "I"]
BEGINS, CONTINUES = range(2)
_SPACE = 0x20
_CODEC = "utf-32-le", "surrogatepass"
# A user-perceived character; and with it any further mark, and whatever follows a joiner.
_CLUSTER = regex.compile(r"\X(?:(?:(?<=\u200d)|(?=\p{M}))\X)*")
_MAY_CLUSTER = regex.compile(r"[^\p{GCB=Other}\p{GCB=Control}\p{GCB=LF}\p{GCB=LV}\p{GCB=LVT}]|\p{M}")
# A run of letters or digits, by the `CHARACTER_CLASSES` on either side of a gap in it.
RUNS = ["".join(pair) for pair in itertools.product("Xxd", repeat=2)]
_MOST_CUT = 0.02  # of the gaps in a kind of run that the training text keeps whole


def _cluster_starts(line: str) -> list[int]:
    return [match.start() for match in _CLUSTER.finditer(line)]


def _codes_of(lines: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    return np.frombuffer("".join(lines).encode(*_CODEC), np.uint32), starts_from(map(len, lines))


@dataclass(frozen=True)
class Characters:
    """The text less its plain spaces."""

    codes: np.ndarray
    starts: np.ndarray  # of each line
    spaced: np.ndarray  # whether a character follows a space, or begins its line
    attached: np.ndarray  # whether it is part of the user-perceived character before it
    alphabet: list[str]
    ids: np.ndarray  # each character's number in `alphabet`
    line_places: Callable[[int], str] | None

    @classmethod
    def of(cls, lines: Sequence[str], line_places: Callable[[int], str] | None = None) -> Self:
        codes, starts = _codes_of(lines)
        kept = codes != _SPACE
        spaced = np.r_[True, ~kept]
        spaced[starts] = True
        codes = codes[kept]
        distinct = np.flatnonzero(np.bincount(codes))
        numbers = np.zeros(codes.max(initial=0) + 1, np.int32)
        numbers[distinct] = np.arange(len(distinct))
        alphabet = list(map(chr, distinct.tolist()))
        attached = np.zeros(len(kept), bool)
        if _MAY_CLUSTER.search("".join(alphabet)):
            for start, line in zip(starts.tolist(), lines, strict=False):
                if _MAY_CLUSTER.search(line):
                    attached[start : start + len(line)] = True
                    attached[start:][_cluster_starts(line)] = False
        starts = starts_from(kept)[starts]
        return cls(codes, starts, spaced[:-1][kept], attached[kept], alphabet, numbers[codes], line_places)

    def __len__(self) -> int:
        return len(self.codes)

    def where(self, token: int) -> str:
        if self.line_places is None:
            return place_in(self.starts, token)
        return self.line_places(int(self.starts.searchsorted(token, "right")) - 1)

    def truth(self) -> Labels:
        """For text whose words are separated already."""
        return Labels(LABELS, np.where(self.spaced, BEGINS, CONTINUES))

    def each(self, test: Callable[[str], bool]) -> np.ndarray:
        return np.array(list(map(test, self.alphabet)), bool)[self.ids]

    def certain(self, keep_spaces: bool, whole_runs: Sequence[str] = ()) -> np.ndarray:
        """The labels that need no model, and FREE elsewhere. Any other white space is a word of its own."""
        fixed = np.full(len(self), FREE)
        blank = self.each(str.isspace)
        fixed[self.attached] = CONTINUES
        if whole_runs and (kinds := self._kinds_of_run()) is not None:
            fixed[np.array([*(run in whole_runs for run in RUNS), False])[kinds]] = CONTINUES
        fixed[((blank | np.roll(blank, 1)) & ~self.attached) | (self.spaced & keep_spaces)] = BEGINS
        fixed[self.starts[self.starts < len(self)]] = BEGINS
        return fixed

    def _kinds_of_run(self) -> np.ndarray | None:
        """For the gap before each character, a number among `RUNS`, or the next one. None if there is no run."""
        classes = np.array(["Xxd".find(CHARACTER_CLASSES[ord(character)]) for character in self.alphabet], np.int8)
        if not (classes >= 0).any():
            return None
        after = classes[self.ids]
        before = np.roll(after, 1)
        before[self.starts[self.starts < len(self)]] = -1
        return np.where((before >= 0) & (after >= 0), 3 * before + after, len(RUNS))

    def whole_runs(self) -> list[str]:
        """For segmented text: the kinds of run that it hardly cuts, which include those that it lacks."""
        if (kinds := self._kinds_of_run()) is None:
            return RUNS
        cuts, gaps = (np.bincount(kinds, weights, len(RUNS)) for weights in (self.spaced, None))
        return [run for run, cut, count in zip(RUNS, cuts, gaps, strict=False) if cut <= _MOST_CUT * count]

    def letters(self) -> Labels:
        return Labels(self.alphabet, self.ids)

    def classes(self) -> Labels:
        """Each character's script, case or other kind."""
        return Labels([CHARACTER_CLASSES[ord(character)] for character in self.alphabet], self.ids)


def with_spaces(lines: Sequence[str], before: np.ndarray) -> list[str]:
    """Insert a space before each of their `Characters` where this mask is set."""
    codes, starts = _codes_of(lines)
    places = np.flatnonzero(codes != _SPACE)[before]
    text = np.insert(codes, places, _SPACE).tobytes().decode(*_CODEC)
    return cut_at(text, starts + places.searchsorted(starts))


def spaced_alike(line: str, respelt: str, spaced: str) -> str:
    """A line with the spaces that were added to another spelling of it, which has the same clusters."""
    added = set()
    place = 0
    for character in spaced:
        if place < len(respelt) and character == respelt[place]:
            place += 1
        else:
            added.add(place)
    cuts = [own for own, other in zip(_cluster_starts(line), _cluster_starts(respelt), strict=False) if other in added]
    return " ".join(line[low:high] for low, high in itertools.pairwise([0, *cuts, len(line)]))
