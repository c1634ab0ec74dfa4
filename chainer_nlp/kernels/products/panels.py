"""CSR products inside kernels, with the right-hand matrix packed into panels of adjacent columns.

BLAS packs both matrices anew on every call, which in a recurrent step costs a third of the time or more.
Here a matrix is packed once, and the other is read where it lies. Each sum also runs in one fixed order, so
a row's result depends neither on the other rows nor on the thread count.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from chainer_nlp.kernels.products.tile import PANEL_BYTES, times_panel
from chainer_nlp.kernels.runtime import buffers
from chainer_nlp.kernels.runtime.compiler import helper, inline, macro
from chainer_nlp.kernels.runtime.threads import parallel_kernel, parts_for, share
from chainer_nlp.kernels.runtime.vectors import (
    copy_row,
    emit_load,
    emit_store,
    emit_transposed,
)
from chainer_nlp.kernels.runtime.views import STACK_ELEMENTS, shaped, stack_space

_DEPTH_BLOCK, _ROW_BLOCK = 512, 192  # a block of the left matrix stays in the second-level cache
_STRIP_DEPTH, _STRIP_WIDTH = STACK_ELEMENTS // 16, 16  # a strip of a transposed one, in the first


def shape_for(depth: int, columns: int, itemsize: int) -> tuple[int, int, int]:
    """The shape of a packed (depth, columns) matrix."""
    width = PANEL_BYTES // itemsize
    return (columns + width - 1) // width, depth, width


_shape_for = inline(shape_for)


class PackedMatrix(NamedTuple):
    """A layer's (outputs, inputs) weights, laid out for products with their transpose."""

    panels: np.ndarray  # (blocks, panels, inputs, panel width); a BiLSTM has a block for each direction


def pack_weights(W: np.ndarray, blocks: int = 1) -> PackedMatrix:
    return PackedMatrix(pack_blocks(W, blocks, transposed=True))


def pack(matrix: np.ndarray, transposed: bool = False) -> np.ndarray:
    """Pack a (K, N) matrix, or the transpose of an (N, K) one, on all cores."""
    return pack_blocks(matrix, 1, transposed)[0]


def pack_blocks(matrix: np.ndarray, blocks: int, transposed: bool = False) -> np.ndarray:
    """Pack each of some equal runs of rows as a matrix of its own."""
    stacked = np.ascontiguousarray(matrix).reshape(blocks, len(matrix) // blocks, matrix.shape[1])
    depth, columns = stacked.shape[:0:-1] if transposed else stacked.shape[1:]
    panels = buffers.empty((blocks, *shape_for(depth, columns, matrix.itemsize)), matrix.dtype)
    _pack(parts_for(50 * matrix.size), stacked, transposed, panels)
    return panels


@parallel_kernel
def _pack(part: int, parts: int, matrices: np.ndarray, transposed: bool, panels: np.ndarray) -> None:
    count = panels.shape[1] if transposed else matrices.shape[1]
    low, high = share(len(matrices) * count, part, parts)
    for b in range(len(matrices)):
        first = max(low - b * count, 0)
        end = min(high - b * count, count)
        if transposed:
            _fill_transposed(matrices[b], panels[b], first, end)
        else:
            _fill(matrices[b], panels[b], first, end)


@inline
def set_row(row: np.ndarray, panels: np.ndarray, k: int) -> None:
    for p in range(len(panels)):
        copy_row(row[p * panels.shape[2] :], panels[p, k])


@macro
def packed_view(space: np.ndarray, depth: int, columns: int) -> np.ndarray:
    """A kernel's scratch space, seen as a packed (depth, columns) matrix."""
    return shaped(space, _shape_for(depth, columns, space.itemsize))


@inline
def pack_into(matrix: np.ndarray, transposed: bool, panels: np.ndarray) -> None:
    """Like `pack`, for one thread's own use inside a kernel."""
    if transposed:
        _fill_transposed(matrix, panels, 0, len(panels))
    else:
        _fill(matrix, panels, 0, len(matrix))


@helper
def _fill(matrix: np.ndarray, panels: np.ndarray, low: int, high: int) -> None:
    count, _, width = panels.shape
    for first in range(low, high, 16):
        for p in range(count):
            for k in range(first, min(first + 16, high)):
                copy_row(matrix[k, p * width :], panels[p, k])


@helper
def _fill_transposed(matrix: np.ndarray, panels: np.ndarray, low: int, high: int) -> None:
    _, depth, width = panels.shape
    for p in range(low, high):
        for j in range(0, width, 4):
            for k in range(0, depth, 4):
                _transpose_4x4(matrix[p * width :], j, k, panels[p])


@intrinsic
def _transpose_4x4(typing: Any, source: Any, j: Any, k: Any, target: Any) -> Any:
    """`target[k:k + 4, j:j + 4] = source[j:j + 4, k:k + 4].T`. The last row stands in for rows past the end."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        rows, panel = (context.make_array(signature.args[i])(context, builder, values[i]) for i in (0, 3))
        height, depth = cgutils.unpack_tuple(builder, rows.shape)
        four = ir.VectorType(context.get_value_type(source.dtype), 4)
        left, last = builder.sub(depth, values[2]), builder.sub(height, height.type(1))
        pieces = []
        for n in range(4):
            row = builder.add(values[1], height.type(n))
            row = builder.select(builder.icmp_signed("<", row, last), row, last)
            address = cgutils.get_item_pointer(context, builder, source, rows, [row, values[2]])
            pieces.append(emit_load(builder, address, left, four(None)))
        for n, column in enumerate(emit_transposed(builder, pieces)):
            with builder.if_then(builder.icmp_signed(">", left, left.type(n)), likely=True):
                index = [builder.add(values[2], left.type(n)), values[1]]
                address = cgutils.get_item_pointer(context, builder, target, panel, index)
                emit_store(builder, address, left.type(4), column)

    return types.void(source, types.intp, types.intp, target), emit


@helper
def multiply(x: np.ndarray, panels: np.ndarray, out: np.ndarray) -> None:
    """`out[:M] = x @ matrix`, for x (M, K), the packed (K, N) matrix and out (at least M, N)."""
    count, depth, width = panels.shape
    for i in range(0, len(x), _ROW_BLOCK):
        for k in range(0, depth, _DEPTH_BLOCK):
            for p in range(count):
                times_panel(x[i : i + _ROW_BLOCK, k:], panels[p, k : k + _DEPTH_BLOCK], out[i:], p * width, k > 0)


@helper
def multiply_transposed(x: np.ndarray, low: int, high: int, panels: np.ndarray, out: np.ndarray, add: bool) -> None:
    """`out[low:high] = x[:, low:high].T @ matrix`, or `+=`, for x (K, M), the packed (K, N) matrix and out (M, N)."""
    count, depth, width = panels.shape
    strip = shaped(stack_space(x), (_STRIP_DEPTH, _STRIP_WIDTH))
    for k in range(0, max(depth, 1), _STRIP_DEPTH):
        for i in range(low, high, _STRIP_WIDTH):
            for row in range(k, min(k + _STRIP_DEPTH, depth)):
                copy_row(x[row, i:], strip[row - k])
            for p in range(count):
                times_panel(strip.T[: high - i], panels[p, k : k + _STRIP_DEPTH], out[i:], p * width, add or k > 0)
