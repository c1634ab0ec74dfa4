"""Beam search for a batch of sources, over any `TranslationNetwork`.

Each source keeps its best `width` extensions at every step. One that ends leaves the beam, which narrows by one.
So a width of 1 is greedy search, and one wider than the number of possible outputs enumerates them all.
"""

from typing import NamedTuple

import numpy as np

from chainer_nlp.kernels.runtime.dispatch import to_host
from chainer_nlp.kernels.search.extensions import Beams, best_extensions
from chainer_nlp.links.stepwise import select
from chainer_nlp.mt.network import TranslationNetwork
from chainer_nlp.text.sequences import Sequences, starts_from
from chainer_nlp.text.vocabulary import END, START


class Hypothesis(NamedTuple):
    score: float  # log_prob / (words + 1)^length_penalty
    log_prob: float  # natural, with the end symbol's
    words: list[int]
    attended: list[int]  # for each word, the source position with the most attention


class _Step(NamedTuple):
    """The hypotheses that a step left alive. Each has a parent among those of the step before."""

    parents: list[int]
    words: list[int]
    attended: list[int]


class _Ending(NamedTuple):
    score: float
    log_prob: float
    length: int
    row: int  # among the hypotheses of that length


def beam_search(
    network: TranslationNetwork,
    sources: Sequences,
    limits: np.ndarray,
    width: int,
    length_penalty: float,
    keep: int = 1,
) -> list[list[Hypothesis]]:
    """Each source's `keep` best hypotheses, best first. One that reaches `limits[s]` words is made to end."""
    memory, state = network.encode(sources)
    count = len(sources)
    room = np.full(count, width)
    steps: list[_Step] = []
    endings: list[list[_Ending]] = [[] for _ in range(count)]
    # A row for each live hypothesis, grouped by source.
    owners = np.arange(count)
    last_words = np.full(count, START)
    log_probs = np.zeros(count)
    while len(owners):
        length = len(steps)
        counts = np.bincount(owners, minlength=count)
        logits, state, weights = network.extend(memory, state, last_words, counts)
        beams = Beams(log_probs, starts_from(counts), room, must_end=limits <= length)
        parents, words, totals = best_extensions(logits, beams, START, END)

        ends = words == END
        ended = parents[ends]
        for source, row, total in zip(owners[ended].tolist(), ended.tolist(), totals[ends].tolist(), strict=True):
            endings[source].append(_Ending(total / (length + 1) ** length_penalty, total, length, row))
        room -= np.bincount(owners[ended], minlength=count)

        parents = parents[~ends]
        last_words = words[~ends]
        log_probs = totals[~ends]
        has_attention = weights is not None and weights.size
        attended = to_host(weights.argmax(axis=1))[parents] if has_attention else np.zeros_like(parents)
        steps.append(_Step(parents.tolist(), last_words.tolist(), attended.tolist()))
        owners = owners[parents]
        state = select(state, parents)
    ranked = (sorted(found, key=lambda ending: -ending.score)[:keep] for found in endings)
    return [[_traced_back(ending, steps) for ending in found] for found in ranked]


def _traced_back(ending: _Ending, steps: list[_Step]) -> Hypothesis:
    row = ending.row
    words = []
    attended = []
    for step in reversed(steps[: ending.length]):
        words.append(step.words[row])
        attended.append(step.attended[row])
        row = step.parents[row]
    return Hypothesis(ending.score, ending.log_prob, words[::-1], attended[::-1])
