"""Choosing which features exist."""

from collections.abc import Sequence

import numpy as np

from chainer_nlp.crf.observations import LOCAL, SCORES, SHARED, Block, Observations
from chainer_nlp.kernels.crf.labelling import label_tuples
from chainer_nlp.kernels.crf.sparse import Features


def owners_and_columns(features: Features, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The observation and the table column of each of some weights."""
    owners = features.first.searchsorted(numbers, "right") - 1
    if len(features.columns):
        return owners, features.columns[numbers]
    return owners, (features.bases[owners] + numbers - features.first[owners]).astype(np.uint32)


def only(features: Features, kept: np.ndarray) -> Features:
    """The features whose numbers are in the sorted array `kept`."""
    return Features(kept.searchsorted(features.first), features.bases, owners_and_columns(features, kept)[1])


def frequent(observations: Observations, blocks: Sequence[Block], labels: np.ndarray, threshold: int) -> Features:
    """The features that occur with the true labels at least `threshold` times."""
    every, (shapes, shape_of) = observations.every_feature(), observations.shapes()
    seen = []
    for block in blocks:
        tuples = np.array([label_tuples(labels[block.tokens], shape, observations.chain.labels) for shape in shapes])
        tokens = np.arange(block.starts[-1])
        positions = tokens - block.starts[:-1].repeat(np.diff(block.starts))
        hits = [
            every.first[o] + tuples[shape_of[o], positions >= -shapes[shape_of[o]][0]]
            for o in block.matrices[SHARED].ids
        ]
        for matrix in block.matrices[SCORES], block.matrices[LOCAL]:
            hits.append(every.first[matrix.ids] + tuples[shape_of[matrix.ids], tokens.repeat(np.diff(matrix.starts))])
        seen.append(np.unique(np.concatenate(hits), return_counts=True))
    numbers, inverse = np.unique(np.concatenate([numbers for numbers, _ in seen]), return_inverse=True)
    return only(every, numbers[np.bincount(inverse, np.concatenate([counts for _, counts in seen])) >= threshold])
