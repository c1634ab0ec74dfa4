"""Going on from a finished model: reading it, the settings that follow from it, and room for new words and labels."""

import contextlib
import dataclasses
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from chainer_nlp.errors import InputError, Refusal
from chainer_nlp.store.model_file import SCALES, StoredModel, read_model
from chainer_nlp.text.arguments import describe
from chainer_nlp.training.architecture import Architecture
from chainer_nlp.training.ranks import ranks
from chainer_nlp.training.settings import Settings

_SHAPE = "embed", "hidden", "layers", "tie", "order", "context"
_OF_ONE_RUN = "lr", "epochs", "patience", "precision", "schedule", "warmup", "batch_size", "vocab"


class Initial(NamedTuple):
    name: str  # for messages
    stored: StoredModel


def read_initial(init: Any, task: str) -> Initial:
    """`init` is a model's file, or the model itself, which stays as it is."""
    if isinstance(init, str | os.PathLike):
        initial = Initial(str(init), ranks.from_first(lambda: read_model(init, task).without_run()))
    elif hasattr(init, "stored"):
        initial = Initial("init", init.stored())
    else:
        raise InputError(f"init: expected a model or its file's name, not {describe(init)}")
    if initial.stored.task != task:
        raise InputError(f"init: this model is for `{initial.stored.task}` commands, not `{task}`")
    if "members" in initial.stored.header:
        raise InputError(f"{initial.name}: this model combines several; train each further, and combine them again")
    return initial


def continued_settings(architecture: Architecture, initial: Initial, given: Mapping[str, Any]) -> Settings:
    """The model's shape and regularisation stay, and the schedule is new. A setting newer than the model is default."""
    saved = Settings(**(written := initial.stored.header["settings"]))
    defaults = architecture.all_defaults()
    names = defaults.keys() & {*written, *saved.own} - {*_OF_ONE_RUN, *architecture.tied}
    kept = {key: saved.value_of(key) for key in names}
    kept = {key: value[0] if _is_single(value, defaults[key]) else value for key, value in kept.items()}
    settings = architecture.settings(saved.arch, kept | dict(given))
    for key in sorted(given.keys() & _SHAPE):
        if (old := saved.value_of(key)) != (new := settings.value_of(key)):
            raise Refusal(f"this model has {key} {old}, and cannot go on with {new}")
    return settings if "lr" in given else dataclasses.replace(settings, lr=architecture.gentleness * settings.lr)


def _is_single(value: Any, default: Any) -> bool:
    """Settings hold a pair even where an architecture takes one value."""
    return isinstance(value, tuple) and not isinstance(default, tuple | list)


def grown(
    old: Mapping[str, np.ndarray], fresh: Mapping[str, np.ndarray], stacks: Mapping[str, int]
) -> dict[str, np.ndarray]:
    """The `old` weights, in the first places of arrays that are shaped as the `fresh` random ones.

    A new word's or label's weights lie near the mean of the old ones, so that it disturbs little at first.
    """
    weights = {}
    for name, array in fresh.items():
        known = old[name] * old[name + SCALES][:, None] if name + SCALES in old else old[name]
        if name in stacks:
            tables = (each.reshape(stacks[name], -1, array.shape[1]) for each in (known, array))
            weights[name] = _overlaid(*tables).reshape(array.shape)
        else:
            weights[name] = known if known.shape == array.shape else _overlaid(known, array)
    return weights


def _overlaid(known: np.ndarray, fresh: np.ndarray) -> np.ndarray:
    axes = tuple(axis for axis, size in enumerate(fresh.shape) if size != known.shape[axis])
    spread = 0.5 * known.std() / fresh.std() if fresh.std() else 0
    weights = (known.mean(axes, keepdims=True) + spread * fresh).astype(fresh.dtype)
    weights[tuple(map(slice, known.shape))] = known
    return weights


@contextlib.contextmanager
def hastened(rows: Sequence[Any], factor: float) -> Iterator[None]:
    """Multiply a step's change to some views of weights. New words could not be learnt at a gentle rate."""
    before = [each.copy() for each in rows]
    yield
    for each, old in zip(rows, before, strict=True):
        each += (factor - 1) * (each - old)
