"""Applying templates to cells of item ids, and numbering the observations that result in a hash table.

An observation's key is a row: the template's number, one item for each %x, and zeros to fill it.
Items before the sentence are -1, -3, ...; items after it are -2, -4, ...
"""

from typing import NamedTuple

import numpy as np

from chainer_nlp.kernels.backend import Array
from chainer_nlp.kernels.compiler import inline, kernel
from chainer_nlp.kernels.crf.sparse import CSR, value_of
from chainer_nlp.kernels.threads import parallel_kernel

ABSENT = np.iinfo(np.uint32).max
MAX_OBSERVATIONS = 2**31


class Rules(NamedTuple):
    """Some templates. The i-th is number `numbers[i]`, and reads `places[i, :arities[i]]`, each (row, column)."""

    numbers: np.ndarray
    reach: np.ndarray
    arities: np.ndarray
    places: np.ndarray


class Table(NamedTuple):
    """Open addressing over `keys[:size[0]]`. `slots` has a power-of-two length, and is at most half full."""

    keys: np.ndarray  # int32
    slots: np.ndarray  # uint32
    size: np.ndarray


@kernel
def count(rules: Rules, cells: CSR, columns: int, starts: Array, counts: Array) -> None:
    """Add up each token's observations, in floats, since products of cells can be huge. A cell is a row of `cells`."""
    for s in range(len(starts) - 1):
        for token in range(starts[s], starts[s + 1]):
            for i in range(len(rules.numbers)):
                product = 1.0 if token - starts[s] >= rules.reach[i] else 0.0
                for x in range(rules.arities[i]):
                    row = token + rules.places[i, x, 0]
                    if starts[s] <= row < starts[s + 1]:
                        cell = row * columns + rules.places[i, x, 1]
                        product *= cells.starts[cell + 1] - cells.starts[cell]
                counts[token - starts[0]] += product


@inline
def _slot_for(table: Table, key: Array) -> Array:
    """The slot that holds the key's number, or the empty one where it belongs."""
    mixed = np.uint64(0)
    for x in range(len(key)):
        mixed = (mixed ^ np.uint64(np.uint32(key[x]))) * np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(32)
    slot = np.int64(mixed) & (len(table.slots) - 1)
    while table.slots[slot] != ABSENT:
        stored, differences = table.keys[table.slots[slot]], 0
        for x in range(len(key)):
            differences |= stored[x] ^ key[x]
        if not differences:
            break
        slot = (slot + 1) & (len(table.slots) - 1)
    return slot


@kernel
def fill_slots(table: Table) -> None:
    for number in range(table.size[0]):
        table.slots[_slot_for(table, table.keys[number])] = number


@parallel_kernel
def observe(
    part: int, parts: int, bounds: Array, rules: Rules, cells: CSR, columns: int, starts: Array,
    table: Table, insert: bool, scratch: Array, out: CSR,
) -> None:  # fmt: skip
    """Fill `out`, whose rows have the counted lengths. New observations are inserted (by one part only) or ABSENT."""
    key = scratch[part, : table.keys.shape[1]]
    for s in range(bounds[part], bounds[part + 1]):
        for token in range(starts[s], starts[s + 1]):
            entry = out.starts[token - starts[0]]
            for i in range(len(rules.numbers)):
                combination, combinations = 0, int(token - starts[s] >= rules.reach[i])
                while combination < combinations:
                    combinations, value = _make_key(
                        rules, i, cells, columns, starts[s], token, starts[s + 1], combination, key
                    )
                    combination += 1
                    if not combinations:
                        break
                    slot = _slot_for(table, key)
                    if insert and table.slots[slot] == ABSENT:
                        table.slots[slot] = table.size[0]
                        for x in range(len(key)):
                            table.keys[table.size[0], x] = key[x]
                        table.size[0] += 1
                    out.ids[entry] = table.slots[slot]
                    if len(out.values):
                        out.values[entry] = value
                    entry += 1


@inline
def _make_key(
    rules: Rules, i: int, cells: CSR, columns: int, low: int, token: int, high: int, combination: int, key: Array
) -> tuple[int, float]:
    """Write one element of the cells' cross product. Return the product's size, and that element's value."""
    key[0], combinations, value = rules.numbers[i], 1, 1.0
    for x in range(len(key) - 1):
        row = token + rules.places[i, x, 0]
        if x >= rules.arities[i]:
            key[x + 1] = 0
        elif row < low:
            key[x + 1] = 2 * (row - low) + 1
        elif row >= high:
            key[x + 1] = 2 * (high - row) - 2
        else:
            cell = row * columns + rules.places[i, x, 1]
            item, size = cells.starts[cell], cells.starts[cell + 1] - cells.starts[cell]
            if size != 1:
                if not size:
                    return 0, 0.0
                item += combination // combinations % size
                combinations *= size
            key[x + 1] = cells.ids[item]
            value *= value_of(cells, item)
    return combinations, value


def drop_absent(matrix: CSR) -> CSR:
    """Close the gaps, in place."""
    kept = _drop_absent(matrix)
    return CSR(matrix.starts, matrix.ids[:kept], matrix.values[:kept])


@kernel
def _drop_absent(matrix: CSR) -> int:
    kept = low = 0
    for row in range(1, len(matrix.starts)):
        for e in range(low, matrix.starts[row]):
            matrix.ids[kept] = matrix.ids[e]
            if len(matrix.values):
                matrix.values[kept] = matrix.values[e]
            kept += matrix.ids[e] != ABSENT
        low, matrix.starts[row] = matrix.starts[row], kept
    return kept
