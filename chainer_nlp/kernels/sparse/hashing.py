"""A hash table that numbers keys, which are runs of integers, in the order of their arrival."""

from typing import NamedTuple

import numpy as np

from chainer_nlp.kernels.runtime.compiler import inline, kernel
from chainer_nlp.kernels.runtime.dispatch import Array

ABSENT = np.iinfo(np.uint32).max
ANY_WIDTH = 0
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


class HashTable(NamedTuple):
    """Key n is `keys[n * width:][:width]` or, with ANY_WIDTH, `keys[starts[n]:starts[n + 1]]`.

    Addressing is open. `slots` has a power-of-two length, and is at most half full.
    """

    keys: np.ndarray
    width: int
    starts: np.ndarray
    slots: np.ndarray  # uint32: a key's number, or ABSENT
    size: np.ndarray  # one number: how many keys there are


def table_of(keys: np.ndarray, width: int, starts: np.ndarray, size: int, capacity: int) -> HashTable:
    """Over arrays that hold `size` keys, and have room for `capacity`."""
    slots = np.full(1 << (2 * capacity).bit_length(), ABSENT, np.uint32)
    table = HashTable(keys, width, starts, slots, np.array([size]))
    fill_slots(table)
    return table


@inline
def _span(table: HashTable, number: int) -> tuple[int, int]:
    if table.width == ANY_WIDTH:
        return table.starts[number], table.starts[number + 1]
    return number * table.width, (number + 1) * table.width


@inline
def slot_for(table: HashTable, key: Array) -> Array:
    """The slot that holds the key's number, or the empty one where it belongs."""
    mixed = np.uint64(len(key))
    for part in key:
        mixed = (mixed ^ np.uint64(np.uint32(part))) * _GOLDEN
    mixed = (mixed ^ (mixed >> np.uint64(32))) * _GOLDEN
    slot = np.int64(mixed >> np.uint64(32)) & (len(table.slots) - 1)
    while table.slots[slot] != ABSENT:
        low, high = _span(table, np.int64(table.slots[slot]))
        stored = table.keys[low:high]
        if len(stored) == len(key):
            differences = 0
            for i in range(len(key)):
                differences |= stored[i] ^ key[i]
            if not differences:
                break
        slot = (slot + 1) & (len(table.slots) - 1)
    return slot


@inline
def insert(table: HashTable, slot: int, key: Array) -> bool:
    """Give a new key the next number, in the slot that `slot_for` found. False if there is no room."""
    number = table.size[0]
    if table.width == ANY_WIDTH:
        if number + 1 == len(table.starts):
            return False
        table.starts[number + 1] = table.starts[number] + len(key)
    low, high = _span(table, number)
    if high > len(table.keys):
        return False
    for i in range(len(key)):
        table.keys[low + i] = key[i]
    table.slots[slot] = number
    table.size[0] = number + 1
    return True


@kernel
def fill_slots(table: HashTable) -> None:
    for number in range(table.size[0]):
        low, high = _span(table, number)
        table.slots[slot_for(table, table.keys[low:high])] = number
