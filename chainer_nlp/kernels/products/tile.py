"""The innermost loop of a product: a few rows times one panel, with the sums held in registers.

out[i, column + j] = sum_k x[i, k] panel[k, j]          x (rows, K), panel (K, width)
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils, codegen
from numba.extending import intrinsic

from chainer_nlp.kernels.runtime.compiler import inline
from chainer_nlp.kernels.runtime.vectors import emit_load, emit_multiply_add, emit_splat, emit_store

# A tile of sums, a panel wide, must fit in the vector registers beside a row of the panel.
# The features are those that Numba compiles for, which are part of the cache's key.
_FEATURES = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
_TILE_ROWS, PANEL_BYTES = (8, 128) if "+avx512f" in _FEATURES else (6, 64)


class _Matrix:
    """An argument of the code being emitted. Calling it with a row and a column gives that element's address."""

    def __init__(self, context: Any, builder: Any, kind: Any, value: Any) -> None:
        self.context = context
        self.builder = builder
        self.kind = kind
        self.array = context.make_array(kind)(context, builder, value)

    def __call__(self, *index: Any) -> Any:
        return cgutils.get_item_pointer(self.context, self.builder, self.kind, self.array, index)

    def size(self, axis: int) -> Any:
        return self.builder.extract_value(self.array.shape, axis)


def _tile(height: int) -> Any:
    """`out[:height, column:][:, :width] = x[:height] @ panel`, or `+=`, with the sums held in registers."""

    @intrinsic
    def tile(typing: Any, x: Any, panel: Any, out: Any, column: Any, add: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
            start, adds = values[3:]
            x_at, panel_at, out_at = (_Matrix(context, builder, signature.args[n], values[n]) for n in range(3))
            rows = [cgutils.intp_t(row) for row in range(height)]
            left = builder.sub(out_at.size(1), start)  # columns of `out` from here on

            def emit_for(width: int) -> None:
                vector = ir.VectorType(context.get_value_type(x.dtype), width)
                sums = {row: cgutils.alloca_once_value(builder, vector(None)) for row in rows}
                with builder.if_then(adds):
                    for row, total in sums.items():
                        builder.store(emit_load(builder, out_at(row, start), left, vector(None)), total)
                with cgutils.for_range(builder, panel_at.size(0)) as k:
                    address = builder.bitcast(panel_at(k.index, cgutils.intp_t(0)), vector.as_pointer())
                    weights = builder.load(address, align=4)
                    for row, total in sums.items():
                        factor = emit_splat(builder, builder.load(x_at(row, k.index)), width)
                        builder.store(emit_multiply_add(builder, factor, weights, builder.load(total)), total)
                for row, total in sums.items():
                    emit_store(builder, out_at(row, start), left, builder.load(total))

            width = PANEL_BYTES * 8 // x.dtype.bitwidth
            with builder.if_else(builder.icmp_signed(">", left, left.type(width // 2))) as (wide, narrow):
                with wide:
                    emit_for(width)
                with narrow:
                    emit_for(width // 2)

        return types.void(x, panel, out, types.intp, types.boolean), emit

    return tile


_whole_tile, _tile4, _tile2, _tile1 = map(_tile, (_TILE_ROWS, 4, 2, 1))


@inline
def times_panel(x: np.ndarray, panel: np.ndarray, out: np.ndarray, column: int, add: bool) -> None:
    """All of x's rows, in the tallest tiles that fit."""
    i = 0
    while len(x) - i >= _TILE_ROWS and (len(x) - i, _TILE_ROWS) != (8, 6):  # 4 + 4 rows are quicker than 6 + 2
        _whole_tile(x[i:], panel, out[i:], column, add)
        i += _TILE_ROWS
    while len(x) - i >= 4:
        _tile4(x[i:], panel, out[i:], column, add)
        i += 4
    if len(x) - i >= 2:
        _tile2(x[i:], panel, out[i:], column, add)
        i += 2
    if len(x) - i == 1:
        _tile1(x[i:], panel, out[i:], column, add)
