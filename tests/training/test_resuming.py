import signal
import subprocess
import sys
from pathlib import Path

import pytest

import chainer_nlp
from chainer_nlp import InputError
from chainer_nlp.training.optimizer import FusedOptimizer

SMALL = {"hidden": 8, "epochs": 3, "batch_size": 16}


KINDS = {
    "encdec": {"arch": "encdec"},
    "attention": {"embed": 8, "tokenizer": ("char", "subword"), "dropout": 0.3},
    "rnn": {"arch": "rnn"},
    "lstm": {"embed": 6, "layers": 2},
    "running text": {"embed": 8, "bptt": 7},
    "tagger": {"arch": "bilstm-crf", "embed": 4},
    "bilstm segmenter": {"arch": "bilstm-crf", "embed": 4},
    "ffnn segmenter": {"arch": "ffnn"},
}


@pytest.fixture(params=KINDS)
def train(request, pairs):
    def run(path, lines=slice(None), **options):
        options = options if options.get("resume") else {**SMALL, **KINDS[request.param], **options}
        if request.param in ("encdec", "attention"):
            dev = pairs[0][:5], pairs[1][:5]
            return chainer_nlp.train_translator(pairs[0][lines], pairs[1][lines], path, dev=dev, **options)
        if request.param == "tagger":
            words = [line.split() for line in pairs[1][lines]]
            labels = [["I-X" if t % 3 else "B-X" for t in range(len(row))] for row in words]
            return chainer_nlp.train_tagger(words, labels, path=path, dev=(words[:5], labels[:5]), **options)
        if request.param.endswith("segmenter"):
            return chainer_nlp.train_segmenter(pairs[0][lines], path, dev=pairs[0][:5], **options)
        return chainer_nlp.train_language_model(pairs[1][lines], path, dev=pairs[1][:5], **options)

    return run


@pytest.fixture
def interrupt(train, monkeypatch):
    """Train, and press Ctrl-C in the middle of a step of the second epoch."""

    def run(path, **options):
        update = FusedOptimizer.update

        def pressing(self, *args, **kwargs):
            if self.t == 11:
                signal.raise_signal(signal.SIGINT)
            return update(self, *args, **kwargs)

        with monkeypatch.context() as patch:
            patch.setattr(FusedOptimizer, "update", pressing)
            with pytest.raises(KeyboardInterrupt, match=f"{path}.checkpoint"):
                train(path, **options)

    return run


@pytest.mark.parametrize("optimizer", ["sgd", "adagrad", "adam"])
def test_resuming_after_ctrl_c_gives_the_same_file(optimizer, train, interrupt):
    train("unbroken", optimizer=optimizer)
    interrupt("model", optimizer=optimizer)
    assert len(chainer_nlp.load("model.checkpoint").history) == 1
    assert not Path("model").exists()
    train("model", resume=True)
    assert Path("model").read_bytes() == Path("unbroken").read_bytes()
    assert not Path("model.checkpoint").exists()


def test_an_unfinished_run_and_the_older_model_are_protected(train, interrupt):
    train("model", seed=5)
    older = Path("model").read_bytes()
    with pytest.raises(InputError, match="no unfinished run"):
        train("model", resume=True)
    interrupt("model")
    with pytest.raises(InputError, match=r"unfinished run.*--force"):
        train("model")
    with pytest.raises(InputError, match="the data has changed"):
        train("model", lines=slice(1, None), resume=True)
    with pytest.raises(InputError, match="has hidden 8, and cannot resume with 9"):
        train("model", resume=True, hidden=9)
    assert Path("model").read_bytes() == older
    assert len(train("model", force=True).history) == 3


def test_divergence_keeps_a_good_checkpoint(train):
    with pytest.raises(InputError, match=r"not finite.*model\.checkpoint"):
        train("model", optimizer="sgd", lr=1e38)
    network = chainer_nlp.load("model.checkpoint").network
    assert all(network.xp.isfinite(parameter.array).all() for parameter in network.params())
    assert not Path("model").exists()


def test_resuming_after_a_kill_gives_the_same_file(pairs, cli):
    Path("text").write_text("\n".join(pairs[1]), "utf-8")
    command = "lm train text {} --arch rnn --hidden 8 --epochs 60 --batch-size 8"
    arguments = [sys.executable, "-m", "chainer_nlp", *command.format("model").split()]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith("epoch 2/"))
        process.kill()
    assert cli(command.format("model") + " --resume").status == cli(command.format("unbroken")).status == 0
    assert Path("model").read_bytes() == Path("unbroken").read_bytes()
