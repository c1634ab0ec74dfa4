"""From float32 to the groups and scales of a narrow precision, which the dtype of an array `like` names.

A vector of int16 is scaled to a fixed length. By Cauchy-Schwarz, no dot product of two can then pass 32 bits, and
256 numbers keep about 11 bits each. bfloat16 keeps 8, and needs no scale. `quantized` has the rule for 8 bits.
"""

import math
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from chainer_nlp.kernels.products.instructions import seen_as
from chainer_nlp.kernels.products.precisions import RUN, groups_for, numbers_in_group
from chainer_nlp.kernels.products.quantized import INPUT_OFFSET, LARGEST_INPUT, LONGEST_INPUTS
from chainer_nlp.kernels.runtime.compiler import by_types, inline
from chainer_nlp.kernels.runtime.dispatch import Array
from chainer_nlp.kernels.runtime.vectors import (
    lanes,
    load,
    load_some,
    load_two,
    max_lanes,
    maximum,
    prefetch,
    repeating,
    splat,
    sqrt,
    store,
    sum_lanes,
)
from chainer_nlp.kernels.runtime.views import as_groups, stack_space

COLUMNS_AHEAD = 32  # the processor does not foresee a walk down a matrix, so each fetches for a later one
_INT16_LENGTH = 32_000.0
_TINY = 1e-30  # sums of squares start here, so that none is zero or denormal
_ROUNDER = 1.5 * 2**23  # adding it leaves the nearest whole number in a float32's low bits
_I32 = ir.IntType(32)

_first_half, _second_half = repeating(1, 1, 0, 0), repeating(0, 0, 1, 1)
_column_space = stack_space(4 * 16 * 514)


def _emit_rounded(builder: Any, vector: Any, number: types.Integer) -> Any:
    """32-bit lanes, whose low bits are the narrow numbers."""
    if number != types.uint16:
        rounder = _ROUNDER + INPUT_OFFSET * (number == types.int8)
        return seen_as(
            builder, builder.fadd(vector, vector.type([rounder] * vector.type.count), flags=["contract"]), _I32
        )
    bits = seen_as(builder, vector, _I32)
    one, sixteen, half = (bits.type([constant] * bits.type.count) for constant in (1, 16, 0x7FFF))
    is_odd = builder.and_(builder.lshr(bits, sixteen), one)  # ties go to the even number
    return builder.lshr(builder.add(builder.add(bits, half), is_odd), sixteen)


@intrinsic
def _store_rounded(typing: Any, groups: Any, j: Any, vector: Any, like: Any) -> Any:
    """As numbers j onwards of a row of groups, which has room for the whole vector."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        number = context.get_data_type(like.dtype)
        narrow = builder.trunc(_emit_rounded(builder, values[2], like.dtype), ir.VectorType(number, vector.lanes))
        row = builder.bitcast(context.make_array(groups)(context, builder, values[0]).data, number.as_pointer())
        builder.store(narrow, builder.bitcast(builder.gep(row, [values[1]]), narrow.type.as_pointer()), align=4)

    return types.void(groups, types.intp, vector, like), emit


@intrinsic
def _paired(typing: Any, first: Any, second: Any, like: Any) -> Any:
    """A vector of groups, each with a 16-bit number from either vector."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        low, high = (_emit_rounded(builder, value, like.dtype) for value in values[:2])
        mask, sixteen = (low.type([constant] * first.lanes) for constant in (0xFFFF, 16))
        return builder.bitcast(builder.or_(builder.and_(low, mask), builder.shl(high, sixteen)), values[0].type)

    return first(first, second, like), emit


def _no_scale(row: Array, like: Array) -> float:
    return 1.0


def _int16_scale(row: Array, like: Array) -> float:
    first = second = splat(row, _TINY)
    for j in range(0, len(row), 2 * lanes(row)):
        a, b = load(row, j), load(row, j + lanes(row))
        first += a * a
        second += b * b
    return math.sqrt(sum_lanes(first + second)) / _INT16_LENGTH


def _int8_scale(row: Array, like: Array) -> float:
    largest_squares = splat(row, _TINY)
    longest_squared = 0.0
    for start in range(0, len(row), RUN):
        squares = splat(row, 0)
        for j in range(start, start + RUN, lanes(row)):
            square = load(row, j) * load(row, j)
            largest_squares = maximum(largest_squares, square)
            squares += square
        longest_squared = max(
            longest_squared, sum_lanes(squares * _first_half(row)), sum_lanes(squares * _second_half(row))
        )
    return math.sqrt(max(max_lanes(largest_squares) / LARGEST_INPUT**2, longest_squared / LONGEST_INPUTS**2))


@by_types
def _scale_of(row: Any, like: Any) -> Any:
    return {types.uint16: _no_scale, types.int16: _int16_scale, types.int8: _int8_scale}[like.dtype]


@intrinsic
def _is_scaled(typing: Any, like: Any) -> Any:
    return types.boolean(like), lambda context, *_: context.get_constant(types.boolean, like.dtype != types.uint16)


@inline
def round_row(row: Array, groups: Array, like: Array) -> None:
    """Fill a float32 row with the groups, and then the scale. It needs a vector to spare."""
    scale = _scale_of(row, like)
    count = groups_for(len(row), like.itemsize)
    for j in range(0, count * numbers_in_group(like.itemsize), lanes(row)):
        _store_rounded(groups, j, load(row, j) * (1 / scale), like)
    groups[count] = scale


@inline
def round_columns(matrix: Array, low: int, high: int, column: int, panel: Array) -> None:
    """Fill a block of a 16-bit panel from `matrix[low:high, column:]`."""
    groups = as_groups(panel)
    step = lanes(matrix)
    near = _column_space(matrix)  # the columns' own cache lines would push each other out before the second pass
    depth = high - low
    for j in range(0, groups.shape[1], step):
        left = matrix.shape[1] - column - j
        first = second = splat(matrix, _TINY)
        for k in range(0, depth, 2):
            start = (low + k) * matrix.shape[1] + column + j
            prefetch(matrix, start + COLUMNS_AHEAD)
            prefetch(matrix, start + matrix.shape[1] + COLUMNS_AHEAD)
            a = load_some(matrix, start, left)
            b = load_some(matrix, start + matrix.shape[1], left if k + 1 < depth else 0)
            store(near, k * step, a)
            store(near, (k + 1) * step, b)
            first += a * a
            second += b * b
        scales = sqrt(first + second) / _INT16_LENGTH if _is_scaled(panel) else splat(matrix, 1)
        factors = 1 / scales
        for k in range(0, depth, 2):
            a, b = load_two(near, k * step, 2 * step)
            store(groups[k // 2], j, _paired(a * factors, b * factors, panel))
        store(groups[groups_for(depth, panel.itemsize)], j, scales)
