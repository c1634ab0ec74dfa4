"""Rows of a table."""

from collections.abc import Sequence
from typing import Any

import chainer
import numpy as np

from chainer_nlp.errors import InputError
from chainer_nlp.functions.fused import FusedFunction
from chainer_nlp.kernels.nn import lookup
from chainer_nlp.kernels.runtime.dispatch import Array
from chainer_nlp.text.sequences import check_ids


class TakeRows(FusedFunction):
    def __init__(self, rows: np.ndarray) -> None:
        self.rows = np.ascontiguousarray(rows, np.int64)
        if self.rows.ndim > 2 or 0 in self.rows.shape[1:]:
            raise InputError(f"TakeRows: rows has shape {self.rows.shape}, where (N,) or (N, K) is needed")

    def compute(self, table: Array) -> Sequence[Array]:
        self.expect_shapes(table=(table, (len(table), table.shape[-1])))
        check_ids(self.rows, len(table))
        self.height = len(table)
        return (lookup.take(table, self.rows),)

    def differentiate(self, d_taken: Array) -> Sequence[Array]:
        return (lookup.spread(d_taken, self.rows, self.height),)


def take_rows(table: Any, rows: np.ndarray) -> chainer.Variable:
    """`table[rows]`, for a NumPy array of row numbers. Given rows (N, K), each K are summed."""
    return TakeRows(rows).apply((table,))[0]
