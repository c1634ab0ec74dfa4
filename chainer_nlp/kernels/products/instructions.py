"""The step of a product in each precision, as LLVM instructions for each kind of processor.

    sums[j] += the dot product of the numbers in group x[j] and in group w[j]

Each step takes and gives vectors of 32-bit groups, or of floats. All the steps of an integer precision give exactly
the same sums.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from chainer_nlp.kernels.products.precisions import BFLOAT16, FLOAT32, INT8, INT16, PANEL_BYTES
from chainer_nlp.kernels.runtime.compiler import FEATURES
from chainer_nlp.kernels.runtime.vectors import emit_multiply_add, emit_shuffle

Step: TypeAlias = Callable[[Any, Any, Any, Any], Any]  # (builder, sums, x, w)


class _BFloat(ir.Type):
    """llvmlite has no name for it."""

    def _to_string(self) -> str:
        return "bfloat"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _BFloat)

    def __hash__(self) -> int:
        return hash("bfloat")


_I8, _I16, _I32 = map(ir.IntType, (8, 16, 32))
_F32, _BF16 = ir.FloatType(), _BFloat()
_BITS = {_I8: 8, _I16: 16, _I32: 32, _F32: 32, _BF16: 16}


def seen_as(builder: Any, vector: Any, element: Any) -> Any:
    """The same bits, in lanes of another type."""
    count = vector.type.count * _BITS[vector.type.element] // _BITS[element]
    return builder.bitcast(vector, ir.VectorType(element, count))


def _each(vector: Any, number: int) -> Any:
    return vector.type([number] * vector.type.count)


def _by_register(builder: Any, name: str, bits: int, result: Any, operands: list[Any]) -> Any:
    """Call an LLVM intrinsic on each register's worth of the operands, and join the results."""

    def register(vector: Any, number: int) -> Any:
        lanes = bits // _BITS[vector.type.element]
        return emit_shuffle(builder, vector, vector, range(number * lanes, (number + 1) * lanes))

    results = []
    for number in range(operands[0].type.count * _BITS[operands[0].type.element] // bits):
        arguments = [register(operand, number) for operand in operands]
        signature = ir.FunctionType(ir.VectorType(result, bits // _BITS[result]), [x.type for x in arguments])
        function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}")
        results.append(builder.call(function, arguments))
    while len(results) > 1:
        pairs = zip(results[::2], results[1::2], strict=True)
        results = [emit_shuffle(builder, low, high, range(2 * low.type.count)) for low, high in pairs]
    return results[0]


def _fused(name: str, bits: int, total: Any, number: Any) -> Step:
    """One instruction multiplies and adds."""

    def step(builder: Any, sums: Any, x: Any, w: Any) -> Any:
        operands = [seen_as(builder, sums, total), seen_as(builder, x, number), seen_as(builder, w, number)]
        return builder.bitcast(_by_register(builder, name, bits, total, operands), sums.type)

    return step


def _then_added(name: str, bits: int, total: Any, number: Any) -> Step:
    """One instruction sums adjacent products, and another adds those."""

    def step(builder: Any, sums: Any, x: Any, w: Any) -> Any:
        pairs = _by_register(builder, name, bits, total, [seen_as(builder, x, number), seen_as(builder, w, number)])
        return builder.bitcast(builder.add(seen_as(builder, sums, total), pairs), sums.type)

    return step


def _signed_halves(builder: Any, vector: Any) -> tuple[Any, Any]:
    half = _each(vector, vector.type.element.width // 2)
    return builder.ashr(builder.shl(vector, half), half), builder.ashr(vector, half)


def _by_halves(total: Any) -> Step:
    """Like `_then_added`, in what every processor has."""

    def step(builder: Any, sums: Any, x: Any, w: Any) -> Any:
        result = seen_as(builder, sums, total)
        for pair in zip(*[_signed_halves(builder, seen_as(builder, v, total)) for v in (x, w)], strict=True):
            result = builder.add(result, builder.mul(*pair))
        return builder.bitcast(result, sums.type)

    return step


def _floats(builder: Any, sums: Any, x: Any, w: Any) -> Any:
    return emit_multiply_add(builder, x, w, sums)


def _widened_bfloats(builder: Any, sums: Any, x: Any, w: Any) -> Any:
    """A bfloat16 is the upper half of a float32."""
    x, w = (seen_as(builder, v, _I32) for v in (x, w))
    for half in lambda v: builder.and_(v, _each(v, -0x10000)), lambda v: builder.shl(v, _each(v, 16)):
        sums = emit_multiply_add(builder, seen_as(builder, half(x), _F32), seen_as(builder, half(w), _F32), sums)
    return sums


class Instruction(NamedTuple):
    name: str
    precision: np.dtype
    needs: tuple[str, ...]  # of the processor's features
    step: Step
    rows: int  # of a tile, whose sums must fit in the registers beside a row of the panel
    widen: Step | None = None  # if the step keeps two 16-bit sums in a group: the step in int16, which empties them

    @property
    def is_portable(self) -> bool:
        return not self.needs

    @property
    def is_available(self) -> bool:
        return all(f"+{feature}" in FEATURES for feature in self.needs)


_ROWS = 8 if PANEL_BYTES == 128 else 6
_WORDS_512 = _then_added("x86.avx512.pmaddw.d.512", 512, _I32, _I16)
_WORDS_256 = _then_added("x86.avx2.pmadd.wd", 256, _I32, _I16)
_BYTES_512 = _then_added("x86.avx512.pmaddubs.w.512", 512, _I16, _I8)
_BYTES_256 = _then_added("x86.avx2.pmadd.ub.sw", 256, _I16, _I8)

# For each precision, the fastest first. With VNNI, LLVM joins `vpmaddwd` and its addition into one instruction.
INSTRUCTIONS = (
    Instruction("fma", FLOAT32, (), _floats, _ROWS),
    Instruction("vdpbf16ps", BFLOAT16, ("avx512bf16",), _fused("x86.avx512bf16.dpbf16ps.512", 512, _F32, _BF16), 8),
    Instruction("portable", BFLOAT16, (), _widened_bfloats, 4),
    Instruction("vpmaddwd", INT16, ("avx512bw",), _WORDS_512, 8),
    Instruction("vpmaddwd", INT16, ("avx2",), _WORDS_256, 6),
    Instruction("portable", INT16, (), _by_halves(_I32), 4),
    Instruction("vpdpbusd", INT8, ("avx512vnni",), _fused("x86.avx512.vpdpbusd.512", 512, _I32, _I32), 8),
    Instruction("vpdpbusd", INT8, ("avxvnni",), _fused("x86.avx512.vpdpbusd.256", 256, _I32, _I32), 6),
    Instruction("vpmaddubsw", INT8, ("avx512bw",), _BYTES_512, 5, _WORDS_512),
    Instruction("vpmaddubsw", INT8, ("avx2",), _BYTES_256, 5, _WORDS_256),
    Instruction("sdot", INT8, ("dotprod",), _fused("aarch64.neon.sdot.v4i32.v16i8", 128, _I32, _I8), 5),
    Instruction("portable", INT8, (), _by_halves(_I16), 4, _by_halves(_I32)),
)
