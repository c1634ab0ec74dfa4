"""Key files in, result files out."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from chainer_nlp.crf.files.columns import Columns, Key
from chainer_nlp.crf.labels import as_bytes, renumbered
from chainer_nlp.crf.measures import name_strays
from chainer_nlp.crf.tagger import Tagged, Tagger
from chainer_nlp.errors import InputError
from chainer_nlp.kernels.crf.result_text import result_text
from chainer_nlp.text.reader import TextFile
from chainer_nlp.text.spelling import respelt


def fixed_labels(tagger: Tagger, key: Key, unknown: str | None) -> np.ndarray | None:
    """Given the mark for an `unknown` label, the key's other labels as a constraint."""
    if unknown is None:
        return None
    table, truth = key.table, key.truth
    if truth is None and unknown in (last := table.whole_cells()).names:
        truth = last  # it holds too few of the model's labels to be known by them
    if truth is None:
        raise InputError(f"{table.where(0)}: there is no column of labels to keep")
    return renumbered(truth, tagger.labels, unknown, table.where)


def result_of(tagger: Tagger, table: Columns, done: Tagged) -> bytes:
    """Each key line with its additions, in UTF-8 or the key's own bytes."""
    names, best = list(map(as_bytes, tagger.labels)), done.best
    arrays = best.labels, best.found, done.probabilities, done.marginals
    return result_text(table.text, table.rows[done.tokens], done.starts, names, *arrays).tobytes()


def with_other_lines(table: Columns, results: Iterable[bytes]) -> Iterator[bytes]:
    """The key's results, with its lines that are not tokens back in their places."""
    if table.other_lines is None:
        yield from results
        return
    sentences = (sentence for result in results for sentence in result.split(b"\n\n")[:-1])
    rows = np.concatenate([table.rows, table.other_lines])
    order = rows[:, 2].argsort()
    for paragraph in np.split(order, np.flatnonzero(np.diff(rows[order, 2]) > 1) + 1):
        count = np.count_nonzero(paragraph < len(table))
        tagged = iter(next(sentences).rsplit(b"\n", count - 1) if count else ())  # a heading stays with the first
        lines = (next(tagged) if n < len(table) else table.text[slice(*rows[n, :2])].tobytes() for n in paragraph)
        yield b"\n".join([*lines, b"\n"])


def evaluate(tagger: Tagger, file: TextFile, scheme: str | None = None) -> dict[str, Any]:
    key = tagger.read_key(file)
    table, truth = key.table, key.truth
    if truth is None or not set(respelt(truth.names)) & set(respelt(tagger.labels)):
        raise InputError(f"{table.where(0)}: the label column, of {table.width}, holds none of the model's labels")
    name_strays(truth, table.where)
    compared = f"column {key.label_column} with the model's labels"
    return {"compared": compared, **tagger.evaluate_table(table, truth, scheme)}
