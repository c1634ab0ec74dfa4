"""A CRF's passes on the GPU, each in one launch for a whole batch, at any order."""

import functools

import numpy as np

from chainer_nlp.kernels.crf import labelling, partition, paths
from chainer_nlp.kernels.crf.lattice import IMPOSSIBLE, LabelChain
from chainer_nlp.kernels.crf.partition import Tables
from chainer_nlp.kernels.cuda.launching import WARP, Grid, Program, block_for_each
from chainer_nlp.kernels.runtime.dispatch import Array, array_module, contiguous, to_host
from chainer_nlp.kernels.runtime.uploads import indices_for

PROGRAM = Program("crf", IMPOSSIBLE=IMPOSSIBLE)


@functools.lru_cache(maxsize=8)
def _picks(chain: LabelChain, device: int) -> Array:
    import cupy

    return cupy.asarray(chain.picks)


def _sentences(tables: Tables, chain: LabelChain, starts: np.ndarray) -> tuple[Grid, list[Array]]:
    """A block for each, and what the kernels make a `Sentence` from."""
    scores = tables.scores
    xp = array_module(scores)
    count = len(starts) - 1
    states = chain.runs * chain.labels
    sizes = [chain.labels, chain.runs, len(chain.shared), len(chain.factors), chain.local_width]
    reaches = [-offsets[0] for offsets in chain.factors]
    packed = indices_for(scores, np.concatenate([sizes + reaches, starts]))
    picks = _picks(chain, xp.cuda.Device().id)
    alpha = xp.empty((len(scores) + count, states), np.float64)
    return block_for_each(count, states), [*map(contiguous, tables), picks, packed, alpha]


@partition.log_partition.override("cuda")
def _log_partition(
    tables: Tables, chain: LabelChain, starts: np.ndarray, weights: Array = None
) -> tuple[Array, Tables | None]:
    xp = array_module(tables.scores)
    dtype = tables.scores.dtype
    grid, sentences = _sentences(tables, chain, starts)
    log_z = xp.empty(grid.blocks, np.float64)
    PROGRAM.launch("log_partition", grid, *sentences, log_z)
    if weights is None:
        return log_z, None
    gamma = xp.empty((grid.blocks, 2, chain.runs * chain.labels), np.float64)
    d_scores = xp.empty(tables.scores.shape, dtype)
    d_shared = xp.zeros(chain.shared_width, np.float64)  # its entries recur at every token
    d_local = xp.zeros(tables.local.shape, dtype)
    PROGRAM.launch("marginals", grid, *sentences, log_z, contiguous(weights), gamma, d_scores, d_shared, d_local)
    return log_z, Tables(d_scores, d_shared.astype(dtype, copy=False), d_local)


@paths.best_labellings.override("cuda")
def _best_labellings(tables: Tables, chain: LabelChain, starts: np.ndarray, n: int = 1) -> paths.Best:
    if n != 1:
        return paths.best_labellings.plain(tables, chain, starts, n)
    xp = array_module(tables.scores)
    grid, sentences = _sentences(tables, chain, starts)
    labels = xp.empty((1, len(tables.scores)), np.int64)
    totals = xp.empty((grid.blocks, 1), np.float64)
    PROGRAM.launch("viterbi", grid, *sentences, labels, totals)
    scores = to_host(totals)
    return paths.Best(to_host(labels).astype(np.int32), scores, (scores > IMPOSSIBLE / 2).sum(axis=1))


@labelling.collect.override("cuda")
def _collect(table: Array, picks: labelling.Picks, total: Array, weights: Array, gradient: Array) -> None:
    packed = indices_for(table, np.concatenate([picks.starts, picks.entries]))
    starts, entries = packed[: len(picks.starts)], packed[len(picks.starts) :]
    differentiate = gradient is not None
    if not differentiate:
        weights, gradient = total[:0], table[:0]
    PROGRAM.launch(
        "collect", Grid(len(total), WARP), table, starts, entries, total, weights, gradient, int(differentiate)
    )
