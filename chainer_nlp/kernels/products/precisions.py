"""The number formats of products, and how a packed matrix of each is laid out.

A precision is a dtype. Products read 32-bit groups of numbers that are adjacent along the depth: one float32, two
16-bit numbers or four 8-bit ones. Narrow numbers share a float32 scale, and their sums have 32 bits.

A packed (K, N) matrix is an array (panels, blocks, rows, width * numbers in a group). A panel has `width` adjacent
columns, and a block at most `BLOCK_GROUPS` rows of groups. In a narrow precision, a row of scales follows them, and
in 8 bits the rows that `quantized` describes.
"""

import numpy as np

from chainer_nlp.kernels.runtime.compiler import FEATURES, shared

# NumPy has no bfloat16, so uint16 holds its bits.
FLOAT32, BFLOAT16, INT16, INT8 = map(np.dtype, (np.float32, np.uint16, np.int16, np.int8))

PANEL_BYTES = 128 if "+avx512f" in FEATURES else 64  # two vector registers
BLOCK_GROUPS = 256  # a block of a panel stays in the first-level cache
RUN = 64  # adjacent 8-bit products, which are summed in the two halves of one group
RUN_GROUPS = RUN // 4


@shared
def ceiling(count: int, unit: int) -> int:
    """How many units cover the count."""
    return (count + unit - 1) // unit


@shared
def numbers_in_group(itemsize: int) -> int:
    return max(1, 4 // itemsize)


@shared
def panel_width(itemsize: int) -> int:
    return PANEL_BYTES // max(4, itemsize)


@shared
def groups_for(depth: int, itemsize: int) -> int:
    """In 8 bits, zeros fill the last run."""
    return ceiling(depth, RUN) * RUN_GROUPS if itemsize == 1 else ceiling(depth, numbers_in_group(itemsize))


@shared
def full_block(itemsize: int) -> int:
    """The greatest depth of a block."""
    return BLOCK_GROUPS * numbers_in_group(itemsize)


@shared
def block_depth(depth: int, blocks: int) -> int:
    """Of each block but the last, which has the rest."""
    return ceiling(ceiling(depth, blocks), RUN) * RUN


@shared
def shape_for(depth: int, columns: int, itemsize: int) -> tuple[int, int, int, int]:
    """The shape of a packed (depth, columns) matrix."""
    numbers = numbers_in_group(itemsize)
    width = panel_width(itemsize)
    blocks = max(1, ceiling(depth, full_block(itemsize)))
    rows = groups_for(min(depth, block_depth(depth, blocks)), itemsize)
    if itemsize == 1:
        rows += 1 + rows // RUN_GROUPS
    if itemsize < 4:
        rows += 1
    return ceiling(columns, width), blocks, rows, width * numbers
