"""An entry in a task's table of architectures, and the settings that a user's options make of it."""

import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, TypeAlias

from chainer_nlp.errors import InputError, Refusal
from chainer_nlp.training.settings import PAIRS, Settings

OWN = "own:"  # begins the name of an architecture that is a user's class
_OF_EVERY_NETWORK = (
    "lr",
    "schedule",
    "warmup",
    "weight_decay",
    "average",
    "patience",
    "batch_size",
    "clip",
    "seed",
    "precision",
)
_OWN_RATES = {"sgd": 0.1, "adagrad": 0.05, "adam": 0.003}


@dataclass(frozen=True)
class Architecture:
    """A kind of model. A table of these imports nothing heavy, so that `--help` can read it.

    Attributes:
        implementation: its class, or where that is, as "module:Class" under `chainer_nlp`.
        defaults: the settings that it takes. A network's are fields of `Settings`; it also takes those of training.
            A default that is a pair, for source and target, allows the user a pair.
        rates: a network's learning rate for each optimiser. Other models have none.
        enough: how many words or pairs it should see, which sets the epochs if their default is None.
        tied: settings that can only equal another, as {"embed": "hidden"}.
        is_float32: whether it always trains in float32, as the article's models do.
        gentleness: the share of its learning rate at which it goes on from a finished model.
    """

    implementation: str | type
    defaults: Mapping[str, Any]
    rates: Mapping[str, float] = field(default_factory=dict)
    enough: int = 0
    tied: Mapping[str, str] = field(default_factory=dict)
    is_float32: bool = False
    gentleness: float = 0.2

    @property
    def is_network(self) -> bool:
        return bool(self.rates)

    def resolve(self) -> Any:
        if isinstance(self.implementation, str):
            return pkgutil.resolve_name(f"chainer_nlp.{self.implementation}")
        return self.implementation

    def all_defaults(self) -> dict[str, Any]:
        if not self.is_network:
            return dict(self.defaults)
        usual = {name: getattr(Settings, name) for name in _OF_EVERY_NETWORK}
        return {**usual, "lr": self.rates[self.defaults["optimizer"]], **self.defaults}

    def settings(self, name: str, options: Mapping[str, Any]) -> Settings:
        """A network's: the `options` over its defaults."""
        defaults = self.all_defaults()
        given = {key: value for key, value in options.items() if key != "arch"}
        for key, other in self.tied.items():
            if key in given and given.pop(key) != given.get(other, defaults[other]):
                raise InputError(f"the {name} model's {key} is always its {other}; set {other}, not {key}")
        if unknown := given.keys() - defaults.keys():
            raise InputError(f"the {name} model has no setting {min(unknown)!r}")
        for key in given.keys() & PAIRS:
            if isinstance(given[key], tuple | list) and not isinstance(defaults[key], tuple):
                raise InputError(f"the {name} model takes one value for {key}, not {given[key]}")
        if self.is_float32 and (precision := given.pop("precision", "auto")) not in ("auto", "float32"):
            raise InputError(f"the {name} model always trains in float32, not {precision}")
        if "optimizer" in given and "lr" not in given:
            given["lr"] = self.rates.get(given["optimizer"], defaults["lr"])
        chosen = {**defaults, **given}
        own = {key: chosen.pop(key) for key in sorted(chosen.keys() - {each.name for each in fields(Settings)})}
        return Settings(name, **chosen, used=list(defaults) if name.startswith(OWN) else (), own=own)


Architectures: TypeAlias = Mapping[str, Architecture]  # by name; the first is the default


def choose(table: Architectures, arch: Any, own: Architecture | None = None) -> tuple[str, Architecture]:
    """By name; None is the default. A class is the user's, and takes its settings over those of the task's `own`."""
    if isinstance(arch, type) and own is not None:
        if not issubclass(arch, base := own.resolve()):
            raise InputError(f"arch must be a subclass of {base.__name__}, which {arch.__name__} is not")
        defaults = {**own.defaults, **getattr(arch, "defaults", {})}
        return OWN + arch.__name__, Architecture(arch, defaults, own.rates, own.enough)
    name = next(iter(table), None) if arch is None else arch
    if isinstance(name, str) and name.startswith(OWN) and own is not None:
        raise Refusal(f"this model's network is the class {name.removeprefix(OWN)}; pass that as arch= in Python")
    if not isinstance(name, str) or name not in table:
        raise InputError(f"arch must be {'one of ' + ', '.join(table) if table else 'a class'}, not {name!r}")
    return name, table[name]


def users_own(base: str | type, enough: int = 0, **defaults: Any) -> Architecture:
    """What a task offers to users' subclasses of `base`."""
    training = {"epochs": None, "patience": None, "optimizer": "adam", "schedule": "linear", "warmup": 0.03}
    return Architecture(base, {**training, **defaults}, _OWN_RATES, enough)


def class_of(settings: Settings, table: Architectures, arch: type | None, own: Architecture) -> Any:
    """The class of a network with these settings. The user supplies one of their own as `arch`."""
    if arch is not None and not settings.arch.startswith(OWN):
        raise Refusal(f"this model's network is the built-in {settings.arch}; leave arch= out")
    return choose(table, arch or settings.arch, own)[1].resolve()
