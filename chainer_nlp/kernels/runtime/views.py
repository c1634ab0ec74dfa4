"""Scratch arrays inside kernels, which cannot allocate."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


def _array_at(context: Any, builder: Any, kind: Any, data: Any, shape: list[Any]) -> Any:
    size = context.get_abi_sizeof(context.get_data_type(kind.dtype))
    strides = [cgutils.intp_t(size)]
    for extent in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], extent))
    array = context.make_array(kind)(context, builder)
    context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=size, meminfo=None)
    return array._getvalue()


@intrinsic
def shaped(typing: Any, space: Any, shape: Any) -> Any:
    """The beginning of a contiguous array, seen with another shape."""
    kind = types.Array(space.dtype, len(shape), "C")

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        data = context.make_array(space)(context, builder, values[0]).data
        return _array_at(context, builder, kind, data, cgutils.unpack_tuple(builder, values[1]))

    return kind(space, types.UniTuple(types.intp, len(shape))), emit


@intrinsic
def as_groups(typing: Any, matrix: Any) -> Any:
    """A contiguous matrix of narrow numbers, seen as 32-bit groups that pass for float32. Floats stay as they are."""
    kind = matrix if isinstance(matrix.dtype, types.Float) else types.Array(types.float32, 2, "C")

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        array = context.make_array(matrix)(context, builder, values[0])
        rows, columns = cgutils.unpack_tuple(builder, array.shape)
        groups = builder.udiv(columns, cgutils.intp_t(kind.dtype.bitwidth // matrix.dtype.bitwidth))
        data = builder.bitcast(array.data, context.get_data_type(kind.dtype).as_pointer())
        return _array_at(context, builder, kind, data, [rows, groups])

    return kind(matrix), emit


def stack_space(size: int) -> Any:
    """An intrinsic that gives `size` bytes, as an array of its argument's type, until the calling function returns."""

    @intrinsic
    def space(typing: Any, like: Any) -> Any:
        kind = types.Array(like.dtype, 1, "C")
        count = 8 * size // like.dtype.bitwidth

        def emit(context: Any, builder: Any, *_: Any) -> Any:
            with builder.goto_entry_block():
                data = builder.alloca(context.get_data_type(like.dtype), count)
            data.align = 64
            return _array_at(context, builder, kind, data, [cgutils.intp_t(count)])

        return kind(like), emit

    return space
