"""Word lists, or gazetteers: each token gets a column that says which lists' entries it is part of."""

import bisect
import os
import unicodedata
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np

from chainer_nlp.crf.labels import Labels, numbered
from chainer_nlp.errors import InputError
from chainer_nlp.text.arguments import describe, listed
from chainer_nlp.text.reader import TextFile
from chainer_nlp.text.term_lists import terms_in

_MOST_LISTS = 200


def _key(text: str) -> str:
    """Neither case nor the cutting of tokens matters."""
    return "".join(unicodedata.normalize("NFC", text).lower().split())


class WordLists:
    def __init__(self, entries: Mapping[str, Iterable[str]]) -> None:
        """Each list's keys, by its name."""
        self.entries = {name: sorted(set(keys)) for name, keys in entries.items()}
        self._lists_with: dict[str, list[str]] = {}
        for name, keys in self.entries.items():
            for key in keys:
                self._lists_with.setdefault(key, []).append(name)
        self._sorted = [*sorted(self._lists_with), ""]

    @classmethod
    def of(cls, lists: Any) -> Self:
        """From a dict of each list's entries, or from files, with an entry a line and any kind after a tab."""
        entries: dict[str, list[str]] = {}
        if isinstance(lists, Mapping):
            for name, values in lists.items():
                texts = listed(values, f"word list {name}", "a list of entries")
                if odd := [text for text in texts if not isinstance(text, str)]:
                    raise InputError(f"word list {name}: an entry must be a string, not {describe(odd[0])}")
                entries[_key(str(name))] = list(filter(None, map(_key, texts)))
        else:
            is_one = isinstance(lists, str | os.PathLike | TextFile)
            for file in [lists] if is_one else listed(lists, "word_lists", "files' names, or a dict of lists"):
                for where, name, key in _lines_of(TextFile.of(file)):
                    entries.setdefault(name, []).append(key)
                    if len(entries) > _MOST_LISTS:
                        raise InputError(
                            f"{where}: more than {_MOST_LISTS} kinds; a second column names the entry's kind"
                        )
        return cls(entries)

    def column(self, words: Labels, starts: np.ndarray) -> Labels:
        """Such as "B-city" or "S-city S-name", from each list's longest matches; "" where there is none."""
        keys = list(map(_key, words.names))
        may_begin = np.array([bool(key) and self._begins_an_entry(key) for key in keys], bool)[words.ids]
        ends = starts[1:].repeat(np.diff(starts))
        ids = words.ids.tolist()
        marks = [""] * len(ids)
        covered: dict[str, int] = {}  # for each list, the end of its latest match
        for first in np.flatnonzero(may_begin).tolist():
            longest = {}
            text = keys[ids[first]]
            for end in range(first + 1, ends[first] + 1):
                longest.update(dict.fromkeys(self._lists_with.get(text, ()), end))
                if end == ends[first] or not self._begins_an_entry(text := text + keys[ids[end]]):
                    break
            for name, end in longest.items():
                if covered.get(name, 0) <= first:
                    covered[name] = end
                    for token, letter in enumerate("S" if end == first + 1 else f"B{'I' * (end - first - 2)}E", first):
                        marks[token] += f" {letter}-{name}"
        return numbered(marks).mapped(lambda text: " ".join(sorted(text.split())))

    def _begins_an_entry(self, text: str) -> bool:
        return self._sorted[bisect.bisect_left(self._sorted, text, hi=len(self._sorted) - 1)].startswith(text)

    def header(self) -> Any:
        return self.entries


def _lines_of(file: TextFile) -> list[tuple[str, str, str]]:
    """Each entry's place, list and key. A list is named after its file, unless the line names one."""
    own = Path(file.name).stem
    if not (found := [(where, _key(kind or own), _key(entry)) for where, entry, kind in terms_in(file, "kind")]):
        raise InputError(f"{file.name}: the word list is empty")
    return found
