"""What defines a neural model and its training. Stored in the model file."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from chainer_nlp.errors import InputError

CHOICES = {
    "optimizer": ("sgd", "adagrad", "adam"),
    "schedule": ("constant", "linear"),
    "tokenizer": ("auto", "space", "char", "subword"),
}
_WHOLE_NUMBERS = {
    "vocab": (4, 10_000_000),
    "embed": (1, 16_384),
    "hidden": (1, 16_384),
    "layers": (1, 32),
    "epochs": (1, 1_000_000),
    "patience": (0, 1_000_000),
    "batch_size": (1, 1_000_000),
    "bptt": (0, 10_000),
    "order": (1, 64),
    "context": (1, 100),
    "seed": (0, 2**63),
}
_SHARES = "dropout", "hide_rare", "label_smoothing", "warmup", "weight_decay"
_PAIRS = "vocab", "embed", "tokenizer"  # source and target
_FOR_EVERY_ARCHITECTURE = {"arch", "lr", "schedule", "warmup", "weight_decay", "patience", "batch_size", "clip", "seed"}


@dataclass(frozen=True)
class Settings:
    arch: str
    vocab: tuple[int, int]  # at most this many entries, the three symbols included
    embed: tuple[int, int]
    hidden: int
    optimizer: str
    lr: float  # for a loss summed over words and averaged over the batch's sentences
    epochs: int | None = None  # None: to be chosen from the size of the corpus
    patience: int | None = 0  # epochs without a better dev figure before stopping; 0: run on, and keep the last
    cool_down: bool = False  # in place of stopping, go back to the best epoch and bring the rate down to zero
    tokenizer: tuple[str, str] = ("space", "space")
    layers: int = 1
    tie: bool = False
    dropout: float = 0
    label_smoothing: float = 0
    hide_rare: float = 0  # how often a language model sees a word that occurs once as <unk>
    bptt: int = 0  # words of running text a step; 0: separate sentences
    order: int = 1  # of a CRF layer
    context: int = 3  # characters on each side of a gap
    schedule: str = "constant"
    warmup: float = 0  # the share of all steps over which the rate rises from zero
    weight_decay: float = 0
    batch_size: int = 64
    clip: float = 10.0
    seed: int = 1

    def rate_at(self, step: int, steps: int) -> float:
        rising = min(1, (step + 1) / (self.warmup * steps + 1))
        return self.lr * rising * (1 - step / steps if self.schedule == "linear" else 1)

    def __post_init__(self) -> None:
        for name in _PAIRS:
            value = getattr(self, name)
            object.__setattr__(self, name, tuple(value) if isinstance(value, tuple | list) else (value, value))
            if len(getattr(self, name)) != 2:
                raise InputError(f"{name} takes one value or two, not {value}")
        for field in fields(self):
            value = getattr(self, field.name)
            for each in value if field.name in _PAIRS else [value]:
                if wanted := _unmet(field.name, each):
                    raise InputError(f"{field.name} must be {wanted}, not {each!r}")


def _unmet(name: str, value: Any) -> str | None:
    """What the value would have to be, if it is not."""
    if name in _WHOLE_NUMBERS and not (value is None and name in ("epochs", "patience")):
        low, high = _WHOLE_NUMBERS[name]
        return None if isinstance(value, int) and low <= value <= high else f"a whole number from {low} to {high:,}"
    if name in CHOICES and value not in CHOICES[name]:
        return f"one of {', '.join(CHOICES[name])}"
    if name in _SHARES and not 0 <= value < 1:
        return "at least 0 and below 1"
    return "a positive number" if name in ("lr", "clip") and not 0 < value < math.inf else None


def choose_settings(architectures: Mapping[str, Mapping[str, Any]], options: Mapping[str, Any]) -> Settings:
    """The user's `options` over the defaults of their architecture, or of the first one.

    An architecture's defaults name the fields of `Settings` that it uses, and `rates`: one for each optimiser.
    """
    arch = options.get("arch", next(iter(architectures)))
    if not isinstance(arch, str) or arch not in architectures:
        raise InputError(f"arch must be one of {', '.join(architectures)}, not {arch!r}")
    defaults = dict(architectures[arch])
    rates = defaults.pop("rates")
    if unknown := options.keys() - defaults.keys() - _FOR_EVERY_ARCHITECTURE:
        raise InputError(f"the {arch} model has no setting {min(unknown)!r}")
    for name in _PAIRS:
        if isinstance(options.get(name), tuple | list) and not isinstance(defaults.get(name), tuple):
            raise InputError(f"the {arch} model takes one value for {name}, not {options[name]}")
    chosen = {**defaults, **options, "arch": arch}
    return Settings(**{"lr": rates.get(chosen["optimizer"]), **chosen})
