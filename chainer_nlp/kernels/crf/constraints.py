"""Forbidding labellings, by giving them a score of minus infinity. This is array code on any device."""

from typing import NamedTuple

import numpy as np

from chainer_nlp.kernels.crf.lattice import LabelChain, chain_for
from chainer_nlp.kernels.crf.partition import Tables
from chainer_nlp.kernels.runtime.dispatch import Array, array_module

FREE = -1  # in place of a label: any will do


class Legal(NamedTuple):
    """Which labels may begin a sentence, follow each other and end it."""

    first: np.ndarray  # (L,) bool
    pairs: np.ndarray  # (L, L), indexed [previous, current]
    last: np.ndarray


def excluded(fixed: np.ndarray, meanings: np.ndarray) -> np.ndarray:
    """(N, L): which labels each token cannot have, if it must have one that means `fixed[t]`."""
    return (fixed[:, None] != meanings) & (fixed[:, None] != FREE)


def forbidding(tables: Tables, forbidden: np.ndarray) -> Tables:
    xp = array_module(tables.scores)
    return tables._replace(scores=xp.where(xp.asarray(forbidden), tables.scores.dtype.type(-np.inf), tables.scores))


def with_legal_pairs(shared: Array, chain: LabelChain, legal: Legal) -> tuple[Array, LabelChain]:
    """The pairs become one more shared factor, so a chain of any order can take them."""
    xp = array_module(shared)
    pairs = xp.asarray(np.where(legal.pairs, 0, -np.inf).ravel(), shared.dtype)
    return xp.concatenate([shared, pairs]), chain_for(chain.labels, (*chain.shared, (-1, 0)), chain.local)


def only_legal(tables: Tables, chain: LabelChain, starts: np.ndarray, legal: Legal) -> tuple[Tables, LabelChain]:
    filled = np.flatnonzero(np.diff(starts))
    forbidden = np.zeros(tables.scores.shape, bool)
    forbidden[starts[filled]] = ~legal.first
    forbidden[starts[filled + 1] - 1] |= ~legal.last
    shared, chain = with_legal_pairs(tables.shared, chain, legal)
    return forbidding(tables, forbidden)._replace(shared=shared), chain
