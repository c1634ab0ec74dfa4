import errno
import os
from pathlib import Path

import numpy as np
import pytest

from chainer_nlp import InputError
from chainer_nlp.store import model_file
from chainer_nlp.store.model_file import StoredModel, read_model, write_model

MODEL = StoredModel("mt", {"words": ["猫"]}, {"a/W": np.arange(6.0).reshape(2, 3)})


def is_intact(model):
    return (model.task, model.header) == ("mt", MODEL.header) and str(model.arrays) == str(MODEL.arrays)


def test_no_truncation_or_flipped_bit_loads_as_another_model():
    write_model("model", MODEL)
    data = Path("model").read_bytes()
    assert is_intact(read_model("model"))
    for place in range(len(data)):
        Path("cut").write_bytes(data[:place])
        with pytest.raises(InputError, match="cut: not a chainer_nlp model, or a damaged one"):
            read_model("cut")
        Path("flipped").write_bytes(data[:place] + bytes([data[place] ^ 0x41]) + data[place + 1 :])
        try:
            model = read_model("flipped")
        except InputError:
            continue
        assert is_intact(model)


def test_wrong_task_and_newer_version_are_named(monkeypatch):
    write_model("model", MODEL)
    with pytest.raises(InputError, match="for `mt` commands, not `lm`"):
        read_model("model", "lm")
    monkeypatch.setattr(model_file, "FORMAT_VERSION", 0)
    with pytest.raises(InputError, match="too new"):
        read_model("model")


def test_a_full_disk_leaves_the_old_model_and_no_litter(monkeypatch):
    write_model("model", MODEL)

    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(InputError, match="model: cannot write there: No space"):
        write_model("model", StoredModel("lm", {}))
    assert is_intact(read_model("model"))
    assert os.listdir() == ["model"]
