"""From cells and labels to a sparse model, refusing in good time what would not fit."""

import contextlib
import itertools
import zlib
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from chainer_nlp.crf.checkpoint import Checkpoint
from chainer_nlp.crf.features import frequent, only
from chainer_nlp.crf.labels import Labels
from chainer_nlp.crf.logs import Log
from chainer_nlp.crf.observations import Cells, Observations
from chainer_nlp.crf.options import Options
from chainer_nlp.crf.sparse_model import SparseModel
from chainer_nlp.crf.templates import Template
from chainer_nlp.crf.trainers import Trainers
from chainer_nlp.errors import InputError
from chainer_nlp.kernels.crf.sparse import Features, Matrix
from chainer_nlp.kernels.threads import split_evenly
from chainer_nlp.store.scratch import Scratch
from chainer_nlp.training.lbfgs import vectors_needed
from chainer_nlp.training.ranks import ranks

_BLOCK_ENTRIES = 1 << 20
_FLOAT32_TOLERANCE = 1e-5  # a finer -e than this needs float64


def fit_model(
    templates: Sequence[Template],
    cells: Cells,
    labels: Labels,
    options: Options,
    log: Log,
    checkpoint: Checkpoint | None = None,
) -> SparseModel:
    log.data(len(cells.starts) - 1, len(labels.ids), labels.names)
    observations = Observations(templates, len(labels.names))
    with trainers_for(observations, cells, labels.ids, options, log) as trainers:
        del cells
        features = observations.every_feature()
        if options.threshold:
            features = frequent(observations, trainers.blocks, labels.ids, options.threshold)
        if not features.first[-1]:
            remedy = f"none occurs {options.threshold} times; lower -f" if options.threshold else "no template acts"
            raise InputError(f"there is no feature to train: {remedy}")
        check_room_for_weights(trainers, features)
        log.features(int(features.first[-1]), options)
        if options.select:
            features = only(features, np.flatnonzero(trainers.likelihood(features, l1=1 / options.select)))
            log.say(f"selected features: {features.first[-1]}")
        if options.is_online:
            w = trainers.online(features)
        else:
            l1, l2 = (1 / options.c, 0.0) if options.algorithm == "l1" else (0.0, 1 / options.c)
            w = trainers.likelihood(features, l1, l2, checkpoint=checkpoint)
        return SparseModel(observations, features, w).without_unused()


@contextlib.contextmanager
def trainers_for(
    observations: Observations, cells: Cells, labels: np.ndarray, options: Options, log: Log
) -> Iterator[Trainers]:
    """Number the cells' observations, and hold this rank's share of them for as long as the block lasts."""
    if options.is_online:
        ranks.require_alone(f"the {options.algorithm} algorithm")
    bounds = split_evenly(cells.starts, ranks.size)
    shares = [cells._replace(starts=cells.starts[low : high + 1]) for low, high in itertools.pairwise(bounds)]
    if ranks.size > 1:
        ranks.check_alike(
            f"{zlib.crc32(cells.matrix.ids.data)} {zlib.crc32(labels.data)} {observations.widths} {options}"
        )
        log.say(f"{ranks.size} ranks; their shares are {', '.join(map(str, np.diff(bounds)))} sentences")
    if options.is_online and labels.min() < 0:
        raise InputError(f"the {options.algorithm} algorithm needs every label; train on partial labels with L-BFGS")
    is_real = not np.isin(cells.matrix.values, (0, 1)).all()
    dtype = np.dtype(
        np.float64 if options.is_online or is_real or options.tolerance < _FLOAT32_TOLERANCE else np.float32
    )
    with Scratch.opened(options.on_disk) as scratch:
        _check_room_for_observations(observations, shares[ranks.rank], scratch)
        # Every rank numbers all the observations, so that all agree on the weights' order.
        blocks = [
            block._replace(matrices=tuple(Matrix(*map(scratch.keep, matrix)) for matrix in block.matrices))  # type: ignore[arg-type]
            for rank, share in enumerate(shares)
            if len(share.starts) > 1
            for block in observations.blocks(share, _BLOCK_ENTRIES, dtype, learn=True)
            if rank == ranks.rank
        ]
        del cells, shares
        yield Trainers(observations, blocks, labels, dtype, options, scratch, log)


def _refuse_if_over(needed: float, scratch: Scratch, cause: Callable[[], str], remedy: str) -> None:
    if needed > (free := scratch.free_bytes()):
        amounts = f"{needed / 1e9:,.1f} GB of {scratch.medium}, and {free / 1e9:,.1f} GB is free"
        raise InputError(f"{cause()}; training would need {amounts}; {remedy}")


def _check_room_for_observations(observations: Observations, cells: Cells, scratch: Scratch) -> None:
    templates = observations.templates
    counts = [observations.count(observations.rules_for([n]), cells).sum() for n in range(len(templates))]
    cause = f"{templates[counts.index(max(counts))]}: yields {max(counts):,.0f} observations, before -f can cut any"
    _refuse_if_over(sum(counts) * (24 if len(cells.matrix.values) else 8), scratch, lambda: cause, "cross fewer cells")


def check_room_for_weights(trainers: Trainers, features: Features) -> None:
    observations, options = trainers.observations, trainers.options

    def cause() -> str:
        sizes = np.bincount(observations.keys[:, 0], np.diff(features.first))
        return f"{observations.templates[int(sizes.argmax())]}: has {sizes.max():,.0f} of {sizes.sum():,.0f} weights"

    vectors = 3 if ranks.rank or (options.is_online and not options.select) else vectors_needed(options.depth)
    remedy = f"keep fewer with -f {options.threshold + 1}" + ("" if options.on_disk else ", or pass -m 1")
    _refuse_if_over(float(features.first[-1]) * trainers.dtype.itemsize * vectors, trainers.scratch, cause, remedy)
