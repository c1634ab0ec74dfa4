"""Key files in, result files out."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from chainer_nlp.crf.columns import Columns
from chainer_nlp.crf.labels import Labels, as_bytes, renumbered
from chainer_nlp.crf.layout import without_asides
from chainer_nlp.crf.measures import compare
from chainer_nlp.crf.tagger import Tagged, Tagger
from chainer_nlp.errors import InputError
from chainer_nlp.kernels.crf.result_text import result_text
from chainer_nlp.text.reader import TextFile


def fixed_labels(tagger: Tagger, table: Columns, truth: Labels | None, unknown: str | None) -> np.ndarray | None:
    """Given the mark for an `unknown` label, the key's other labels as a constraint."""
    if unknown is None:
        return None
    if truth is None:
        raise InputError(f"{table.where(0)}: there is no column of labels to keep")
    return renumbered(truth, tagger.labels, unknown, table.where)


def result_of(tagger: Tagger, table: Columns, done: Tagged) -> bytes:
    """Each key line with its additions, in UTF-8 or the key's own bytes."""
    names, best = list(map(as_bytes, tagger.labels)), done.best
    arrays = best.labels, best.found, done.probabilities, done.marginals
    return result_text(table.text, table.rows[done.tokens], done.starts, names, *arrays).tobytes()


def with_asides(table: Columns, results: Iterable[bytes]) -> Iterator[bytes]:
    """The key's results, with its lines that are not tokens back in their places."""
    if table.asides is None:
        yield from results
        return
    sentences = (sentence for result in results for sentence in result.split(b"\n\n")[:-1])
    rows = np.concatenate([table.rows, table.asides])
    order = rows[:, 2].argsort()
    for paragraph in np.split(order, np.flatnonzero(np.diff(rows[order, 2]) > 1) + 1):
        count = np.count_nonzero(paragraph < len(table))
        tagged = iter(next(sentences).rsplit(b"\n", count - 1) if count else ())  # a heading stays with the first
        lines = (next(tagged) if n < len(table) else table.text[slice(*rows[n, :2])].tobytes() for n in paragraph)
        yield b"\n".join([*lines, b"\n"])


def evaluate(tagger: Tagger, file: TextFile, scheme: str | None = None) -> dict[str, Any]:
    table, truth = tagger.read_key(file)
    if truth is None or not set(truth.names) & set(tagger.labels):
        raise InputError(f"{table.where(0)}: the label column, of {table.width}, holds none of the model's labels")
    return tagger.evaluate_table(table, truth, scheme)


def score_result(file: TextFile) -> dict[str, Any]:
    """Score a file whose lines end in a true and a predicted label, as `crf_test` writes them with no options."""
    table = Columns.read(file.keeping_bytes())
    if len(table) and table.rows[:, 3].max() == 2:  # a space-separated key, with a tab before the prediction
        table = table.cut_again(by_tabs=False)
    table = without_asides(table)[0] if table.is_ragged else table
    table.check_shape()
    if table.width < 2 or not set(table.whole_cells(-2).names) & set(table.whole_cells().names):
        remedy = "to score a key, name the model before it"
        raise InputError(f"{table.where(0)}: the last two columns are not true and predicted labels; {remedy}")
    return compare(table.whole_cells(-2), table.whole_cells(), table.starts)
