"""Attention on the GPU, with no padding: one kernel forward, and two backward."""

import numpy as np

from chainer_nlp.kernels.cuda.launching import Program, block_for_each
from chainer_nlp.kernels.nn import attention
from chainer_nlp.kernels.runtime.dispatch import Array, array_module
from chainer_nlp.kernels.runtime.uploads import indices_for

PROGRAM = Program("attention")


def _spans(keys: Array, values: Array, longest: int, query_starts: np.ndarray, key_starts: np.ndarray) -> Array:
    """The kernels' `Spans`."""
    sizes = [keys.shape[1], values.shape[1], longest, len(key_starts) - 1]
    return indices_for(keys, np.concatenate([sizes, query_starts, key_starts]))


@attention.forward.override("cuda")
def _forward(
    queries: Array, keys: Array, values: Array, query_starts: np.ndarray, key_starts: np.ndarray
) -> tuple[Array, Array]:
    xp = array_module(queries)
    longest = int(np.diff(key_starts).max())
    weights = xp.empty((len(queries), longest), keys.dtype)
    out = xp.empty((len(queries), keys.shape[1] + values.shape[1]), keys.dtype)
    spans = _spans(keys, values, longest, query_starts, key_starts)
    PROGRAM.launch("attend", block_for_each(*queries.shape), queries, keys, values, weights, out, spans)
    return out, weights


@attention.backward.override("cuda")
def _backward(
    queries: Array, keys: Array, values: Array, query_starts: np.ndarray, key_starts: np.ndarray,
    weights: Array, d_out: Array,
) -> tuple[Array, Array, Array]:  # fmt: skip
    xp = array_module(queries)
    d_scores, d_queries, d_keys, d_values = (xp.empty(x.shape, x.dtype) for x in (weights, queries, keys, values))
    spans = _spans(keys, values, weights.shape[1], query_starts, key_starts)
    by_query, by_key = block_for_each(*queries.shape), block_for_each(*keys.shape)
    PROGRAM.launch("into_queries", by_query, d_out, keys, values, weights, d_scores, d_queries, spans)
    PROGRAM.launch("into_keys_and_values", by_key, d_out, queries, weights, d_scores, d_keys, d_values, spans)
    return d_queries, d_keys, d_values
