import numpy as np
import pytest

import chainer_nlp
from chainer_nlp.training.optimizer import FusedOptimizer

SMALL = {"hidden": 8, "embed": 8, "epochs": 5, "batch_size": 30, "lr": 0.05}  # 20 steps


def test_the_model_is_the_running_average_of_the_same_steps(pairs, monkeypatch):
    update, steps = FusedOptimizer.update, []

    def recording(self, *args, **kwargs):
        loss = update(self, *args, **kwargs)
        steps.append(self.target.words.table.W.array.copy())
        return loss

    with monkeypatch.context() as patch:
        patch.setattr(FusedOptimizer, "update", recording)
        chainer_nlp.train_language_model(pairs[1], patience=0, **SMALL)
    expected = steps[0]
    for count, weights in enumerate(steps, 1):
        expected = expected + min(1, max(1 / 3, 4 / count)) * (weights - expected)
    averaged = chainer_nlp.train_language_model(pairs[1], patience=0, average=0.15, **SMALL)
    np.testing.assert_allclose(averaged.network.words.table.W.array, expected, atol=1e-6)
    assert not np.allclose(expected, steps[-1], atol=1e-4)


def test_the_dev_figures_and_the_callback_see_the_model_that_is_kept(pairs):
    dev, seen = pairs[1][:9], []
    options = {"dev": dev, "average": 0.3, "on_epoch": lambda model, _: seen.append(model.evaluate(dev)["perplexity"])}
    model = chainer_nlp.train_language_model(pairs[1], **options, **SMALL)
    assert seen == pytest.approx([row["dev_perplexity"] for row in model.history])
    assert model.evaluate(dev)["perplexity"] == pytest.approx(min(seen))
