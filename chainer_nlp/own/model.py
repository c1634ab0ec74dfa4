"""A user's trained Chain, with its settings and history."""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any, Self

import chainer

from chainer_nlp.errors import InputError
from chainer_nlp.links.weights import weights_of
from chainer_nlp.store.model_file import StoredModel
from chainer_nlp.text.arguments import listed
from chainer_nlp.training.architecture import class_of, users_own
from chainer_nlp.training.model import NeuralModel, Weights
from chainer_nlp.training.own_networks import constructed
from chainer_nlp.training.settings import Settings

TASK = "own"
USERS_OWN = users_own(chainer.Link, epochs=10)


class TrainedNetwork(NeuralModel):
    """What `train_network` returns, and `load` given the class. The Chain itself is `network`."""

    def __init__(self, arch: type | None, settings: Settings, weights: Weights, first: Sequence[Any] = ()) -> None:
        """A new network is tried on its `first` examples."""
        network_class = class_of(settings, {}, arch, USERS_OWN)
        trial = (lambda network: summed_loss(network, first)) if first else None
        self.build(lambda _: constructed(lambda: network_class(settings), settings.seed, trial), settings, weights)

    def evaluate(self, examples: Iterable[Any]) -> dict[str, float]:
        """The mean `loss` of some examples, with no dropout."""
        if not (rows := listed(examples, "examples", "a list of examples")):
            raise InputError("there is no example to evaluate on")
        size = self.settings.batch_size
        batches = [rows[first : first + size] for first in range(0, len(rows), size)]
        total = self.decoding(lambda network: sum(float(summed_loss(network, batch).array) for batch in batches))
        return {"loss": total / len(rows)}

    def stored(self) -> StoredModel:
        header = {"settings": dataclasses.asdict(self.settings), "history": self.history}
        return StoredModel(TASK, header, weights_of(self.private_network))

    @classmethod
    def from_stored(cls, stored: StoredModel, arch: type | None = None) -> Self:
        model = cls(arch, Settings(**stored.header["settings"]), stored.arrays)
        model.history = stored.header["history"]
        return model


def summed_loss(network: chainer.Link, batch: Sequence[Any]) -> chainer.Variable:
    if not (isinstance(loss := network(batch), chainer.Variable) and loss.ndim == 0):
        raise InputError(f"{type(network).__name__}.forward must return the batch's summed loss, as a scalar Variable")
    return loss
