"""What the objects that users load share, where they hold a network. Importing this needs neither Chainer nor Numba."""

from typing import Any, Self

from chainer_nlp.training.settings import Settings


class NeuralModel:
    network: Any
    settings: Any
    history: list[dict[str, float]]  # each epoch's figures

    def hold(self, network: Any, settings: Settings | None) -> None:
        self.network, self.settings, self.history = network, settings, []
        self.weights_changed()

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
