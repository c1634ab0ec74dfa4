import chainer
import numpy as np
import pytest

from chainer_nlp import EncoderDecoder
from chainer_nlp.links.weights import weights_of
from chainer_nlp.training.optimizer import FusedOptimizer


@pytest.mark.parametrize(
    ("name", "theirs"),
    [
        ("sgd", chainer.optimizers.SGD),
        ("adagrad", chainer.optimizers.AdaGrad),
        ("adam", chainer.optimizers.Adam),
    ],
)
def test_steps_equal_chainers_though_rows_go_untouched(name, theirs, form, rng):
    ours_model, their_model = (EncoderDecoder(30, 30, 5, 6, 7) for _ in range(2))
    ours, reference = FusedOptimizer(name, 0.05, clip=2).setup(ours_model), theirs(0.05).setup(their_model)
    reference.add_hook(chainer.optimizer_hooks.GradientClipping(2))
    for _ in range(6):
        batch = rng.integers(30, size=(2, 3, 4)).tolist()
        ours.update(ours_model, *batch, divisor=3)
        reference.update(lambda *batch: their_model(*batch) / 3, *batch)
    for key, array in weights_of(ours_model).items():
        np.testing.assert_allclose(array, weights_of(their_model)[key], atol=1e-4)
