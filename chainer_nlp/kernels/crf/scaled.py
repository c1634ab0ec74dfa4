"""Forward-backward on scaled probabilities: no exponential for each edge, but only for shared tables of modest range.

    u_t = exp(scores_t - max),  T = exp(edges - max)
    alpha_t[m, y] = u_t[y] sum_a alpha_(t-1)[a, m] T[m, a, y] / c_t,   where c_t makes it sum to 1
    v_t[m, y] = u_t[y] beta_t[m, y] / c_t;   beta_(t-1)[a, m] = sum_y T[m, a, y] v_t[m, y]
    P(edge at t) = alpha_(t-1)[a, m] T[m, a, y] v_t[m, y]

If edges span a range R, a state can gain at most e^((k + 1) R) on the others from then on. So what underflows
cannot matter, however extreme the per-token scores are, as long as (k + 1) R is within `SAFE_EXPONENT`.
"""

import math

import numpy as np

from chainer_nlp.kernels.crf.lattice import LabelChain, Lattice
from chainer_nlp.kernels.runtime import buffers
from chainer_nlp.kernels.runtime.compiler import helper, inline
from chainer_nlp.kernels.runtime.dispatch import Array
from chainer_nlp.kernels.runtime.threads import parallel_kernel
from chainer_nlp.kernels.runtime.vectors import (
    exp,
    lanes,
    load,
    load_or,
    load_two,
    max_lanes,
    maximum,
    splat,
    store,
    sum_lanes,
    zero_row,
)
from chainer_nlp.kernels.runtime.views import shaped

SAFE_EXPONENT = {np.dtype(np.float32): 68.0, np.dtype(np.float64): 660.0}
_PENDING = 32  # positions whose edge counts are summed in registers
_IN_LOW_PRECISION = 1024  # positions whose edge counts are summed before they move to float64


def forward_backward(
    chain: LabelChain,
    scores: Array,
    edges: Array,
    starts: Array,
    bounds: Array,
    weights: Array,
    log_z: Array,
    d_scores: Array,
) -> np.ndarray:
    """Fill `log_z`. If there are `weights`, fill `d_scores` too, and return the edges' expected counts."""
    L = chain.labels
    dtype = scores.dtype
    parts = len(bounds) - 1
    padded = chain.padded(dtype)
    longest = int(np.diff(starts).max())
    tops = edges.max(axis=(1, 2, 3))
    T, T_turned = buffers.zeros((2, *edges.shape[:3], padded), dtype)
    T[..., :L] = np.exp(edges - tops[:, None, None, None])
    T_turned[..., :L] = T[..., :L].swapaxes(2, 3)
    alpha = buffers.empty((parts, longest + 1, chain.runs * padded), dtype)
    u = buffers.empty((parts, longest, padded), dtype)
    c = np.empty((parts, longest + 16), dtype)
    v = buffers.empty((parts, _PENDING + 2, chain.runs, padded), dtype)
    recent = buffers.zeros((parts, *T.shape), dtype)
    counts = buffers.zeros((parts, *T.shape), np.float64)
    scratch = alpha, u, c, v, recent, counts
    _run(parts, chain.lattice(dtype), scores, T, T_turned, tops, starts, bounds, weights, log_z, d_scores, *scratch)
    return (counts.sum(axis=0) * T)[..., :L]


@parallel_kernel
def _run(
    part: int, parts: int, lattice: Lattice, scores: Array, T: Array, T_turned: Array, tops: Array,
    starts: Array, bounds: Array, weights: Array, log_z: Array, d_scores: Array,
    alpha: Array, u: Array, c: Array, v: Array, recent: Array, counts: Array,
) -> None:  # fmt: skip
    unsettled = 0
    for s in range(bounds[part], bounds[part + 1]):
        low, high = starts[s], starts[s + 1]
        log_z[s] = _forward(lattice, scores[low:high], T, tops, alpha[part], u[part], c[part])
        if len(weights):
            _backward(
                lattice, T_turned, weights[s], alpha[part], u[part], c[part], v[part],
                d_scores[low:high], recent[part], counts[part],
            )  # fmt: skip
            unsettled += high - low
            if unsettled >= _IN_LOW_PRECISION or s == bounds[part + 1] - 1:
                _settle(recent[part], counts[part])
                unsettled = 0


@helper
def _forward(lattice: Lattice, scores: Array, T: Array, tops: Array, alpha: Array, u: Array, c: Array) -> float:
    """Return ln Z. `alpha[t + 1]` is the formula's alpha_t, and `c[t]` is 1 / c_t."""
    _, runs, labels, padded = T.shape
    zero_row(alpha[0])
    alpha[0, 0] = 1
    log_z = 0.0
    for t in range(len(scores)):
        level = min(t, lattice.order)
        top = splat(T, -math.inf)
        total = splat(T, 0)
        for j in range(0, padded, lanes(T)):
            top = maximum(top, load_or(scores[t], j, -math.inf))
        best = max_lanes(top)
        for j in range(0, padded, lanes(T)):
            store(u[t], j, exp(load_or(scores[t], j, -math.inf) - best))
        old, new = alpha[t], alpha[t + 1]
        for m in range(runs):
            states = new[m * padded : (m + 1) * padded]
            for j in range(0, padded, 2 * lanes(T)):
                left = right = splat(T, 0)
                for a in range(labels):
                    x, y = load_two(T, ((level * runs + m) * labels + a) * padded + j, padded - j)
                    left += old[lattice.previous[m, a]] * x
                    right += old[lattice.previous[m, a]] * y
                x, y = load_two(u[t], j, padded - j)
                store(states, j, left * x)
                store(states, j + lanes(T), right * y)
                total += left * x + right * y
        mass = sum_lanes(total)
        c[t] = 1 / mass
        for j in range(0, len(new), lanes(T)):
            store(new, j, load(new, j) * c[t])
        log_z += tops[level] + best + math.log(mass)
    return log_z


@helper
def _backward(
    lattice: Lattice, T_turned: Array, weight: float, alpha: Array, u: Array, c: Array, v: Array,
    marginals: Array, recent: Array, counts: Array,
) -> None:  # fmt: skip
    """Everything is linear in beta, so starting it at `weight` weights the whole sentence."""
    _, runs, labels, padded = T_turned.shape
    beta = shaped(v[_PENDING], (runs * padded,))
    turned = v[_PENDING + 1]
    for j in range(0, len(beta), lanes(beta)):
        store(beta, j, splat(beta, weight))
    pending_end = len(marginals)
    for t in range(len(marginals) - 1, -1, -1):
        level = min(t, lattice.order)
        now = v[t % _PENDING]
        if t % _PENDING == _PENDING - 1 and weight:  # rounding would slowly change beta's scale
            mass = splat(beta, 0)
            for j in range(0, len(beta), lanes(beta)):
                mass += load(alpha[t + 1], j) * load(beta, j)
            for j in range(0, len(beta), lanes(beta)):
                store(beta, j, load(beta, j) * (weight / sum_lanes(mass)))
        for j in range(0, padded, lanes(beta)):
            total = splat(beta, 0)
            factor = load(u[t], j) * c[t]
            for m in range(runs):
                total += load(alpha[t + 1], m * padded + j) * load(beta, m * padded + j)
                store(now[m], j, factor * load(beta, m * padded + j))
            store(marginals[t], j, total)
        if t % _PENDING == 0 or t <= lattice.order:
            _count_edges(lattice, alpha[t:pending_end], v[t % _PENDING :], recent[level])
            pending_end = t
            if t and t % _IN_LOW_PRECISION == 0:
                _settle(recent, counts)
        for m in range(runs):
            states = turned[m] if runs > 1 else beta
            for j in range(0, padded, 2 * lanes(beta)):
                left = right = splat(beta, 0)
                for y in range(labels):
                    p, q = load_two(T_turned, ((level * runs + m) * labels + y) * padded + j, padded - j)
                    left += now[m, y] * p
                    right += now[m, y] * q
                store(states, j, left)
                store(states, j + lanes(beta), right)
        for m in range(runs if runs > 1 else 0):
            for a in range(labels):
                beta[lattice.previous[m, a]] = turned[m, a]


@inline
def _count_edges(lattice: Lattice, alpha: Array, v: Array, counts: Array) -> None:
    """counts[m, a, y] += sum_t alpha[t, (a, m)] v[t, m, y]. The caller multiplies by T at the very end."""
    runs, labels, padded = counts.shape
    for m in range(runs):
        for j in range(0, padded, 2 * lanes(counts)):
            for a in range(labels):
                left, right = load_two(counts[m, a], j, padded - j)
                state = lattice.previous[m, a]
                for t in range(len(alpha)):
                    x, y = load_two(v, (t * runs + m) * padded + j, padded - j)
                    left += alpha[t, state] * x
                    right += alpha[t, state] * y
                store(counts[m, a], j, left)
                store(counts[m, a], j + lanes(counts), right)


@helper
def _settle(recent: Array, counts: Array) -> None:
    source, target = shaped(recent, (recent.size,)), shaped(counts, (counts.size,))
    for i in range(len(source)):
        target[i] += source[i]
        source[i] = 0
