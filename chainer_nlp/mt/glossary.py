"""Terms that must be kept as they are, or given a fixed translation."""

import collections
import functools
import os
import re
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from chainer_nlp.errors import InputError
from chainer_nlp.store.model_file import PathLike
from chainer_nlp.text.arguments import describe
from chainer_nlp.text.literals import Span
from chainer_nlp.text.reader import TextFile
from chainer_nlp.text.spelling import in_usual_width
from chainer_nlp.text.term_lists import terms_in
from chainer_nlp.text.tokenizers import UNSPACED

_COUNTS_IN_A_MATCH = re.compile(rf"\S|(?<![{UNSPACED}\s])\s(?!\s*[{UNSPACED}])")  # 東京 大学 matches 東京大学
_INSIDE_A_WORD = re.compile(rf"[^\W{UNSPACED}][^\W{UNSPACED}\uac00-\ud7af]|[ァ-ヺー]{{2}}")


class Glossary:
    """Make one to use it in many calls.

    Args:
        terms: a dict from each term to its translation, or to None if it is to be kept; or a file that has a term
            on each line, with any translation after a tab.
    """

    def __init__(self, terms: TextFile | PathLike | Mapping[str, str | None]) -> None:
        self._translations: dict[str, str] = {}
        for where, term, translation in _entries(terms):
            translation = " ".join(unicodedata.normalize("NFC", translation or term).split())
            if self._translations.setdefault(_key(term), translation) != translation:
                earlier = self._translations[_key(term)]
                raise InputError(f"{where}: {term!r} has the translation {earlier!r} already; keep one of the two")
        for key, translation in list(self._translations.items()):  # as it is written at a sentence's start
            self._translations.setdefault(_capitalised(key), _capitalised(translation))
        lengths = collections.defaultdict(set)
        for key in self._translations:
            lengths[key[0]].add(len(key))
        self._lengths = {first: sorted(found, reverse=True) for first, found in lengths.items()}

    @classmethod
    def of(cls, terms: "Terms") -> "Glossary":
        return terms if isinstance(terms, Glossary) else cls(terms)

    def find(self, line: str) -> list[Span]:
        """Whole words only. Of terms that overlap, the first is taken, and then the longest."""
        places = [match.start() for match in _COUNTS_IN_A_MATCH.finditer(line)]
        text = "".join([_as_matched(line[place]) for place in places])
        spans: list[Span] = []
        for first, start in enumerate(places):
            if (spans and start < spans[-1].end) or text[first] not in self._lengths or _cuts_a_word(line, start):
                continue
            for last in (first + length for length in self._lengths[text[first]] if first + length <= len(text)):
                end = places[last - 1] + 1
                if text[first:last] in self._translations and not _cuts_a_word(line, end):
                    spans.append(Span(start, end, self._translations[text[first:last]]))
                    break
        return spans


Terms: TypeAlias = Glossary | TextFile | PathLike | Mapping[str, str | None]


@functools.lru_cache(maxsize=1 << 16)
def _as_matched(character: str) -> str:
    return " " if character.isspace() else in_usual_width(character)[0]


def _key(term: str) -> str:
    return "".join(_COUNTS_IN_A_MATCH.findall(" ".join(in_usual_width(term).split())))


def _capitalised(text: str) -> str:
    return text[0].upper() + text[1:]


def _cuts_a_word(line: str, place: int) -> bool:
    return place > 0 and bool(_INSIDE_A_WORD.match(line, place - 1))


def _entries(terms: Any) -> Iterable[tuple[str, str, str | None]]:
    """Each one's place, term and translation."""
    if isinstance(terms, str | os.PathLike | TextFile):
        return terms_in(TextFile.of(terms), "translation")
    if not isinstance(terms, Mapping):
        raise InputError(f"glossary: expected a file's name or a dict, not {describe(terms)}")
    for term, translation in terms.items():
        if not (isinstance(term, str) and term.strip() and isinstance(translation, str | None)):
            raise InputError(f"glossary: expected a term and its translation, not {term!r} and {translation!r}")
    return [("glossary", term, (translation or "").strip()) for term, translation in terms.items()]
