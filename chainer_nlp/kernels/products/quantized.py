"""Weights in 8 bits:  W[o, i] = scales[o] * values[o, i].

Inputs are rounded to 7 bits, and `INPUT_OFFSET` makes them positive, as x86's byte products want. Without VNNI,
those add the first two products of a group in one 16-bit half, and the last two in the other. The inputs and weights
that meet in one half over a `RUN` are each held to a length, so that by Cauchy-Schwarz their dot product fits there.
Widening the sums once a run, and not at each step, nearly doubles the speed.

Sums start from minus the offset's share. After its groups and scales, a block has that share as one row of 32-bit
numbers, and then as a row of 16-bit pairs for each run.
"""

import math
from typing import NamedTuple

import numpy as np

from chainer_nlp.kernels.products.precisions import INT8, RUN, RUN_GROUPS, block_depth, ceiling, panel_width, shape_for

INPUT_OFFSET = 64
LARGEST_INPUT, _LARGEST_WEIGHT = 63, 127
_ROUNDING = math.sqrt(RUN / 2) / 2  # the most that rounding can add to such a length
_LONGEST_ROUNDED_WEIGHTS = 258
LONGEST_INPUTS = (2**15 - 1) // _LONGEST_ROUNDED_WEIGHTS - _ROUNDING


class Quantized(NamedTuple):
    values: np.ndarray  # (O, I) int8
    scales: np.ndarray  # (O,) float32

    def restored(self) -> np.ndarray:
        return self.values * self.scales[:, None]


def _in_runs(matrix: np.ndarray) -> np.ndarray:
    """(rows, runs, groups, halves, numbers), filled with zeros."""
    runs = ceiling(matrix.shape[1], RUN)
    return np.pad(matrix, [(0, 0), (0, runs * RUN - matrix.shape[1])]).reshape(len(matrix), runs, RUN_GROUPS, 2, 2)


def _summed_by_half(runs: np.ndarray) -> np.ndarray:
    by_place = runs.sum(axis=2)
    return by_place[..., 0] + by_place[..., 1]


def _least_scales(W: np.ndarray, longest: float) -> np.ndarray:
    runs = _in_runs(W)
    lengths = np.sqrt(_summed_by_half(np.square(runs, dtype=np.float64)).max(axis=(1, 2), initial=0))
    return np.maximum(np.abs(W).max(axis=1, initial=0) / _LARGEST_WEIGHT, lengths / longest)


def quantize(W: np.ndarray, scales: np.ndarray | None = None) -> Quantized:
    """Round each row with the finest scale that the limits allow. If W was restored from `scales`, they are kept."""
    if scales is not None and len(scales) == len(W):
        with np.errstate(all="ignore"):
            kept = Quantized(np.rint(W / scales[:, None]).astype(np.int8), scales)
        is_within_limits = _least_scales(kept.values.astype(np.float32), _LONGEST_ROUNDED_WEIGHTS).max(initial=0) <= 1
        if is_within_limits and np.array_equal(kept.restored(), W):
            return kept
    least = _least_scales(W, _LONGEST_ROUNDED_WEIGHTS - _ROUNDING)
    scales = np.maximum(least, np.finfo(np.float32).tiny).astype(np.float32)
    return Quantized(np.rint(W / scales[:, None]).astype(np.int8), scales)


def fill_panels(weights: Quantized, panels: np.ndarray) -> None:
    """Pack the transpose of the weights, into an int8 array of the shape that `shape_for` gives."""
    count, blocks, _, _ = shape_for(*weights.values.shape[::-1], INT8.itemsize)
    width = panel_width(INT8.itemsize)
    spare = count * width - len(weights.values)
    values = np.pad(weights.values, [(0, spare), (0, 0)])
    scales = np.pad(weights.scales, (0, spare)).view(np.int32)
    depth = block_depth(values.shape[1], blocks)
    for block in range(blocks):
        runs = _in_runs(values[:, block * depth : (block + 1) * depth])
        shares = -INPUT_OFFSET * _summed_by_half(runs)
        whole = shares.sum(axis=(1, 2), dtype=np.int32)
        by_run = shares.astype(np.int16).view(np.int32)[..., 0]  # they wrap round, as the sums will
        columns = np.column_stack([runs.reshape(len(runs), -1).view(np.int32), scales, whole, by_run])
        panels.view(np.int32)[:, block, : columns.shape[1]] = columns.reshape(count, width, -1).swapaxes(1, 2)
