"""Training a template CRF, from columns to a saved tagger."""

import logging
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from chainer_nlp.crf.columns import Columns, as_bytes
from chainer_nlp.crf.features import frequent, only
from chainer_nlp.crf.items import Items, looks_real_valued
from chainer_nlp.crf.observations import Cells, Observations
from chainer_nlp.crf.options import Options
from chainer_nlp.crf.tagger import Tagger
from chainer_nlp.crf.templates import Template, columns_read, parse_templates
from chainer_nlp.crf.trainers import Trainers
from chainer_nlp.errors import InputError
from chainer_nlp.kernels.crf.sparse import Features, Matrix
from chainer_nlp.store.model_file import PathLike, check_destination
from chainer_nlp.store.scratch import Scratch
from chainer_nlp.training.lbfgs import vectors_needed

log = logging.getLogger(__name__)

_BLOCK_ENTRIES = 1 << 20
_FLOAT32_TOLERANCE = 1e-5  # a finer -e than this needs float64


def train_tagger(
    sentences: Iterable[Sequence[Any]],
    labels: Iterable[Sequence[str]],
    templates: str | Iterable[str],
    path: PathLike | None = None,
    **options: Any,
) -> Tagger:
    """Train on sentences whose tokens are strings, or lists of one string for each column.

    `templates` is a template file's text, or its lines. `options` are fields of `crf.options.Options`.
    """
    if path is not None:
        check_destination(path)
    parsed = parse_templates(templates.split("\n") if isinstance(templates, str) else templates, "templates")
    tagger = learn(parsed, Columns.from_sentences(sentences, labels), Options(**options), log.info)
    if path is not None:
        tagger.save(path)
    return tagger


def learn(templates: Sequence[Template], table: Columns, options: Options, say: Callable[[str], None]) -> Tagger:
    """`say` receives Pocket CRF's messages, a line at a time."""
    names, labels = _labels_of(table)
    for template in templates:
        if any(column >= table.width - 1 for _, column in template.places):
            raise InputError(f"{template}: {table.name} has only columns 0 to {table.width - 2} before its labels")
    items = Items([], looks_real_valued(table) if options.real_valued is None else options.real_valued)
    if items.real_valued:
        say("real values: on; each item is read as name:number")
    cells = Cells(items.cells_of(table, columns_read(templates), learn=True), table.width, table.starts)
    layout = table.width, table.by_tabs
    say(f"sequence number: {len(table.starts) - 1}\ntoken number: {len(table)}\nlabel number: {len(names)}")
    del table

    needs_double = options.is_online or items.real_valued or options.tolerance < _FLOAT32_TOLERANCE
    dtype, observations = np.dtype(np.float64 if needs_double else np.float32), Observations(templates, len(names))
    with Scratch.opened(options.on_disk) as scratch:
        _check_room_for_observations(observations, cells, scratch)
        blocks = [
            block._replace(matrices=tuple(Matrix(*map(scratch.keep, matrix)) for matrix in block.matrices))  # type: ignore[arg-type]
            for block in observations.blocks(cells, _BLOCK_ENTRIES, dtype, learn=True)
        ]
        del cells
        features = (
            frequent(observations, blocks, labels, options.threshold)
            if options.threshold
            else observations.every_feature()
        )
        if not features.first[-1]:
            remedy = f"none occurs {options.threshold} times; lower -f" if options.threshold else "no template acts"
            raise InputError(f"there is no feature to train: {remedy}")
        _check_room_for_weights(observations, features, dtype, options, scratch)
        say(f"parameter number: {features.first[-1] + (options.threshold > 0)}")  # Pocket CRF adds this 1
        features, w = _optimise(Trainers(observations, blocks, labels, dtype, options, scratch, say), features)
        return Tagger(names, items, observations, features, w, *layout).without_unused()


def _labels_of(table: Columns) -> tuple[list[str], np.ndarray]:
    """The labels, sorted by their bytes, and each token's number among them."""
    table.check_shape()
    if table.width < 2:
        raise InputError(f"{table.where(0)}: one column; a token needs at least one more, and then its label")
    found, ids = table.whole_cells()
    if "" in found:
        raise InputError(
            f"{table.where(int((ids == found.index('')).argmax()))}: the label, in the last column, is empty"
        )
    order = sorted(range(len(found)), key=lambda number: as_bytes(found[number]))
    return [found[number] for number in order], np.argsort(order)[ids]


def _optimise(trainers: Trainers, features: Features) -> tuple[Features, np.ndarray]:
    options = trainers.options
    if options.select:
        features = only(features, np.flatnonzero(trainers.likelihood(features, l1=1 / options.select)))
        trainers.say(f"selected features: {features.first[-1]}")
    if options.is_online:
        return features, trainers.online(features, cap=0 if options.algorithm == "perceptron" else options.c)
    return features, trainers.likelihood(features, **{"l1" if options.algorithm == "l1" else "l2": 1 / options.c})


def _refuse_if_over(needed: float, scratch: Scratch, cause: Callable[[], str], remedy: str) -> None:
    if needed > (free := scratch.free_bytes()):
        amounts = f"{needed / 1e9:,.1f} GB of {scratch.medium}, and {free / 1e9:,.1f} GB is free"
        raise InputError(f"{cause()}; training would need {amounts}; {remedy}")


def _check_room_for_observations(observations: Observations, cells: Cells, scratch: Scratch) -> None:
    templates = observations.templates
    counts = [observations.count(observations.rules_for([n]), cells).sum() for n in range(len(templates))]
    cause = f"{templates[counts.index(max(counts))]}: yields {max(counts):,.0f} observations, before -f can cut any"
    _refuse_if_over(sum(counts) * (24 if len(cells.matrix.values) else 8), scratch, lambda: cause, "cross fewer cells")


def _check_room_for_weights(
    observations: Observations, features: Features, dtype: np.dtype, options: Options, scratch: Scratch
) -> None:
    def cause() -> str:
        sizes = np.bincount(observations.keys[:, 0], np.diff(features.first))
        return f"{observations.templates[int(sizes.argmax())]}: has {sizes.max():,.0f} of {sizes.sum():,.0f} weights"

    vectors = 3 if options.is_online and not options.select else vectors_needed(options.depth)
    remedy = f"keep fewer with -f {options.threshold + 1}" + ("" if options.on_disk else ", or pass -m 1")
    _refuse_if_over(float(features.first[-1]) * dtype.itemsize * vectors, scratch, cause, remedy)
