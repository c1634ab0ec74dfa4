"""Counting the n-grams of a text, one order from the one below, with no comparison sort; and smoothing the counts.

Take the places of all (n - 1)-grams in alphabetical order, and deal each into the bucket of the word before it. The
buckets, end to end, then hold the places of all n-grams in alphabetical order, and each knows its suffix.
"""

import numpy as np

from chainer_nlp.kernels.runtime.compiler import kernel
from chainer_nlp.kernels.runtime.dispatch import Array
from chainer_nlp.kernels.runtime.threads import parallel_kernel, share
from chainer_nlp.kernels.runtime.vectors import prefetch

_AHEAD = 24
PLACE, SUFFIX = range(2)


@kernel
def add_counts(numbers: Array, most: int, counts: Array) -> None:
    """`counts += bincount(minimum(numbers, most))`, without their copies."""
    for number in numbers:
        counts[min(number, most)] += 1


@kernel
def sort_places(ids: Array, cursors: Array, places: Array) -> None:
    """The places of the unigrams. `cursors` has where each word's bucket begins."""
    for place in range(len(ids)):
        places[cursors[ids[place]]] = place
        cursors[ids[place]] += 1


@kernel
def deal(ids: Array, start: int, places: Array, counts: Array, cursors: Array, buckets: Array) -> None:
    """(n - 1)-gram g has the next `counts[g]` places. Nothing precedes the id `start`."""
    slot = 0
    for gram in range(len(counts)):
        for _ in range(counts[gram]):
            prefetch(ids, places[min(slot + _AHEAD, len(places) - 1)] - 1)
            place = places[slot]
            slot += 1
            if ids[place] != start:
                word = ids[place - 1]
                buckets[cursors[word], PLACE] = place - 1
                buckets[cursors[word], SUFFIX] = gram
                cursors[word] += 1


@kernel
def collect(
    buckets: Array, lows: Array, highs: Array, places: Array, suffixes: Array, counts: Array, firsts: Array
) -> None:
    """Make an n-gram of each run of equal suffixes in a bucket. Those that begin with word w start at `firsts[w]`."""
    slot = 0
    gram = -1
    for word in range(len(lows)):
        firsts[word] = gram + 1
        previous = -1
        run = 0
        for row in range(lows[word], highs[word]):
            suffix = buckets[row, SUFFIX]
            is_new = suffix != previous
            gram += is_new
            run = 1 + run * (1 - is_new)
            suffixes[gram] = previous = suffix
            counts[gram] = run
            places[slot] = buckets[row, PLACE]
            slot += 1
    firsts[len(lows)] = gram + 1


@parallel_kernel
def find_children(
    part: int, parts: int, bounds: Array, suffixes: Array, firsts: Array,
    lower_suffixes: Array, lower_firsts: Array, lowest_children: Array, children: Array,
) -> None:  # fmt: skip
    """Where each (n - 1)-gram's children begin. Those of `w x` are `w y`, for the children y of x that occur so."""
    for word in range(bounds[part], bounds[part + 1]):
        gram = firsts[word]
        for parent in range(lower_firsts[word], lower_firsts[word + 1]):
            prefetch(lowest_children, lower_suffixes[min(parent + _AHEAD, len(lower_suffixes) - 1)])
            children[parent] = gram
            end = lowest_children[lower_suffixes[parent] + 1]
            while gram < firsts[word + 1] and suffixes[gram] < end:
                gram += 1


@parallel_kernel
def gather(part: int, parts: int, values: Array, numbers: Array, out: Array) -> None:
    """`out = values[numbers]`, without a copy of the numbers in 64 bits."""
    low, high = share(len(numbers), part, parts)
    for n in range(low, high):
        out[n] = values[numbers[n]]


@parallel_kernel
def interpolate(
    part: int, parts: int, bounds: Array, children: Array, counts: Array, discounts: Array, is_kept: Array,
    suffixes: Array, lower: Array, probabilities: Array, gammas: Array,
) -> None:  # fmt: skip
    """The formula of `lm.ngram.kneser_ney`, for one order. `probabilities` may share the memory of `counts`."""
    for context in range(bounds[part], bounds[part + 1]):
        grams = range(children[context], children[context + 1])
        total = freed = 0.0
        for gram in grams:
            prefetch(lower, suffixes[min(gram + _AHEAD, len(suffixes) - 1)])
            total += counts[gram]
            freed += discounts[min(counts[gram], 3)] if is_kept[gram] else counts[gram]
        gamma = freed / total if total else 1.0
        gammas[context] = gamma
        for gram in grams:
            own = (counts[gram] - discounts[min(counts[gram], 3)]) / total
            probabilities[gram] = min(own + gamma * lower[suffixes[gram]], np.float64(1))
