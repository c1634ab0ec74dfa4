"""Cutting a column file's bytes into rows, cells and items."""

import numpy as np

from chainer_nlp.kernels.runtime.compiler import inline, kernel
from chainer_nlp.kernels.runtime.dispatch import Array
from chainer_nlp.kernels.sparse.csr import CSR
from chainer_nlp.kernels.sparse.hashing import ABSENT, ByteStrings, HashTable, insert, slot_for

_TAB, _NEWLINE, _SPACE = b"\t\n "
_FIRST_ROOM = 4096


def cut(text: np.ndarray, by_tabs: bool) -> tuple[list[str], CSR, np.ndarray]:
    """`text` is whole lines of bytes.

    Returns the distinct items, "" first; the cells, which hold their numbers; and for each line that is not blank:
    its first byte, its end, its number and its cell count.
    """
    separators, lines = _count(text)
    items = ByteStrings([b""], min(len(text), _FIRST_ROOM))
    pieces = np.empty(separators, np.uint32)
    at = done = 0
    while True:
        at, done = _number_pieces(text, at, done, items.table, pieces)
        if done == separators:
            break
        items.grow()
    cells = CSR(np.zeros(len(pieces) + 1, np.int64), np.empty(len(pieces), np.uint32), np.empty(0))
    rows = np.empty((lines, 4), np.int64)
    row_count, cell_count, item_count = _cut(text, pieces, by_tabs, cells, rows)
    cells = CSR(cells.starts[: cell_count + 1], cells.ids[:item_count], cells.values)
    return items.decoded("surrogateescape"), cells, rows[:row_count]


@inline
def _separates(byte: Array) -> Array:
    return (byte == _SPACE) | (byte == _TAB) | (byte == _NEWLINE)


@kernel
def _count(text: Array) -> tuple[int, int]:
    separators = lines = 0
    for at in range(len(text)):
        separators += _separates(text[at])
        lines += text[at] == _NEWLINE
    return separators, lines


@kernel
def _number_pieces(text: Array, start: int, done: int, items: HashTable, pieces: Array) -> tuple[int, int]:
    """A piece is whatever precedes a separator. If the table fills up, returns the `start` and `done` to go on from."""
    for at in range(start, len(text)):
        if _separates(text[at]):
            slot = slot_for(items, text[start:at])
            if items.slots[slot] == ABSENT and not insert(items, slot, text[start:at]):
                break
            pieces[done] = items.slots[slot]
            done += 1
            start = at + 1
    return start, done


@kernel
def _cut(text: Array, pieces: Array, by_tabs: bool, cells: CSR, rows: Array) -> tuple[int, int, int]:
    row = cell = item = piece = line = 0
    first_byte = first_cell = first_item = 0
    for at in range(len(text)):
        byte = text[at]
        if not _separates(byte):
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
