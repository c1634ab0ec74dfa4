"""Judging a sentence's translations, and joining those of a line's sentences."""

import heapq
import re
from collections.abc import Sequence
from operator import itemgetter
from typing import TypeAlias

from chainer_nlp.text.tokenizers import UNSPACED
from chainer_nlp.text.vocabulary import PLACEHOLDER

Ranked: TypeAlias = list[tuple[str, float]]  # translations and their scores, best first

_LONGEST_LOOP = 12  # tokens
_TAKES_NO_SPACE = re.compile(rf"[{UNSPACED}\u3000-\u303f\uff01-\uff65]")


def has_each_placeholder(source: Sequence[str], translation: Sequence[str]) -> bool:
    ours, theirs = (sorted(PLACEHOLDER.findall("".join(tokens))) for tokens in (source, translation))
    return ours == theirs


def loop_in(words: Sequence[int]) -> int | None:
    """Where a run of ids that comes three times in a row first ends."""
    for end in range(1, len(words) - 1):
        for size in range(1, min(end, _LONGEST_LOOP) + 1):
            if words[end - size : end] == words[end : end + size] == words[end + size : end + 2 * size]:
                return end
    return None


def of_whole_line(sentences: Sequence[Ranked], n: int, tokenizer: str) -> Ranked:
    """The n best ways to choose a translation for each sentence."""
    best = sentences[0]
    for ranked in sentences[1:]:
        ways = ((before, text, total + score) for before, total in best for text, score in ranked)
        chosen = heapq.nlargest(n, ways, key=itemgetter(2))
        best = [(_joined(before, text, tokenizer), total) for before, text, total in chosen]
    return best


def _joined(before: str, after: str, tokenizer: str) -> str:
    is_unspaced = tokenizer != "space" and _TAKES_NO_SPACE.search(before[-2:])
    return before + after if is_unspaced else f"{before} {after}".strip()
