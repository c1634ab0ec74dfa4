"""The two forms of the local tables, which have a row for each token: an (N, F) array, or rows summed on demand.

A row has labels^2 entries or more, so that all of a long sentence's rows may not fit in memory.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import overload

from chainer_nlp.kernels.sparse.csr import CSR, NO_ORIGIN, Features, fill_rows

# Pasted into their callers. Numba types them first, which it does for a returned view only with its runtime on.
_PASTED: dict[str, Any] = {"inline": "always", "jit_options": {"_nrt": True}}


class RowsOnDemand(NamedTuple):
    """Row t is row `first + t` of `csr.table(matrix, features, ...)`. It has no gradient."""

    matrix: CSR
    features: Features
    w: np.ndarray
    first: int
    scratch: np.ndarray  # (threads, F)


def sentence_of(local: Any, low: int, high: int, part: int) -> Any:
    """`local[low:high]`, for the use of one thread."""
    raise NotImplementedError("only kernels can call this")


def row_at(local: Any, t: int) -> Any:
    """`local[t]`, which stands until the next row is asked for."""
    raise NotImplementedError("only kernels can call this")


@overload(sentence_of, **_PASTED)
def _sentence_of(local: Any, low: Any, high: Any, part: Any) -> Any:
    def of_array(local: Any, low: Any, high: Any, part: Any) -> Any:
        return local[low:high]

    def on_demand(local: Any, low: Any, high: Any, part: Any) -> Any:
        return RowsOnDemand(local.matrix, local.features, local.w, local.first + low, local.scratch[part : part + 1])

    return of_array if isinstance(local, types.Array) else on_demand


@overload(row_at, **_PASTED)
def _row_at(local: Any, t: Any) -> Any:
    def of_array(local: Any, t: Any) -> Any:
        return local[t]

    def on_demand(local: Any, t: Any) -> Any:
        fill_rows(local.matrix, local.first + t, local.features, NO_ORIGIN, local.w, local.scratch)
        return local.scratch[0]

    return of_array if isinstance(local, types.Array) else on_demand
