"""Matrix products inside kernels, with the right-hand matrix packed into panels, whose dtype is the precision.

BLAS packs both matrices anew on every call, which in a recurrent step costs a third of the time or more.
Here a matrix is packed once. The other is read where it lies, or rounded a few rows at a time. Each row has its own
scale and each sum one fixed order, so a row's result depends neither on the other rows nor on the thread count.
"""

from typing import Any

from chainer_nlp.kernels.products.choosing import times_panel
from chainer_nlp.kernels.products.packing import ROW_GROUPS, block_bounds, fill_block, is_narrow
from chainer_nlp.kernels.products.precisions import groups_for, numbers_in_group, panel_width
from chainer_nlp.kernels.products.rounding import round_row
from chainer_nlp.kernels.runtime.compiler import by_types, helper, inline
from chainer_nlp.kernels.runtime.dispatch import Array
from chainer_nlp.kernels.runtime.views import as_groups, shaped, stack_space

_ROW_BLOCK = 120  # rows of the left matrix, which stay in the second-level cache; tiles of any height divide it
_STRIP = 16  # rows of a transposed one, which stay in the first

_row_space = stack_space(4 * _ROW_BLOCK * ROW_GROUPS)
_strip_space = stack_space(8 * _STRIP * ROW_GROUPS)


@helper
def _times_block(x: Array, panels: Array, block: int, first: int, end: int, out: Array, add: bool) -> None:
    for p in range(first, end):
        times_panel(x, panels[p, block], out, p * panel_width(panels.itemsize), add)


def _as_they_lie(x: Array, panels: Array, block: int, first: int, end: int, out: Array) -> None:
    low, high = block_bounds(x.shape[1], block, panels)
    _times_block(x[:, low:high], panels, block, first, end, out, block > 0)


def _rounded(x: Array, panels: Array, block: int, first: int, end: int, out: Array) -> None:
    low, high = block_bounds(x.shape[1], block, panels)
    groups = shaped(_row_space(x), (len(x), ROW_GROUPS))
    for i in range(len(x)):
        round_row(x[i, low:high], groups[i], panels)
    _times_block(groups[:, : groups_for(high - low, panels.itemsize) + 1], panels, block, first, end, out, block > 0)


@by_types
def _multiply_rows(x: Any, panels: Any, block: Any, first: Any, end: Any, out: Any) -> Any:
    return _rounded if is_narrow(panels) else _as_they_lie


@helper
def multiply_by_some(x: Array, panels: Array, first: int, end: int, out: Array) -> None:
    """Like `multiply`, for the columns of `panels[first:end]` alone."""
    for i in range(0, len(x), _ROW_BLOCK):
        for block in range(panels.shape[1]):
            _multiply_rows(x[i : i + _ROW_BLOCK], panels, block, first, end, out[i:])


@inline
def multiply(x: Array, panels: Array, out: Array) -> None:
    """`out[:M] = x @ matrix`, for x (M, K), the packed (K, N) matrix and out (at least M, N)."""
    multiply_by_some(x, panels, 0, len(panels), out)


@helper
def multiply_transposed(x: Array, low: int, high: int, panels: Array, out: Array, add: bool) -> None:
    """`out[low:high] = x[:, low:high].T @ matrix`, or `+=`, for x (K, M), the packed (K, N) matrix and out (M, N)."""
    numbers = numbers_in_group(panels.itemsize)
    strip = shaped(_strip_space(panels), (ROW_GROUPS, _STRIP * numbers))
    for block in range(panels.shape[1]):
        top, bottom = block_bounds(len(x), block, panels)
        rows = groups_for(bottom - top, panels.itemsize) + (numbers > 1)  # a narrow strip ends in its scales
        for i in range(low, high, _STRIP):
            fill_block(x, top, bottom, i, strip)
            left = as_groups(strip)[:rows, : high - i].T
            _times_block(left, panels, block, 0, len(panels), out[i:], add or block > 0)
