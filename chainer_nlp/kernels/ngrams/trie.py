"""A back-off n-gram model as a trie, and scoring with it.

    ln P(w | h) = log_probs[hw], if the trie has hw;  otherwise backoffs[h] + ln P(w | h less its first word)

The nodes are the n-grams, by order and then alphabetically by id, so node w is the word w. Each search would wait for
memory at every step. So a block of tokens takes each step together, and their waits overlap.
"""

from typing import NamedTuple

import numpy as np

from chainer_nlp.kernels.ngrams.words import Lexicon, look_up_line
from chainer_nlp.kernels.runtime.compiler import helper, kernel
from chainer_nlp.kernels.runtime.dispatch import Array
from chainer_nlp.kernels.runtime.threads import parallel_kernel, parts_for, share
from chainer_nlp.kernels.runtime.vectors import prefetch
from chainer_nlp.kernels.runtime.views import stack_space

MAX_ORDER = 20
NOTHING = -1  # as a node, an n-gram that the trie lacks; as an id, a break that no n-gram crosses
_BLOCK = 256
_block_of = stack_space(4 * (_BLOCK + MAX_ORDER))  # 32-bit numbers


class Trie(NamedTuple):
    order: int
    words: np.ndarray  # int32: each node's last
    log_probs: np.ndarray  # float32, natural
    backoffs: np.ndarray  # likewise, for each node below the highest order
    children: np.ndarray  # int32: those of node n are `children[n]` to `children[n + 1]`


def score(trie: Trie, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each id's log probability given those before it, and the order of the longest n-gram that matched."""
    log_probs = np.empty(len(ids), np.float32)
    orders = np.empty(len(ids), np.int32)
    _score(parts_for(500 * len(ids)), trie, ids, log_probs, orders)
    return log_probs, orders


def children_of(children: np.ndarray, words: np.ndarray, nodes: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Each node's child that ends in the wanted word, or NOTHING."""
    found = nodes.astype(np.int32)
    _descend_all(parts_for(200 * len(found)), children, words, found, np.ascontiguousarray(wanted, np.int32))
    return found


@helper
def _descend(children: Array, words: Array, nodes: Array, wanted: Array) -> None:
    """`children_of` for one block, in place: a binary search for each node, all in step."""
    sizes = _block_of(nodes)
    active = _block_of(nodes)
    count = 0
    for i in range(len(nodes)):
        if nodes[i] != NOTHING:
            low = children[nodes[i]]
            sizes[i] = children[nodes[i] + 1] - low
            nodes[i] = low if sizes[i] else NOTHING
            prefetch(words, low + (sizes[i] >> 1))
            active[count] = i
            count += sizes[i] > 1
    while count:
        left = 0
        for k in range(count):
            i = active[k]
            half = sizes[i] >> 1
            nodes[i] += half * (words[nodes[i] + half] <= wanted[i])
            sizes[i] -= half
            prefetch(words, nodes[i] + (sizes[i] >> 1))
            active[left] = i
            left += sizes[i] > 1
        count = left
    for i in range(len(nodes)):
        if nodes[i] != NOTHING:
            nodes[i] |= -np.int32(words[nodes[i]] != wanted[i])  # NOTHING, with no branch to mispredict


@parallel_kernel
def _descend_all(part: int, parts: int, children: Array, words: Array, nodes: Array, wanted: Array) -> None:
    low, high = share(len(nodes), part, parts)
    for first in range(low, high, _BLOCK):
        _descend(children, words, nodes[first : min(first + _BLOCK, high)], wanted[first:])


@helper
def _score_block(trie: Trie, ids: Array, log_probs: Array, orders: Array) -> None:
    """Fill in the figures of the last `len(log_probs)` ids. Those before are their context."""
    nodes = _block_of(ids)  # the n-gram that begins at each place
    longest = _block_of(ids)  # the longest that ends there
    lengths = _block_of(ids)
    penalties = _block_of(log_probs)
    for i in range(len(ids)):
        nodes[i] = ids[i]
        longest[i] = max(ids[i], 0)
        lengths[i] = 1
        penalties[i] = 0
    for n in range(1, min(trie.order, len(ids))):
        count = len(ids) - n
        for i in range(count):
            if nodes[i] != NOTHING:
                prefetch(trie.children, nodes[i])
                penalties[i + n] += trie.backoffs[nodes[i]]
        _descend(trie.children, trie.words, nodes[:count], ids[n:])
        for i in range(count):
            if nodes[i] != NOTHING:
                longest[i + n] = nodes[i]
                lengths[i + n] = n + 1
                penalties[i + n] = 0
    context = len(ids) - len(log_probs)
    for i in range(len(log_probs)):
        log_probs[i] = trie.log_probs[longest[context + i]] + penalties[context + i]
        orders[i] = lengths[context + i]


@parallel_kernel
def _score(part: int, parts: int, trie: Trie, ids: Array, log_probs: Array, orders: Array) -> None:
    low, high = share(len(ids), part, parts)
    for first in range(low, high, _BLOCK):
        last = min(first + _BLOCK, high)
        _score_block(trie, ids[max(0, first + 1 - trie.order) : last], log_probs[first:last], orders[first:last])


@kernel
def score_last(trie: Trie, ids: Array) -> tuple[float, int]:
    """`score`, for the last of at most MAX_ORDER ids."""
    log_probs, orders = _block_of(trie.log_probs), _block_of(ids)
    _score_block(trie, ids, log_probs[:1], orders)
    return log_probs[0], orders[0]


@kernel
def score_line(
    trie: Trie, lexicon: Lexicon, line: Array, opener: int, closer: int, ids: Array
) -> tuple[float, int, int]:
    """One trip for a whole line: its log probability, and the counts of bytes that `look_up_line` gives.

    Its words follow the id `opener`, and precede `closer` unless that is NOTHING. `ids` is scratch.
    """
    log_probs, orders = _block_of(trie.log_probs), _block_of(ids)
    count, word_bytes, unknown_bytes = look_up_line(lexicon, line, ids[1:])
    ids[0], ids[count + 1] = opener, closer
    end = count + 1 + (closer != NOTHING)
    total = 0.0
    for first in range(1, end, _BLOCK):
        last = min(first + _BLOCK, end)
        _score_block(trie, ids[max(0, first + 1 - trie.order) : last], log_probs[: last - first], orders)
        for i in range(last - first):
            total += log_probs[i]
    return total, word_bytes, unknown_bytes
