"""Parallel text in one tab-separated file, and holding some of it out."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from chainer_nlp.errors import InputError
from chainer_nlp.text.reader import TextFile

Pairs = tuple[list[str], list[str]]

_MOST_HELD_OUT, _FEWEST_HELD_OUT, _SHARE_HELD_OUT = 500, 20, 0.05


class NamedLines(list[str]):
    name = ""


def read_pairs(file: TextFile, columns: Sequence[int] | None = None) -> Pairs:
    """Two columns, numbered from 1, which must be named if there are more. Only tabs separate; quotes are text."""
    if columns is not None and (len(columns) != 2 or min(columns) < 1):
        raise InputError("--columns takes two numbers from 1 up, such as 2,4")
    sides, wanted = (NamedLines(), NamedLines()), columns or (1, 2)
    for number, line in enumerate(file, 1):
        cells = line.split("\t") if line.strip() else [""] * max(wanted)
        if len(cells) < max(wanted):
            raise InputError(
                f"{file.name}:{number}: {len(cells)} tab-separated column(s), where {max(wanted)} are needed"
            )
        if columns is None and any(cell.strip() for cell in cells[2:]):
            raise InputError(f"{file.name}:{number}: {len(cells)} columns; choose two with --columns, such as 2,4")
        for side, column in zip(sides, wanted, strict=True):
            side.append(cells[column - 1])
    for side, column in zip(sides, wanted, strict=True):
        side.name = f"{file.name} column {column}"
    return sides


def select(pairs: Pairs, numbers: Sequence[int]) -> Pairs:
    return [pairs[0][n] for n in numbers], [pairs[1][n] for n in numbers]


def hold_out(pairs: Pairs, seed: int) -> tuple[Pairs, Pairs | None]:
    """Split off dev pairs whose two sentences occur nowhere else, unless there would be too few to judge by."""
    sides = [["".join(line.split()) for line in side] for side in pairs]
    counts = Counter(sides[0]), Counter(sides[1])
    lone = [n for n, (a, b) in enumerate(zip(*sides, strict=True)) if counts[0][a] == counts[1][b] == 1]
    count = min(_MOST_HELD_OUT, int(_SHARE_HELD_OUT * len(pairs[0])), len(lone))
    if count < _FEWEST_HELD_OUT:
        return pairs, None
    held = set(np.random.default_rng(seed).choice(lone, count, replace=False).tolist())
    return select(pairs, [n for n in range(len(pairs[0])) if n not in held]), select(pairs, sorted(held))
