from pathlib import Path

import pytest

import chainer_nlp
from chainer_nlp.mt.train import TranslationTask
from chainer_nlp.training.optimizer import FusedOptimizer


@pytest.fixture
def train(pairs, monkeypatch):
    """With given dev figures. Returns the model, and the rate of each epoch's one step."""

    def run(bleu, losses, path=None, **options):
        def figures(task):
            epoch = len(task.model.history)
            return {"dev_loss": losses[epoch], "dev_bleu": bleu[epoch]}

        def update(optimizer, *arguments, **keywords):
            rates.append(optimizer.lr)
            return real(optimizer, *arguments, **keywords)

        rates, real, some = [], FusedOptimizer.update, [side[:9] for side in pairs]
        with monkeypatch.context() as patch:
            patch.setattr(TranslationTask, "dev_figures", figures)
            patch.setattr(FusedOptimizer, "update", update)
            settings = {"hidden": 4, "embed": 4, "epochs": 16, "lr": 1, "warmup": 0, **options}
            return chainer_nlp.train_translator(*some, path, dev=some, **settings), rates

    return run


PEAK = [1, 2, 3, 4, 5, 6, *[0] * 10]


def test_a_noisy_score_does_not_stop_a_run_whose_loss_still_falls(train):
    assert len(train(PEAK, range(16, 0, -1))[0].history) == 16


def test_by_default_a_stale_run_goes_back_and_cools_down(train):
    model, rates = train(PEAK, [-x for x in PEAK])
    assert len(model.history) == 6 + 4 + 3
    assert rates[10:] == pytest.approx([(1 - 6 / 16) * share for share in (1, 2 / 3, 1 / 3)])


def test_a_given_patience_or_a_constant_rate_just_stops(train):
    for options in {"patience": 4}, {"schedule": "constant"}:
        assert len(train(PEAK, [-x for x in PEAK], **options)[0].history) == 10


@pytest.mark.parametrize("epoch", [10, 11])
def test_cooling_down_resumes_exactly(epoch, train):
    def stop(_, figures):
        if figures["epoch"] == epoch:
            raise KeyboardInterrupt

    figures = [*PEAK[:12], 9], [-x for x in PEAK]
    train(*figures, "unbroken")
    with pytest.raises(KeyboardInterrupt):
        train(*figures, "model", on_epoch=stop)
    train(*figures, "model", resume=True)
    assert Path("model").read_bytes() == Path("unbroken").read_bytes()
