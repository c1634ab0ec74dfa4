"""From feature dicts to numbered attributes, with no Python step for each feature: that alone would take longer than
all of CRFsuite's tagging. `marshal` lays the dicts out as bytes in one call, and a kernel reads those.

In version 2 of its format, which later Pythons still write, an object is a letter and then:

    u  a 4-byte length and UTF-8      i  a 4-byte integer      g  an 8-byte float      T, F  nothing
    {  keys and values, and then 0    [, (, <, >  a 4-byte count and the members of a list, tuple, set or frozenset
"""

import marshal
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from chainer_nlp.kernels.runtime.compiler import helper, inline, kernel
from chainer_nlp.kernels.runtime.dispatch import Array
from chainer_nlp.kernels.sparse.csr import CSR
from chainer_nlp.kernels.sparse.hashing import ABSENT, ByteStrings, HashTable, insert, slot_for

DEEPEST = 50
_TEXT, _INTEGER, _FLOAT, _TRUE, _FALSE, _DICT, _END, _COLON = b"uigTF{0:"
_CONTAINERS = tuple(b"{[(<>")
DONE, _OTHER_TYPE, _FULL = range(3)
_ERRORS = "surrogatepass"


class Rows(NamedTuple):
    matrix: CSR  # a row for each token
    dropped: int  # names that were not known


class Attributes:
    def __init__(self, names: Sequence[str]) -> None:
        self.strings = ByteStrings([name.encode("utf-8", _ERRORS) for name in names])

    def names(self) -> list[str]:
        return self.strings.decoded(_ERRORS)

    def of(self, tokens: list[Any], learn: bool, is_spelt_rightly: Callable[[bytes], bool]) -> Rows | None:
        """None if a token holds more than the format above has, a number that is not finite, or a name that fails the
        test, which is put only where a new name is not ASCII. To `learn` is to number new names, not to drop them.
        """
        try:
            marshalled = marshal.dumps(tokens, 2)
        except ValueError:
            return None
        if learn and not is_spelt_rightly(marshalled):
            return None
        data = np.frombuffer(marshalled, np.uint8)
        most = len(marshalled) // 5
        out = CSR(np.zeros(len(tokens) + 1, np.int64), np.empty(most, np.uint32), np.empty(most))
        name = np.empty(len(data), np.uint8)
        levels = np.empty((DEEPEST + 1, 2), np.int64)
        dropped = np.zeros(2, np.int64)  # how many names, and all their bytes or-ed together
        while (outcome := _read(data, self.strings.table, learn, name, levels, out, dropped)) == _FULL:
            self.strings.grow()
        if outcome != DONE or (dropped[1] > 127 and not is_spelt_rightly(marshalled)):
            return None
        return Rows(CSR(out.starts, out.ids[: out.starts[-1]], out.values[: out.starts[-1]]), int(dropped[0]))


@inline
def _number_at(data: Array, at: int, size: int) -> Array:
    total = np.int64(0)
    for i in range(size):
        total |= np.int64(data[at + i]) << (8 * i)
    return total


@inline
def _copy(source: Array, target: Array) -> int:
    for i in range(len(source)):
        target[i] = source[i]
    return len(source)


@inline
def _append_text(data: Array, at: int, name: Array, length: int) -> tuple[int, int]:
    size = _copy(data[at + 5 : at + 5 + _number_at(data, at + 1, 4)], name[length:])
    return at + 5 + size, length + size


@inline
def _enter(data: Array, at: int, prefix: int, level: Array) -> int:
    """A level holds the length of its names' prefix, and how many members are left; in a dict, a negative number."""
    level[0] = prefix
    level[1] = -1 if data[at] == _DICT else _number_at(data, at + 1, 4)
    return at + (1 if data[at] == _DICT else 5)


@kernel
def _read(data: Array, table: HashTable, learn: bool, name: Array, levels: Array, out: CSR, dropped: Array) -> int:
    return read_features(data, table, learn, name, levels, out, dropped)


@helper
def read_features(
    data: Array, table: HashTable, learn: bool, name: Array, levels: Array, out: CSR, dropped: Array
) -> int:
    at, entry = 5, 0
    for token in range(len(out.starts) - 1):
        if data[at] not in _CONTAINERS:
            return _OTHER_TYPE
        at = _enter(data, at, 0, levels[0])
        depth = 0
        while depth >= 0:
            in_dict = levels[depth, 1] < 0
            value = 1.0
            if data[at] == _END if in_dict else levels[depth, 1] == 0:
                at = at + in_dict
                depth = depth - 1
                continue
            levels[depth, 1] -= 1
            if data[at] != _TEXT:
                return _OTHER_TYPE
            at, length = _append_text(data, at, name, levels[depth, 0])
            if in_dict:
                kind = data[at]
                name[length] = _COLON
                if kind == _TEXT:
                    at, length = _append_text(data, at, name, length + 1)
                elif kind in (_TRUE, _FALSE):
                    at = at + 1
                    value = 1.0 if kind == _TRUE else 0.0
                elif kind == _INTEGER:
                    at, value = at + 5, float(np.int32(_number_at(data, at + 1, 4)))
                elif kind == _FLOAT:
                    at, value = at + 9, np.int64(_number_at(data, at + 1, 8)).view(np.float64)
                elif kind in _CONTAINERS and depth < DEEPEST:
                    at = _enter(data, at, length + 1, levels[depth + 1])
                    depth = depth + 1
                    continue
                else:
                    return _OTHER_TYPE
            if not math.isfinite(value):
                return _OTHER_TYPE
            if learn or value:  # a 0 adds nothing to a score, but in training it makes a feature exist
                slot = slot_for(table, name[:length])
                if learn and table.slots[slot] == ABSENT and not insert(table, slot, name[:length]):
                    return _FULL
                if table.slots[slot] == ABSENT:
                    dropped[0] += 1
                    for byte in name[:length]:
                        dropped[1] |= byte
                else:
                    out.ids[entry] = table.slots[slot]
                    out.values[entry] = value
                    entry += 1
        out.starts[token + 1] = entry
    return DONE
