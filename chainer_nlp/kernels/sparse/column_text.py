"""Cutting a column file's bytes into rows, cells and items."""

import numpy as np

from chainer_nlp.kernels.runtime.compiler import kernel
from chainer_nlp.kernels.runtime.dispatch import Array
from chainer_nlp.kernels.sparse.csr import CSR

_TAB, _NEWLINE, _SPACE = b"\t\n "


def cut(text: np.ndarray, pieces: np.ndarray, lines: int, by_tabs: bool) -> tuple[CSR, np.ndarray]:
    """`pieces` has an id for whatever precedes each space, tab or line feed, with 0 for nothing.

    Returns the cells, and for each line that is not blank: its first byte, its end, its number and its cell count.
    """
    cells = CSR(np.zeros(len(pieces) + 1, np.int64), np.empty(len(pieces), np.uint32), np.empty(0))
    rows = np.empty((lines, 4), np.int64)
    row_count, cell_count, item_count = _cut(text, pieces, by_tabs, cells, rows)
    return CSR(cells.starts[: cell_count + 1], cells.ids[:item_count], cells.values), rows[:row_count]


@kernel
def _cut(text: Array, pieces: Array, by_tabs: bool, cells: CSR, rows: Array) -> tuple[int, int, int]:
    row = cell = item = piece = line = 0
    first_byte = first_cell = first_item = 0
    for at in range(len(text)):
        byte = text[at]
        if byte > _SPACE or byte not in (_TAB, _NEWLINE, _SPACE):
            continue
        if pieces[piece]:
            cells.ids[item] = pieces[piece]
            item += 1
        if byte != _SPACE if by_tabs else pieces[piece] != 0:
            cell += 1
            cells.starts[cell] = item
        piece += 1
        if byte == _NEWLINE:
            line += 1
            if item > first_item:
                rows[row, 0] = first_byte
                rows[row, 1] = at
                rows[row, 2] = line
                rows[row, 3] = cell - first_cell
                row += 1
            else:
                cell = first_cell
            first_byte = at + 1
            first_cell = cell
            first_item = item
    return row, cell, item
