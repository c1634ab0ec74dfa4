"""The k likeliest words of each row of logits (N, V), with their natural-log probabilities."""

import math

import numpy as np

from chainer_nlp.kernels.backend import Array, array_module, to_host, tuned_form_of
from chainer_nlp.kernels.simd import exp, lanes, load_or, max_lanes, maximum, splat, sum_lanes
from chainer_nlp.kernels.threads import parallel_kernel, parts_for, share


def _plain_top_words(logits: Array, k: int, banned: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    xp, top = array_module(logits), logits.max(axis=1, keepdims=True)
    log_z = top + xp.log(xp.exp(logits - top).sum(axis=1, keepdims=True))
    costs = log_z - logits
    costs[:, banned] = math.inf
    words = xp.argsort(costs, axis=1, kind="stable")[:, :k]
    return to_host(words), -to_host(xp.take_along_axis(costs, words, axis=1)), to_host(log_z[:, 0])


@tuned_form_of(_plain_top_words)
def top_words(logits: Array, k: int, banned: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """On the host: words (N, k), best first and never `banned`; their log probabilities; and each ln Z. k < V."""
    words, values = np.zeros((len(logits), k), np.int64), np.full((len(logits), k), -math.inf)
    log_z = np.empty(len(logits))
    _top_words(parts_for(50 * logits.size, len(logits)), logits, banned, words, values, log_z)
    return words, values - log_z[:, None], log_z


@parallel_kernel
def _top_words(part: int, parts: int, logits: Array, banned: int, words: Array, values: Array, log_z: Array) -> None:
    step, last = lanes(logits), words.shape[1] - 1
    for n in range(*share(len(logits), part, parts)):
        row, best, chosen = logits[n], values[n], words[n]
        for j in range(0, len(row), 4 * step):  # most stretches hold nothing good enough
            stretch = load_or(row, j, -math.inf)
            for i in range(1, 4):
                stretch = maximum(stretch, load_or(row, j + i * step, -math.inf))
            for word in range(j, min(j + 4 * step, len(row)) if max_lanes(stretch) > best[last] else j):
                if row[word] > best[last] and word != banned:
                    place = last
                    while place and best[place - 1] < row[word]:
                        best[place], chosen[place] = best[place - 1], chosen[place - 1]
                        place -= 1
                    best[place], chosen[place] = row[word], word
        top, total = max(best[0], row[banned]), splat(row, 0)
        for j in range(0, len(row), step):
            total += exp(load_or(row, j, -math.inf) - top)
        log_z[n] = top + math.log(sum_lanes(total))
