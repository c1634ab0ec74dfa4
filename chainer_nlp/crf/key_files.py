"""Key files in, result files out."""

from collections.abc import Callable
from typing import Any

import numpy as np

from chainer_nlp.crf.columns import Columns, as_bytes
from chainer_nlp.crf.measures import compare
from chainer_nlp.crf.tagger import Tagger
from chainer_nlp.crf.templates import columns_read
from chainer_nlp.errors import InputError
from chainer_nlp.kernels.crf.result_text import result_text
from chainer_nlp.text.reader import TextFile


def read_key(tagger: Tagger, file: TextFile) -> tuple[Columns, bool]:
    """The key's columns, and whether the last of them holds labels."""
    table = Columns.read(file)
    if len(table) and not table.by_tabs and tagger.by_tabs and tagger.width == 2:
        # Without tabs this may be one unlabelled column, whose spaces separate items.
        is_labelled = table.width == 2 and not table.is_ragged and _ends_in_labels(tagger, table)
        table = table if is_labelled or table.rows[:, 3].max() == 1 else table.cut_again(by_tabs=True)
    table.check_shape()
    if table.width >= tagger.width:
        return table, table.whole_cells()[0] != [""]
    unread = table.width - 1 > max(columns_read(tagger.observations.templates), default=-1)
    return table, unread and _ends_in_labels(tagger, table)


def _ends_in_labels(tagger: Tagger, table: Columns) -> bool:
    names, ids = table.whole_cells()
    known = set(tagger.labels)
    return bool(np.array([name in known for name in names])[ids].mean() > 0.5)


def write_result(
    tagger: Tagger, table: Columns, write: Callable[[bytes], object], n: int, probabilities: bool, marginals: bool
) -> np.ndarray:
    """Write each key line with its additions, in UTF-8 or the key's own bytes. Return the best labels' numbers."""
    names, guesses = list(map(as_bytes, tagger.labels)), []
    for block, best, chances, shares in tagger.tag_columns(table, n, probabilities, marginals):
        spans = table.rows[block.tokens]
        write(result_text(table.text, spans, block.starts, names, best.labels, best.found, chances, shares).tobytes())
        guesses.append(best.labels[0].copy())
    return np.concatenate(guesses)


def evaluate(tagger: Tagger, file: TextFile) -> dict[str, Any]:
    table, is_labelled = read_key(tagger, file)
    if not (is_labelled and set(table.whole_cells()[0]) & set(tagger.labels)):
        raise InputError(f"{table.where(0)}: the last of its {table.width} column(s) holds none of the model's labels")
    return tagger.evaluate_columns(table)


def score_result(file: TextFile) -> dict[str, Any]:
    """Score a file whose lines end in a true and a predicted label, as `crf_test` writes them with no options."""
    table = Columns.read(file)
    if len(table) and table.width == 2:  # a space-separated key, with a tab before the prediction
        table = table.cut_again(by_tabs=False)
    table.check_shape()
    if table.width < 2 or not set(table.whole_cells(-2)[0]) & set(table.whole_cells()[0]):
        remedy = "to score a key, name the model before it"
        raise InputError(f"{table.where(0)}: the last two columns are not true and predicted labels; {remedy}")
    return compare(table.whole_cells(-2), table.whole_cells(), table.starts)
