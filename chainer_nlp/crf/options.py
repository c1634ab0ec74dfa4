"""How a template CRF is trained. The comments give `crf_learn`'s flags."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from chainer_nlp.errors import InputError

ALGORITHMS = "lbfgs", "perceptron", "passive-aggressive", "l1"  # -a 0 to -a 3
MAX_DEPTH = 1000


@dataclass(frozen=True)
class Options:
    algorithm: str = "lbfgs"
    c: float = 1.0  # -c: the larger, the weaker the penalty
    threshold: int = 0  # -f
    select: float = 0.0  # -l
    iterations: int = 10_000  # -i
    tolerance: float = 1e-4  # -e
    depth: int = 5  # -d
    on_disk: bool = False  # -m 1
    real_valued: bool | None = None  # None: decided by the data

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Self:
        if unknown := options.keys() - cls.__annotations__.keys():
            raise InputError(f"the crf model has no setting {min(unknown)!r}")
        return cls(**options)

    def __post_init__(self) -> None:
        rules = {
            f"the algorithm must be one of {', '.join(ALGORITHMS)}": self.algorithm in ALGORITHMS,
            "-c must be a positive number": 1e-30 < self.c < math.inf,
            "-f cannot be negative": self.threshold >= 0,
            "-l must be 0 or a positive number": self.select == 0 or 1e-30 < self.select < math.inf,
            "-i must be at least 1": self.iterations >= 1,
            "-e cannot be negative": self.tolerance >= 0,
            f"-d must be from 1 to {MAX_DEPTH}": 1 <= self.depth <= MAX_DEPTH,
            "-l selects by L1 and then retrains, while -a 3 is L1 alone; give one": not (
                self.select and self.algorithm == "l1"
            ),
        }
        for rule, holds in rules.items():
            if not holds:
                raise InputError(rule)

    @property
    def is_online(self) -> bool:
        return self.algorithm in ("perceptron", "passive-aggressive")
