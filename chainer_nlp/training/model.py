"""What the objects that users load share, where they hold a network. Importing this needs neither Chainer nor Numba."""

from collections.abc import Callable, Mapping
from typing import Any, Self, TypeAlias

import numpy as np

from chainer_nlp.store.scratch import Scratch
from chainer_nlp.training.settings import Settings

Weights: TypeAlias = Mapping[str, np.ndarray] | None  # from a file; None for random ones

_BYTES_A_WEIGHT = 20  # with its gradient, the optimiser's state and a packed copy


class NeuralModel:
    network: Any
    settings: Any
    history: list[dict[str, float]]  # each epoch's figures

    def hold(self, network: Any, settings: Settings | None) -> None:
        self.network, self.settings, self.history = network, settings, []
        self.weights_changed()

    def build(self, make: Callable[[Any], Any], settings: Settings, weights: Weights) -> None:
        """`make(seed)` gives a network. Its size is checked before any of its memory is touched."""
        from chainer_nlp.links.weights import Unfilled, set_weights

        if weights is None:
            free = Scratch().free_bytes()
            remedy = "choose a smaller hidden, embed, vocab or layers"
            make(Unfilled(free // _BYTES_A_WEIGHT, f"training needs more than the {free / 1e9:.1f} GB free; {remedy}"))
            self.hold(make(settings.seed), settings)
        else:
            stored = sum(array.size for array in weights.values())
            self.hold(make(Unfilled(stored, "its settings ask for more weights than it holds")), settings)
            set_weights(self.network, weights)

    def weights_changed(self) -> None:
        """Call this after changing `network`, of whose weights decoding keeps a copy."""
        from chainer_nlp.kernels.panels import PackedWeights

        self._packed: Any = PackedWeights()

    def to_device(self, device: str) -> Self:
        """Compute on "cpu", "cuda" or "cuda:N" from now on."""
        from chainer_nlp.training.devices import find_device

        self.network.to_device(find_device(device))
        self.weights_changed()
        return self
