"""A list of words, which is either a segmenter's features or a user's words that must stay whole."""

import functools
import os
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from chainer_nlp.errors import InputError
from chainer_nlp.kernels.seg import dictionary as kernels
from chainer_nlp.seg.characters import codes_of
from chainer_nlp.text.arguments import describe, listed
from chainer_nlp.text.reader import TextFile
from chainer_nlp.text.spelling import respelt

MAX_LENGTH = 200  # characters in a word
_JIEBA = re.compile(r"(\S+)(?: +[\d.]+)?(?: +[a-z]{1,8})?")  # a word, and perhaps its count and its tag


class Dictionary:
    """Make one to use it in many calls.

    Args:
        words: a list of them; or a file with one on each line, which may go on as jieba's and MeCab's do.
    """

    def __init__(self, words: Any) -> None:
        if isinstance(words, str | os.PathLike | TextFile):
            file = TextFile.of(words)
            if not (found := list(_words_in(file))):
                raise InputError(f"{file.name}: the dictionary is empty")
        else:
            given = (
                sorted(words, key=str)
                if isinstance(words, set | frozenset)
                else listed(words, "dictionary", "a list of words")
            )
            found = [_checked(word, f"dictionary: word {number}") for number, word in enumerate(given)]
        self.words = list(dict.fromkeys(respelt(found)))

    @classmethod
    def of(cls, words: Any) -> "Dictionary":
        return words if isinstance(words, Dictionary) else cls(words)

    @functools.cached_property
    def trie(self) -> kernels.Trie:
        return kernels.trie_of(*codes_of(self.words), np.full(len(self.words), kernels.GIVEN))

    def header(self) -> Any:
        return self.words


def _checked(word: Any, where: str) -> str:
    if not isinstance(word, str):
        raise InputError(f"{where}: expected a string, not {describe(word)}")
    if word.split() != [word] or len(word) > MAX_LENGTH:
        raise InputError(f"{where}: a word has 1 to {MAX_LENGTH} characters and no space, unlike {word[:40]!r}")
    return word


def _words_in(file: TextFile) -> Iterator[str]:
    for number, line in enumerate(map(str.strip, file), 1):
        if line and not line.startswith("# "):
            word = line.partition("\t")[0].strip()
            word = word.partition(",")[0] or word if word.count(",") >= 3 else word
            yield _checked(match[1] if (match := _JIEBA.fullmatch(word)) else word, f"{file.name}:{number}")
