"""Training on feature dicts with CRFsuite's choice of features, from nothing or from an earlier tagger."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from chainer_nlp.crf.feature_dicts import DictTagger, FeatureTable
from chainer_nlp.crf.features import only, seen
from chainer_nlp.crf.fitting import check_room_for_weights, trainers_for
from chainer_nlp.crf.items import Items
from chainer_nlp.crf.labels import UNKNOWN, from_lists, renumbered
from chainer_nlp.crf.logs import Log
from chainer_nlp.crf.observations import Observations
from chainer_nlp.crf.options import Options
from chainer_nlp.crf.sparse_model import SparseModel
from chainer_nlp.crf.tagger import Sentences
from chainer_nlp.crf.templates import label_templates, named_template
from chainer_nlp.crf.trainers import Trainers
from chainer_nlp.errors import InputError
from chainer_nlp.kernels.crf.attributes import Attributes
from chainer_nlp.kernels.crf.sparse import Features

STATES = 0  # the template of attributes; that of the transitions of order k is number k


class Recipe(NamedTuple):
    order: int
    least: float  # a feature's values must add up to this
    all_states: bool
    all_transitions: bool
    l1: float
    l2: float
    options: Options


def train_on_dicts(
    sentences: Sentences, labels: Iterable[Sequence[str | None]], recipe: Recipe, log: Log, old: DictTagger | None
) -> DictTagger:
    """Going on from an `old` tagger keeps its labels and features, and penalises the distance from its weights."""
    table = FeatureTable(sentences)
    given = from_lists(labels, table.starts)
    names = [name for name in dict.fromkeys([*(old.labels if old else ()), *given.names]) if name != UNKNOWN]
    if not (len(table) and names):
        raise InputError("there is no labelled token to train on")
    truth, attributes = renumbered(given, names, UNKNOWN, table.where), Attributes(old.items.names if old else [])
    templates = [named_template([("", 0)], [""]), *label_templates(recipe.order)[1:]]
    if old and old.chain.order != recipe.order:
        raise InputError(f"the model is of order {old.chain.order}, and cannot go on at order {recipe.order}")
    observations = Observations(templates, len(names), old.model.observations.keys if old else None)
    with trainers_for(observations, table.cells(attributes, learn=True), truth, recipe.options, log) as trainers:
        every = observations.every_feature()
        numbers, start = _chosen(trainers, every, recipe), None
        if old:
            places = _places_of(old, every, len(names))
            numbers = np.union1d(numbers, places)
            start = np.zeros(len(numbers))
            start[numbers.searchsorted(places)] = old.model.w
        features = every if len(numbers) == every.first[-1] else only(every, numbers)
        check_room_for_weights(trainers, features)
        log.features(len(numbers), recipe.options)
        if not len(numbers):
            w = np.zeros(0, trainers.dtype)
        elif recipe.options.is_online:
            w = trainers.online(features, 0 if start is None else start)
        else:
            w = trainers.likelihood(features, recipe.l1, recipe.l2, start)
        return DictTagger(
            names, Items(attributes.names(), False), SparseModel(observations, features, w).without_unused()
        )


def _chosen(trainers: Trainers, every: Features, recipe: Recipe) -> np.ndarray:
    """The numbers of the features that exist. One that was never seen has a total of 0."""
    numbers, totals = seen(trainers.observations, trainers.blocks, trainers.labels, by_value=True)
    # Where labels are missing, what was seen with a label says too little of what is possible.
    wanted = np.where(trainers.observations.keys[:, 0] == STATES, recipe.all_states, recipe.all_transitions)
    wanted = (wanted | (trainers.labels.min() < 0)) & (recipe.least <= 0)
    exists = wanted.repeat(np.diff(every.first))
    exists[numbers] = totals >= recipe.least
    return np.flatnonzero(exists)


def _places_of(old: DictTagger, every: Features, labels: int) -> np.ndarray:
    """Where each old weight is among `every` feature. The old observations and labels are the first of the new."""
    owners, tuples = old.model.meaning_of(np.arange(len(old.model.w)))
    before = len(old.labels)
    return every.first[owners] + sum(tuples // before**k % before * labels**k for k in range(old.chain.order + 1))
