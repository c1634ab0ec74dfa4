"""Run by `test_devices.py` in a process of its own, since Chainer looks for CuPy only as it is imported."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cupy
import numpy as np
import pytest

import chainer_nlp
from benchmarks import device_checks
from chainer_nlp.training.optimizer import FusedOptimizer
from tests.own.networks import ElmanLM

MODELS = pytest.mark.parametrize("name", device_checks.models(1))


@pytest.mark.parametrize(
    "misuse",
    [
        np.asarray,
        np.tanh,
        lambda x: x + np.ones(2),
        lambda x: np.ones(2) * x,
        lambda x: x[np.arange(2)],
        lambda x: x.take(0, mode="clip"),
    ],
)
def test_the_stand_in_is_strict(misuse):
    with pytest.raises(TypeError):
        misuse(cupy.ones(2))


@MODELS
def test_each_model_matches_the_cpu_and_loads_on_the_other_device(name):
    check = device_checks.check_model(name, "cuda", count=48)
    assert check.passed, check


def test_the_crf_functions_match_the_cpu():
    check = device_checks.check_crf_functions("cuda")
    assert check.passed, check


@MODELS
def test_a_step_makes_as_many_copies_however_long_its_sentences_are(name, monkeypatch):
    update, steps = FusedOptimizer.update, []

    def counted(*arguments, **keywords):
        cupy.traffic.clear()
        loss = update(*arguments, **keywords)
        steps.append((cupy.traffic["up"], cupy.traffic["down"]))
        return loss

    monkeypatch.setattr(FusedOptimizer, "update", counted)
    device_checks.models(24)[name][0](device="cuda", hidden=4, epochs=1, batch_size=2)
    assert len(steps) > 10
    assert len(set(steps[1:])) == 1


def test_the_commands_take_a_device_and_a_run_resumes_on_the_other(cli, pairs, monkeypatch):
    Path("text").write_text("\n".join(pairs[1]))

    def stop(*_):
        raise KeyboardInterrupt

    for first, then in ("cuda", "cpu"), ("cpu", "cuda"):
        with pytest.raises(KeyboardInterrupt):
            chainer_nlp.train_language_model(
                pairs[1], "model", device=first, hidden=8, embed=8, epochs=2, on_epoch=stop
            )
        assert cli(f"lm train text model --resume --device {then}").status == 0
    cupy.traffic.clear()
    scores = [float(cli(f"lm score model --device {name}", stdin=b"i am\n").out) for name in ("cpu", "cuda:0")]
    assert scores[0] == pytest.approx(scores[1], abs=1e-4)
    assert cupy.traffic["up"] > 0
    assert cli("lm score model --device cuda:3").refused("cannot use cuda:3", "invalid device ordinal")


@MODELS
def test_a_model_computes_on_its_own_device_from_any_thread(name):
    train, decode = device_checks.models(24)[name]
    with cupy.cuda.Device(0):
        model = train(device="cuda:1", hidden=4, epochs=1)
        expected = decode(model)
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(decode, model).result() == expected


def test_a_users_network_trains_as_on_the_cpu(pairs):
    models = [
        chainer_nlp.train_language_model(pairs[1][:30], arch=ElmanLM, epochs=2, device=name) for name in ("cpu", "cuda")
    ]
    assert models[0].score(pairs[1][:5]) == pytest.approx(models[1].score(pairs[1][:5]), rel=1e-4)
    assert models[0].generate(3, seed=1) == models[1].generate(3, seed=1)
