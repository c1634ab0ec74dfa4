"""Beam search for a batch of sources, over any network that has `encode` and `step`.

Each source keeps its best `width` extensions at every step. One that ends leaves the beam, which narrows by one.
So a width of 1 is greedy search, and one wider than the number of possible outputs enumerates them all.
"""

from typing import Any, NamedTuple

import numpy as np

from chainer_nlp.kernels import lookup
from chainer_nlp.kernels.backend import to_host
from chainer_nlp.kernels.top_words import top_words
from chainer_nlp.text.sequences import Sequences, starts_from
from chainer_nlp.text.vocabulary import END, START


class Hypothesis(NamedTuple):
    score: float  # log_prob / (words + 1)^length_penalty
    log_prob: float  # natural, with the end symbol's
    words: list[int]
    attended: list[int]  # for each word, the source position with the most attention


def beam_search(
    network: Any, sources: Sequences, limits: np.ndarray, width: int, length_penalty: float, keep: int = 1
) -> list[list[Hypothesis]]:
    """Each source's `keep` best hypotheses, best first. One that reaches `limits[s]` words is made to end."""
    memory, state = network.encode(sources)
    count = len(sources)
    # A row for each live hypothesis, grouped by source.
    owners, log_probs = np.arange(count), np.zeros(count)
    paths, room = np.full((count, 1, 2), START), np.full(count, width)  # each step's word and attended position
    ended: list[list[Hypothesis]] = [[] for _ in range(count)]
    floors = np.full(count, -np.inf)  # the score that a source's later hypotheses must beat
    while len(owners):
        length = paths.shape[1] - 1
        logits, state, weights = network.step(memory, state, paths[:, -1, 0], np.bincount(owners, minlength=count))
        words, gains, log_z = top_words(logits, min(width, logits.shape[1] - 1), START)
        if (full := limits[owners] <= length).any():
            words[full], gains[full] = END, -np.inf
            gains[full, 0] = (to_host(logits[:, END]) - log_z)[full]

        parents, totals = np.arange(len(owners)).repeat(words.shape[1]), (log_probs[:, None] + gains).ravel()
        order = np.lexsort((-totals, owners[parents]))
        whose = owners[parents[order]]
        ranks = np.arange(len(order)) - starts_from(np.bincount(whose, minlength=count))[whose]
        order = order[(ranks < room[whose]) & (totals[order] > -np.inf)]
        parents, words, totals = parents[order], words.ravel()[order], totals[order]

        ending = words == END
        room -= np.bincount(owners[parents[ending]], minlength=count)
        contending = ending & (totals / (length + 1) ** length_penalty > floors[owners[parents]])
        for parent, total in zip(parents[contending].tolist(), totals[contending].tolist(), strict=True):
            source, score = owners[parent], total / (length + 1) ** length_penalty
            if score > floors[source]:
                found = ended[source]
                found.append(Hypothesis(score, total, *paths[parent, 1:].T.tolist()))
                found.sort(key=lambda hypothesis: -hypothesis.score)
                del found[keep:]
                floors[source] = found[-1].score if len(found) == keep else -np.inf

        attended = (
            np.zeros(len(owners), int) if weights is None or not weights.size else to_host(weights.argmax(axis=1))
        )
        parents, words, log_probs = parents[~ending], words[~ending], totals[~ending]
        paths = np.concatenate([paths[parents], np.stack([words, attended[parents]], axis=1)[:, None]], axis=1)
        owners, state = owners[parents], [lookup.take(part.array, parents) for part in state]
    return ended
