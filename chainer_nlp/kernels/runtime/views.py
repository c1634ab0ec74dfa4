"""Scratch arrays inside kernels, which cannot allocate."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

STACK_ELEMENTS = 4096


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
def stack_space(typing: Any, like: Any) -> Any:
    """STACK_ELEMENTS elements of an array's type, which last until the calling function returns."""
    kind = types.Array(like.dtype, 1, "C")

    def emit(context: Any, builder: Any, *_: Any) -> Any:
        data = cgutils.alloca_once(builder, context.get_data_type(like.dtype), STACK_ELEMENTS)
        data.align = 64
        return _array_at(context, builder, kind, data, [cgutils.intp_t(STACK_ELEMENTS)])

    return kind(like), emit
