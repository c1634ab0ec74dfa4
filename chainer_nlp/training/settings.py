"""What defines a neural model and its training. Stored in the model file."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from chainer_nlp.errors import InputError

_CHOICES = {"optimizer": ("sgd", "adagrad", "adam"), "schedule": ("constant", "linear")}
_RANGES = {
    "vocab": (4, 10_000_000),
    "embed": (1, 16_384),
    "hidden": (1, 16_384),
    "epochs": (1, 1_000_000),
    "batch_size": (1, 1_000_000),
    "seed": (0, 2**63),
}


@dataclass(frozen=True)
class Settings:
    arch: str
    vocab: tuple[int, int]  # source and target; at most this many entries, the three symbols included
    embed: tuple[int, int]
    hidden: int
    epochs: int
    optimizer: str
    lr: float  # for a loss summed over words and averaged over the batch's sentences
    schedule: str = "constant"
    batch_size: int = 64
    clip: float = 10.0
    seed: int = 1

    def rate_at(self, progress: float) -> float:
        """The learning rate when this share of all the steps is done."""
        return self.lr * (1 - progress) if self.schedule == "linear" else self.lr

    def __post_init__(self) -> None:
        for name in "vocab", "embed":
            value = getattr(self, name)
            object.__setattr__(self, name, tuple(value) if isinstance(value, tuple | list) else (value, value))
            if len(getattr(self, name)) != 2:
                raise InputError(f"{name} must be one number or two, not {value}")
        for name, (low, high) in _RANGES.items():
            value = getattr(self, name)
            for number in value if isinstance(value, tuple) else [value]:
                if not (isinstance(number, int) and low <= number <= high):
                    raise InputError(f"{name} must be a whole number from {low} to {high:,}, not {number!r}")
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices:
                raise InputError(f"{name} must be one of {', '.join(choices)}, not {getattr(self, name)!r}")
        for name, number in ("lr", self.lr), ("clip", self.clip):
            if not 0 < number < math.inf:
                raise InputError(f"{name} must be a positive number, not {number}")


def choose_settings(architectures: Mapping[str, Mapping[str, Any]], options: Mapping[str, Any]) -> Settings:
    """The user's `options` over the defaults of their architecture, or of the first one.

    An architecture's defaults are fields of `Settings`, and `rates`: a learning rate for each optimiser.
    """
    if unknown := options.keys() - {field.name for field in fields(Settings)}:
        raise InputError(f"unknown setting {min(unknown)!r}")
    arch = options.get("arch", next(iter(architectures)))
    if arch not in architectures:
        raise InputError(f"arch must be one of {', '.join(architectures)}, not {arch!r}")
    chosen = {**architectures[arch], **options, "arch": arch}
    rates = chosen.pop("rates")
    return Settings(**{"lr": rates.get(chosen["optimizer"]), **chosen})
