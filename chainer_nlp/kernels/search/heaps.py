"""Keeping the k best of a stream of (score, code), at a cost of log k for each one that is good enough.

`scores` and `codes` are a binary heap with the worst at its root; scores start at minus infinity. Codes must rise from
offer to offer. Of equal scores, the smaller code is the better.
"""

from chainer_nlp.kernels.runtime.compiler import helper, inline
from chainer_nlp.kernels.runtime.dispatch import Array


@inline
def _is_worse(score: float, code: int, other_score: float, other_code: int) -> bool:
    return score < other_score or (score == other_score and code > other_code)


@helper
def _replace_root(scores: Array, codes: Array, size: int, score: float, code: int) -> None:
    place = 0
    while 2 * place + 1 < size:
        child = 2 * place + 1
        if child + 1 < size and _is_worse(scores[child + 1], codes[child + 1], scores[child], codes[child]):
            child += 1
        if not _is_worse(scores[child], codes[child], score, code):
            break
        scores[place], codes[place] = scores[child], codes[child]
        place = child
    scores[place], codes[place] = score, code


@inline
def offer(scores: Array, codes: Array, score: float, code: int) -> None:
    if score > scores[0]:
        _replace_root(scores, codes, len(scores), score, code)


@helper
def sort(scores: Array, codes: Array) -> None:
    """Best first. It is no heap afterwards."""
    for last in range(len(scores) - 1, 0, -1):
        worst, worst_code = scores[0], codes[0]
        _replace_root(scores, codes, last, scores[last], codes[last])
        scores[last], codes[last] = worst, worst_code
