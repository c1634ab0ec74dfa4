"""The innermost loop of a product: a few rows times one block of a panel, with the sums held in registers.

    out[i, column + j] = x_scale[i] w_scale[j] sum_k x[i, k] . panel[k, j]

x (rows, K) holds groups, and then each row's scale if the precision is narrow. The panel's dtype is the precision.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from chainer_nlp.kernels.products.instructions import Instruction, seen_as
from chainer_nlp.kernels.products.precisions import BFLOAT16, FLOAT32, INT8, RUN_GROUPS, panel_width
from chainer_nlp.kernels.runtime.vectors import emit_load, emit_splat, emit_store

_index = cgutils.intp_t
_TWO_ONES = 0x10001  # as a group of int16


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


class _Tile:
    """Emits the code for `height` rows and `width` columns."""

    def __init__(self, builder: Any, x: _Matrix, panel: _Matrix, out: _Matrix, height: int, width: int) -> None:
        self.builder = builder
        self.x = x
        self.panel = panel
        self.out = out
        self.vector = ir.VectorType(out.array.data.type.pointee, width)
        self.stride = _index(panel_width(out.kind.dtype.bitwidth // 8))
        self.rows = [_index(row) for row in range(height)]

    def weights(self, k: Any, offset: int = 0) -> Any:
        """Row `k + offset` of the panel. Its stride is spelt out, so that it is a constant."""
        groups = self.builder.bitcast(self.panel.array.data, self.vector.element.as_pointer())
        address = self.builder.gep(groups, [self.builder.mul(self.builder.add(k, _index(offset)), self.stride)])
        return self.builder.load(self.builder.bitcast(address, self.vector.as_pointer()), align=4)

    def inputs(self, row: Any, k: Any) -> Any:
        return emit_splat(self.builder, self.builder.load(self.x(row, k)), self.vector.count)

    def new_sums(self, start: Any) -> list[Any]:
        return [cgutils.alloca_once_value(self.builder, start) for _ in self.rows]

    def add_products(self, instruction: Instruction, sums: list[Any], k: Any) -> None:
        weights = self.weights(k)
        for row, total in zip(self.rows, sums, strict=True):
            self.builder.store(
                instruction.step(self.builder, self.builder.load(total), self.inputs(row, k), weights), total
            )

    def emit_in_floats(self, instruction: Instruction, column: Any, adds: Any) -> None:
        builder = self.builder
        left = builder.sub(self.out.size(1), column)
        sums = self.new_sums(self.vector(None))
        with builder.if_then(adds):
            for row, total in zip(self.rows, sums, strict=True):
                builder.store(emit_load(builder, self.out(row, column), left, self.vector(None)), total)
        with cgutils.for_range(builder, self.x.size(1)) as k:
            self.add_products(instruction, sums, k.index)
        self.write([builder.load(total) for total in sums], column, cgutils.false_bit)

    def emit_with_scales(self, instruction: Instruction, column: Any, adds: Any) -> None:
        builder = self.builder
        groups = builder.sub(self.x.size(1), _index(1))
        sums = self.summed_in_runs(instruction, groups) if instruction.widen else self.summed(instruction, groups)
        w_scales = self.weights(groups)
        values = []
        for row, total in zip(self.rows, sums, strict=True):
            value = builder.load(total)
            if instruction.precision != BFLOAT16:
                value = builder.sitofp(seen_as(builder, value, ir.IntType(32)), self.vector)
            values.append(builder.fmul(builder.fmul(value, self.inputs(row, groups)), w_scales))
        self.write(values, column, adds)

    def write(self, values: list[Any], column: Any, adds: Any) -> None:
        """A matrix's last columns may not fill the tile. Those go in a loop, which keeps the code short."""
        builder = self.builder
        left = builder.sub(self.out.size(1), column)

        def write_row(row: Any, value: Any, count: Any) -> None:
            total = cgutils.alloca_once_value(builder, value)
            with builder.if_then(adds):
                builder.store(
                    builder.fadd(value, emit_load(builder, self.out(row, column), count, self.vector(None))), total
                )
            emit_store(builder, self.out(row, column), count, builder.load(total))

        with builder.if_else(builder.icmp_signed(">=", left, _index(self.vector.count)), likely=True) as (whole, part):
            with whole:
                for row, value in zip(self.rows, values, strict=True):
                    write_row(row, value, None)
            with part:
                spilt = cgutils.alloca_once(builder, self.vector, len(values))
                for row, value in zip(self.rows, values, strict=True):
                    builder.store(value, builder.gep(spilt, [row]))
                with cgutils.for_range(builder, _index(len(values))) as each:
                    write_row(each.index, builder.load(builder.gep(spilt, [each.index])), left)

    def summed(self, instruction: Instruction, groups: Any) -> list[Any]:
        sums = self.new_sums(self.weights(groups, 1) if instruction.precision == INT8 else self.vector(None))
        with cgutils.for_range(self.builder, groups) as k:
            self.add_products(instruction, sums, k.index)
        return sums

    def summed_in_runs(self, instruction: Any, groups: Any) -> list[Any]:
        builder = self.builder
        ones = builder.bitcast(emit_splat(builder, ir.IntType(32)(_TWO_ONES), self.vector.count), self.vector)
        sums = self.new_sums(self.vector(None))
        with cgutils.for_range(builder, builder.udiv(groups, _index(RUN_GROUPS))) as run:
            short_sums = self.new_sums(self.weights(builder.add(groups, run.index), 2))
            first = builder.mul(run.index, _index(RUN_GROUPS))
            with cgutils.for_range(builder, _index(RUN_GROUPS)) as k:
                self.add_products(instruction, short_sums, builder.add(first, k.index))
            for short, total in zip(short_sums, sums, strict=True):
                builder.store(instruction.widen(builder, builder.load(total), builder.load(short), ones), total)
        return sums


def _tile(instruction: Instruction, height: int) -> Any:
    """`out[:height, column:][:, :width] = x[:height] @ panel`, or `+=`."""

    @intrinsic
    def tile(typing: Any, x: Any, panel: Any, out: Any, column: Any, add: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
            x_at, panel_at, out_at = (_Matrix(context, builder, signature.args[n], values[n]) for n in range(3))
            width = panel_width(out.dtype.bitwidth // 8)
            whole, half = (_Tile(builder, x_at, panel_at, out_at, height, size) for size in (width, width // 2))
            if instruction.precision != FLOAT32:
                whole.emit_with_scales(instruction, *values[3:])
                return
            left = builder.sub(out_at.size(1), values[3])
            with builder.if_else(builder.icmp_signed(">", left, _index(width // 2))) as (wide, narrow):
                with wide:
                    whole.emit_in_floats(instruction, *values[3:])
                with narrow:
                    half.emit_in_floats(instruction, *values[3:])

        return types.void(x, panel, out, types.intp, types.boolean), emit

    return tile


@functools.cache
def tiling(instruction: Instruction) -> Callable[..., None]:
    """A function for Numba to compile, which covers all of x's rows with the tallest tiles that fit."""
    rows = instruction.rows
    whole_tile, tile4, tile2, tile1 = (_tile(instruction, height) for height in (rows, 4, 2, 1))

    def times_panel(x: np.ndarray, panel: np.ndarray, out: np.ndarray, column: int, add: bool) -> None:
        i = 0
        while len(x) - i >= rows and (len(x) - i != 8 or rows == 8):  # 4 + 4 rows are quicker than 6 + 2
            whole_tile(x[i:], panel, out[i:], column, add)
            i += rows
        while len(x) - i >= 4:
            tile4(x[i:], panel, out[i:], column, add)
            i += 4
        if len(x) - i >= 2:
            tile2(x[i:], panel, out[i:], column, add)
            i += 2
        if len(x) - i == 1:
            tile1(x[i:], panel, out[i:], column, add)

    return times_panel
