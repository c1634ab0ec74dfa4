"""Column files: a token a line, a blank line after each sentence, and any number of items in a cell."""

import collections
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from chainer_nlp.crf.labels import Labels, as_bytes, place_in
from chainer_nlp.errors import InputError
from chainer_nlp.kernels.crf.cells import cut
from chainer_nlp.kernels.crf.sparse import Matrix
from chainer_nlp.text.reader import TextFile
from chainer_nlp.text.sequences import starts_from

_SEPARATORS_TO_SPACES = bytes.maketrans(b"\t\n", b"  ")
_TAB_BEFORE_TEXT = re.compile(rb"\t *[^ \t\n]")
_ODD_SPACES = "\xa0\u3000"  # ordinary characters, except where they can only be slips
_ODD_SPACE_LINES = re.compile(f"(?m)^(?:{'|'.join(_ODD_SPACES)}|[ \t])+$".encode())


def _without_odd_endings(text: str) -> bytes:
    """Drop no-break and wide spaces that trail a line's last word."""
    if any(space in text and (f"{space}\n" in text or f"{space} " in text) for space in _ODD_SPACES):
        pairs = ((line, line.rstrip(f" {_ODD_SPACES}")) for line in text.split("\n"))
        text = "\n".join(bare if bare[-1:].strip() else line for line, bare in pairs)
    return as_bytes(text)


@dataclass(frozen=True)
class Columns:
    name: str
    items: list[str]  # each distinct one
    cells: Matrix  # row `token * width + column` lists that cell's items
    rows: np.ndarray  # for each token: its line's first byte in `text`, its end, its number, and its cell count
    starts: np.ndarray  # each sentence's first token
    text: np.ndarray
    by_tabs: bool
    from_lists: bool = False  # then the last column is a dummy
    asides: Any = None  # the `rows` of any lines that are not tokens

    @classmethod
    def read(cls, file: TextFile, width: int = 1) -> Self:
        """Tabs separate the columns; in a file with none, runs of spaces do. Call `check_shape` before using it.

        Columns that are empty throughout are dropped from the end, down to the `width` expected.
        """
        blocks = list(map(_without_odd_endings, file.texts()))
        by_tabs = any(b"\t" in block and _TAB_BEFORE_TEXT.search(block) for block in blocks)
        return cls._parse(file.name, blocks, by_tabs)._mended(width)

    def _mended(self, width: int) -> Self:
        """Without surplus tabs at the ends of lines, and with separator lines that only look blank made so."""
        counts, table = self.rows[:, 3], self
        ends = starts_from(counts)
        if self.by_tabs and (self.cells.starts[ends[1:]] == self.cells.starts[ends[1:] - 1]).any():
            filled = np.flatnonzero(np.diff(self.cells.starts))
            width = max(width, int((filled - ends[ends.searchsorted(filled, "right") - 1]).max()) + 1)
            if counts.max() > width:
                surplus = rb"(?m)^((?:[^\t\n]*\t){%d}[^\t\n]*)\t[\t ]*$" % (width - 1)
                table = self._parse(self.name, [re.sub(surplus, rb"\1", self.text.tobytes())], True)
        if table.is_ragged and _ODD_SPACE_LINES.search(text := table.text.tobytes()):
            blanked = self._parse(self.name, [_ODD_SPACE_LINES.sub(b"", text)], self.by_tabs)
            # Without tabs, lines that stay ragged may be one column of items, where such a space is a token.
            table = blanked if self.by_tabs or not blanked.is_ragged else table
        return table

    @classmethod
    def squeezed(cls, name: str, texts: Iterable[str], lines_before: int = 0) -> Self:
        """Any run of spaces and tabs separates two columns, and becomes one tab."""
        blocks = [re.sub(rb"\t\t+", b"\t", _without_odd_endings(text).replace(b" ", b"\t")) for text in texts]
        trimmed = [block.replace(b"\t\n", b"\n").replace(b"\n\t", b"\n").lstrip(b"\t") for block in blocks]
        table = cls._parse(name, trimmed, True)._mended(1)
        table.rows[:, 2] += lines_before
        return table

    @classmethod
    def from_sentences(cls, sentences: Iterable[Sequence[Any]]) -> Self:
        """A token is a string, or a list of one for each column."""
        if isinstance(sentences, str):
            raise InputError("expected a list of sentences, not one string")
        sentences, lines = list(sentences), []
        for s, sentence in enumerate(sentences):
            if isinstance(sentence, str) or not hasattr(sentence, "__len__"):
                raise InputError(f"sentence {s}: expected a list of tokens")
            for t, token in enumerate(sentence):
                if not isinstance(token, str | list | tuple | np.ndarray):
                    raise InputError(f"sentence {s}, token {t}: expected a string, or a list of one for each column")
                cells = [token, "-"] if isinstance(token, str) else [*map(str, token), "-"]
                line = "\t".join(cells)
                if "\n" in line or line.count("\t") >= len(cells):
                    raise InputError(f"sentence {s}, token {t}: a tab or a line feed")
                lines.append(line)
        table = cls._parse("sentences", [as_bytes("\n".join([*lines, ""]))], by_tabs=True)
        return replace(table, starts=starts_from(map(len, sentences)), from_lists=True)

    @classmethod
    def _parse(cls, name: str, blocks: list[bytes], by_tabs: bool) -> Self:
        numbers: dict[bytes, int] = collections.defaultdict(lambda: len(numbers), {b"": 0})
        pieces = [
            np.fromiter(map(numbers.__getitem__, block.translate(_SEPARATORS_TO_SPACES).split(b" ")), np.uint32)[:-1]
            for block in blocks
        ]
        text, lines = np.frombuffer(b"".join(blocks), np.uint8), sum(block.count(b"\n") for block in blocks)
        cells, rows = cut(text, np.concatenate([np.empty(0, np.uint32), *pieces]), lines, by_tabs)
        starts = np.r_[np.flatnonzero(np.diff(rows[:, 2], prepend=-1) > 1), len(rows)]
        return cls(
            name, [item.decode("utf-8", "surrogateescape") for item in numbers], cells, rows, starts, text, by_tabs
        )

    def cut_again(self, by_tabs: bool) -> Self:
        return self._parse(self.name, [self.text.tobytes()], by_tabs)

    def setting_aside(self, aside: np.ndarray) -> Self:
        """Without the rows where this mask is set. A sentence that has no other goes too."""
        if not aside.any():
            return self
        kept_cells = (~aside).repeat(self.rows[:, 3])
        sizes = np.diff(self.cells.starts)
        cells = Matrix(starts_from(sizes[kept_cells]), self.cells.ids[kept_cells.repeat(sizes)], self.cells.values)
        starts = np.unique(starts_from(~aside)[self.starts])
        return replace(self, cells=cells, rows=self.rows[~aside], starts=starts, asides=self.rows[aside])

    def first_items(self) -> np.ndarray:
        """The first item on each line."""
        return self.cells.ids[self.cells.starts[starts_from(self.rows[:, 3])[:-1]]]

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def width(self) -> int:
        return int(self.rows[0, 3])

    @property
    def is_ragged(self) -> bool:
        return bool((self.rows[:, 3] != self.rows[:1, 3]).any())

    def where(self, token: int) -> str:
        return place_in(self.starts, token) if self.from_lists else f"{self.name}:{self.rows[token, 2]}"

    def where_entry(self, entry: int) -> str:
        return self.where(int(self.cells.starts.searchsorted(entry, "right") - 1) // self.width)

    def check_shape(self) -> None:
        if not len(self):
            raise InputError(f"{self.name}: empty; it holds no token")
        if self.is_ragged:
            usual = np.bincount(self.rows[:, 3]).argmax()
            token = int((self.rows[:, 3] != usual).argmax())
            found, kind = self.rows[token, 3] - self.from_lists, "tabs" if self.by_tabs else "spaces"
            shape = "columns, where most tokens" if self.from_lists else f"columns between {kind}, where most lines"
            raise InputError(f"{self.where(token)}: {found} {shape} have {usual - self.from_lists}{self.hint(token)}")

    def hint(self, token: int) -> str:
        """For a message about a line that has too few columns."""
        line = self.text[slice(*self.rows[token, :2])].tobytes()
        found = [space for space in _ODD_SPACES if space.encode() in line]
        return f"; U+{ord(found[0]):04X} separates no columns, so replace it with a tab" if found else ""

    def check_reaches(self, columns: Sequence[int]) -> None:
        self.check_shape()
        if max(columns, default=-1) >= (available := self.width - self.from_lists):
            raise InputError(f"{self.where(0)}: {available} column(s), but the model reads column {max(columns)}")

    def last_labels(self, known: Sequence[str], width: int, read: Sequence[int]) -> Labels | None:
        """The last column, if it holds labels for a model that was trained on `width` columns and reads some."""
        self.check_shape()
        last = self.whole_cells()
        if self.width >= width:
            return last if last.names != [""] else None
        return last if self.width - 1 > max(read, default=-1) and last.are_mostly(known) else None

    def entries_in(self, columns: Sequence[int]) -> np.ndarray:
        """For each of `cells.ids`, whether it is in one of these columns."""
        return np.tile(np.isin(np.arange(self.width), columns), len(self)).repeat(np.diff(self.cells.starts))

    def whole_cells(self, column: int = -1) -> Labels:
        """A column of labels: the distinct ones, and each token's number among them. Spaces stay within a label."""
        column %= self.width
        first, end = self.cells.starts[column : -1 : self.width], self.cells.starts[column + 1 :: self.width]
        ids, names = self.cells.ids.take(first, mode="clip").astype(np.int64), collections.defaultdict[str, int]()
        names.default_factory = names.__len__
        odd = np.flatnonzero(end - first != 1)
        ids[odd] = 0
        numbers = np.zeros(len(self.items), np.int64)
        for item in np.flatnonzero(np.bincount(ids)[1:]) + 1:
            numbers[item] = names[self.items[item]]
        ids = numbers[ids]
        for token in odd:
            ids[token] = names[" ".join(self.items[item] for item in self.cells.ids[first[token] : end[token]])]
        return Labels(list(names), ids)
