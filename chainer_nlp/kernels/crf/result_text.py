"""Writing a result file's bytes: Python's own `%g` takes four times as long, which `crf_test -m 1` would feel."""

import math

import numpy as np

from chainer_nlp.kernels.runtime.compiler import helper, inline, kernel
from chainer_nlp.kernels.runtime.dispatch import Array

_TAB, _NEWLINE, _ZERO, _POINT, _E, _MINUS = b"\t\n0.e-"
_LONGEST_NUMBER = 13
_POWERS_OF_TEN = 10.0 ** np.arange(309)


def result_text(
    text: np.ndarray, spans: np.ndarray, starts: np.ndarray, names: list[bytes],
    labels: np.ndarray, found: np.ndarray, probabilities: np.ndarray, marginals: np.ndarray,
) -> np.ndarray:  # fmt: skip
    """Each token's line (`text[spans[t, 0]:spans[t, 1]]`), its labels (n, N) and its marginals (N, L or 0).

    A sentence has `found[s]` labellings, is headed by their probabilities (B, n or 0), and ends in an empty line.
    """
    name_starts = np.cumsum([0, *map(len, names)])
    numbers = (probabilities.size + marginals.size) * _LONGEST_NUMBER
    size = (spans[:, 1] - spans[:, 0] + 1).sum() + labels.size * (max(map(len, names)) + 1) + numbers + len(found)
    out = np.empty(size, np.uint8)
    joined = np.frombuffer(b"".join(names), np.uint8)
    return out[: _write(text, spans, starts, joined, name_starts, labels, found, probabilities, marginals, out)]


@kernel
def _write(
    text: Array, spans: Array, starts: Array, names: Array, name_starts: Array,
    labels: Array, found: Array, probabilities: Array, marginals: Array, out: Array,
) -> int:  # fmt: skip
    at = 0
    for s in range(len(found)):
        for rank in range(min(found[s], probabilities.shape[1])):
            at = _put(_TAB if rank + 1 < found[s] else _NEWLINE, out, _put_probability(probabilities[s, rank], out, at))
        for t in range(starts[s], starts[s + 1]):
            at = _put_all(text[spans[t, 0] : spans[t, 1]], out, at)
            for rank in range(found[s]):
                label = labels[rank, t]
                at = _put_all(names[name_starts[label] : name_starts[label + 1]], out, _put(_TAB, out, at))
            for marginal in marginals[t]:
                at = _put_probability(marginal, out, _put(_TAB, out, at))
            at = _put(_NEWLINE, out, at)
        at = _put(_NEWLINE, out, at)
    return at


@inline
def _put(byte: int, out: Array, at: int) -> int:
    out[at] = byte
    return at + 1


@inline
def _put_all(source: Array, out: Array, at: int) -> int:
    target = out[at:]
    for i in range(len(source)):
        target[i] = source[i]
    return at + len(source)


@helper
def _put_probability(p: float, out: Array, at: int) -> int:
    """C's %g for 0 <= p <= 1: six significant digits, no trailing zeros, and an exponent below 0.0001."""
    if not p > 1e-300:
        return _put(_ZERO, out, at)
    exponent = max(0, -math.floor(math.log10(p)))  # p = d.ddddd * 10^-exponent
    digits = round(min(p, 1.0) * _POWERS_OF_TEN[exponent + 5])
    if digits >= 1_000_000:
        digits = digits // 10
        exponent = exponent - 1
    if 0 < exponent <= 4:
        at = _put(_POINT, out, _put(_ZERO, out, at))
        for _ in range(exponent - 1):
            at = _put(_ZERO, out, at)
    else:
        at = _put(_ZERO + digits // 100_000, out, at)
        digits = digits % 100_000 * 10
        if digits:
            at = _put(_POINT, out, at)
    while digits:
        at = _put(_ZERO + digits // 100_000, out, at)
        digits = digits % 100_000 * 10
    if exponent > 4:
        at = _put(_MINUS, out, _put(_E, out, at))
        if exponent >= 100:
            at = _put(_ZERO + exponent // 100, out, at)
        at = _put(_ZERO + exponent % 10, out, _put(_ZERO + exponent // 10 % 10, out, at))
    return at
