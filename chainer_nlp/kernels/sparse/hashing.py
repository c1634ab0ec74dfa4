"""A hash table that numbers keys, which are runs of integers, in the order of their arrival."""

import itertools
from collections.abc import Sequence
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


class ByteStrings:
    """A table of strings that grows. It begins with the `known` ones, and `room` for so many more bytes and strings."""

    def __init__(self, known: Sequence[bytes], room: int = 0) -> None:
        starts = np.fromiter(itertools.accumulate(map(len, known), initial=0), np.int64)
        self._index(np.frombuffer(b"".join(known), np.uint8), starts, room, room)

    def _index(self, text: np.ndarray, starts: np.ndarray, more_bytes: int, more_strings: int) -> None:
        keys = np.concatenate([text, np.empty(more_bytes, np.uint8)])
        room = np.concatenate([starts, np.empty(more_strings, np.int64)])
        self.table = table_of(keys, ANY_WIDTH, room, size=len(starts) - 1, capacity=len(room))

    def grow(self) -> None:
        """Double the room for bytes, and leave as much for strings as is taken."""
        starts = self.table.starts[: self.table.size[0] + 1]
        self._index(self.table.keys[: starts[-1]], starts, 2 * len(self.table.keys) + 1 - starts[-1], len(starts))

    def decoded(self, errors: str) -> list[str]:
        """Each string, as UTF-8."""
        cuts = self.table.starts[: self.table.size[0] + 1].tolist()
        text = self.table.keys[: cuts[-1]].tobytes()
        return [text[low:high].decode("utf-8", errors) for low, high in itertools.pairwise(cuts)]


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
