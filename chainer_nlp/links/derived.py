"""What a layer derives from its weights for decoding, such as a packed matrix, and keeps for as long as they stand."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

import chainer

from chainer_nlp.kernels.products.panels import PackedMatrix, pack_weights
from chainer_nlp.kernels.runtime import dispatch

Value = TypeVar("Value")

# Within a model's decoding, this entry of Chainer's configuration identifies its weights. Elsewhere it is None,
# and nothing derived is used: a caller may have changed them.
chainer.global_config.weights_stamp = None


class Derived(Generic[Value]):
    def __init__(self) -> None:
        self._kept: tuple[Any, Value | None] = None, None

    def get(self, derive: Callable[[], Value]) -> Value | None:
        if (stamp := chainer.config.weights_stamp) is None:
            return None
        kept = self._kept
        if kept[0] != stamp:
            kept = self._kept = stamp, derive()
        return kept[1]

    def __reduce__(self) -> Any:
        return type(self), ()


class PackedWeights(Derived[PackedMatrix]):
    def of(self, W: chainer.Variable, blocks: int = 1) -> PackedMatrix | None:
        return self.get(lambda: pack_weights(W.array, blocks)) if dispatch.device_for(W.array) == "cpu" else None
