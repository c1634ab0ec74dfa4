"""The lattice of a chain CRF with L labels and order k.

    score(y) = sum_t  scores[t, y_t] + sum_f table_f[y_(t + o) for o in offsets_f]

A factor f acts at t only if `t + offsets_f[0] >= 0`. Its table is shared by all positions, or local to each.
Kernels take the tables flattened and side by side: scores (N, L), shared (S,) and local (N, F), where sentence s
is rows `starts[s]` to `starts[s + 1]`.

A state is the last k labels. An edge leads from state (a, m) to state (m, y): `a` is the label forgotten, `y`
the new one, and `m` numbers the M = L^(k-1) runs of labels in between. Edges are stored as [m, a, y], and states as
[m, y], with the last axis padded to whole vectors. Before a sentence, all labels count as 0.
"""

import functools
import itertools
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from chainer_nlp.errors import InputError
from chainer_nlp.kernels.crf.local import row_at
from chainer_nlp.kernels.runtime.compiler import helper, inline, kernel, macro
from chainer_nlp.kernels.runtime.dispatch import Array
from chainer_nlp.kernels.runtime.vectors import VECTOR_BYTES, copy_row

Offsets: TypeAlias = tuple[int, ...]

MAX_ORDER = 64
MAX_EDGES = 1 << 27  # with their padding, in the tables for all of the first positions
IMPOSSIBLE = -1e30  # stands for minus infinity, whose differences would be NaN


class Lattice(NamedTuple):
    """A `LabelChain`, as compiled code reads it."""

    labels: int
    order: int
    shared_factors: int  # they come before the local ones
    reach: np.ndarray  # (factors,): how far back each looks
    picks: np.ndarray  # (factors, M, L, L): each edge's column in `shared` or `local`
    previous: np.ndarray  # (M, L): where state (a, m) is in a flattened, padded array of states


def _padded(labels: int, dtype: np.dtype) -> int:
    lanes = VECTOR_BYTES // dtype.itemsize
    return -(-labels // lanes) * lanes


def fits(labels: int, order: int) -> bool:
    """Whether such a lattice is within the limits."""
    return order <= MAX_ORDER and (order + 1) * labels**order * _padded(labels, np.dtype(np.float32)) <= MAX_EDGES


class LabelChain:
    """Which labels each factor sees. A chain without factors runs as one of order 1."""

    def __init__(self, labels: int, shared: Sequence[Offsets] = (), local: Sequence[Offsets] = ()) -> None:
        self.labels = labels
        self.shared = tuple(shared)
        self.local = tuple(local)
        self.factors = self.shared + self.local
        for offsets in self.factors:
            if not offsets or offsets[-1] != 0 or any(a >= b for a, b in itertools.pairwise(offsets)):
                raise InputError(f"label offsets must rise and end at 0, unlike {offsets}")
        self.order = max([1, *(-offsets[0] for offsets in self.factors)])
        if not fits(labels, self.order):
            limit = f"(order + 1) * labels^(order + 1) must stay under about {MAX_EDGES:,}"
            raise InputError(f"order {self.order} with {labels} labels is too large; {limit}")
        if len(self.factors) * labels ** (self.order + 1) > 2 * MAX_EDGES:
            raise InputError(f"{len(self.factors)} different sets of label offsets are too many at order {self.order}")
        self.runs = labels ** (self.order - 1)
        shared_bases, local_bases = (
            list(itertools.accumulate((labels ** len(offsets) for offsets in kind), initial=0))
            for kind in (self.shared, self.local)
        )
        self.shared_width = shared_bases.pop()
        self.local_width = local_bases.pop()
        self.bases = shared_bases + local_bases  # each factor's first column
        self._lattices: dict[int, Lattice] = {}

    @functools.cached_property
    def picks(self) -> np.ndarray:
        L = self.labels
        m, a, y = np.ogrid[: self.runs, :L, :L]
        window = (a * self.runs + m) * L + y  # the k + 1 labels, as the digits of one number
        picks = np.empty((len(self.factors), self.runs, L, L), np.uint32)
        for f, offsets in enumerate(self.factors):
            picks[f] = self.bases[f] + sum(window // L**-o % L * L**i for i, o in enumerate(reversed(offsets)))
        return picks

    def padded(self, dtype: np.dtype) -> int:
        return _padded(self.labels, dtype)

    @property
    def bytes_a_token(self) -> int:
        """Of the forward pass, which a sentence needs all at once."""
        return 8 * (self.runs + 1) * self.padded(np.dtype(np.float32))

    def lattice(self, dtype: np.dtype) -> Lattice:
        L = self.labels
        padded = self.padded(dtype)
        if padded not in self._lattices:
            states = np.arange(L * self.runs).reshape(L, self.runs).T
            previous = np.ascontiguousarray(states // L * padded + states % L, np.uint32)
            reach = np.array([-offsets[0] for offsets in self.factors], np.int64)
            self._lattices[padded] = Lattice(L, self.order, len(self.shared), reach, self.picks, previous)
        return self._lattices[padded]

    def shared_edges(self, shared: np.ndarray) -> np.ndarray:
        """(k + 1, M, L, padded) float64 edge scores: for positions 0 to k - 1, and then for all later ones."""
        double = np.dtype(np.float64)
        edges = np.full((self.order + 1, self.runs, self.labels, self.padded(double)), IMPOSSIBLE)
        fill_shared_edges(self.lattice(double), shared.astype(double), edges)
        return edges


chain_for = functools.lru_cache(maxsize=8)(LabelChain)  # a training loop asks for the same one at every step


@helper
def _add_factor(picks: Array, table: Array, edges: Array) -> None:
    runs, labels, _ = picks.shape
    for m in range(runs):
        for a in range(labels):
            for y in range(labels):
                value = table[picks[m, a, y]]
                edges[m, a, y] += IMPOSSIBLE if value < IMPOSSIBLE else value


@kernel
def fill_shared_edges(lattice: Lattice, shared: Array, edges: Array) -> None:
    for t in range(len(edges)):
        for m in range(edges.shape[1]):
            for a in range(lattice.labels):
                for y in range(lattice.labels):
                    edges[t, m, a, y] = edges[t - 1, m, a, y] if t else 0
        for f in range(lattice.shared_factors):
            if lattice.reach[f] == t:
                _add_factor(lattice.picks[f], shared, edges[t])


@inline
def edge_score(lattice: Lattice, edges: Array, local: Array, t: int, m: int, a: int, y: int) -> float:
    """One edge at position t, given that position's `local` row, summed just as `edges_at` sums it."""
    score = edges[min(t, lattice.order), m, a, y]
    for f in range(lattice.shared_factors, len(lattice.reach)):
        if lattice.reach[f] <= t:
            score += max(local[lattice.picks[f, m, a, y]], IMPOSSIBLE)
    return score


@helper
def _add_local_edges(lattice: Lattice, shared_edges: Array, local: Array, t: int, edges: Array) -> None:
    """Fill `edges` with all the edge scores at position t, given that position's `shared_edges`."""
    for m in range(len(edges)):
        for a in range(lattice.labels):
            copy_row(shared_edges[m, a], edges[m, a])
    row = row_at(local, t)
    for f in range(lattice.shared_factors, len(lattice.reach)):
        if lattice.reach[f] <= t:
            _add_factor(lattice.picks[f], row, edges)


@macro
def edges_at(lattice: Lattice, edges: Array, local: Array, t: int, scratch: Array) -> Array:
    """The (M, L, padded) edge scores at position t of a sentence, in `scratch` if there are local factors."""
    found = edges[min(t, lattice.order)]
    if lattice.shared_factors < len(lattice.reach):
        _add_local_edges(lattice, found, local, t, scratch)
        found = scratch
    return found
