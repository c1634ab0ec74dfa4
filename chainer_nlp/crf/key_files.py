"""Key files in, result files out."""

from collections import defaultdict
from collections.abc import Iterator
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
    text = result_text(table.text, table.rows[done.tokens], done.starts, names, *arrays).tobytes()
    if table.asides is None:
        return text
    inserted = defaultdict[int, bytes](bytes)
    for place, line in _asides_within(table, done):
        inserted[place] += line + b"\n"
    return b"\n".join(inserted[place] + line for place, line in enumerate(text.split(b"\n")))


def _asides_within(table: Columns, done: Tagged) -> Iterator[tuple[int, bytes]]:
    """The lines that are not tokens, each with the number of the result's line before which it belongs."""
    numbers, heading, (first, end, _) = (
        table.rows[:, 2],
        done.probabilities.shape[1] > 0,
        done.tokens.indices(len(table)),
    )
    asides = table.asides[table.asides[:, 2].searchsorted(numbers[first - 1] if first else 0) :]
    follows = numbers.searchsorted(asides[:, 2])  # how many tokens precede each
    lines = np.union1d(numbers[max(first - 1, 0) : end + 1], asides[follows <= end, 2])
    for (low, high, number, _), before in zip(asides.tolist(), follows[follows <= end].tolist(), strict=False):
        line, at = table.text[low:high].tobytes(), lines.searchsorted(number)
        joins_last = before > 0 and number - numbers[before - 1] == at - lines.searchsorted(numbers[before - 1])
        token = before - joins_last - first  # the one that it stands beside
        if 0 <= token < end - first or before == end == len(table):
            sentence = done.starts.searchsorted(token, "right") - 1
            place = token + sentence * (1 + heading) + (heading + 1 if joins_last else 0)
            stands_alone = not joins_last and number + 1 not in lines[at : at + 2]
            yield place, line + b"\n" * stands_alone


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
