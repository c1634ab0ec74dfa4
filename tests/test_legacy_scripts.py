import re
import sys

import pytest

from chainer_nlp.demos.datasets import DATA
from legacy_samples import encdec, rnnlm, seg_ffnn


@pytest.mark.parametrize(
    ("script", "files"), [(rnnlm, ["train.en"]), (encdec, ["train.ja", "train.en"]), (seg_ffnn, ["train.ja"])]
)
def test_scripts_print_a_falling_loss_each_epoch(script, files, monkeypatch, capsys):
    paths = [str(DATA / "sample_enja" / name) for name in files]
    monkeypatch.setattr(sys, "argv", ["script", *paths, "--sentences", "10", "--hidden", "8", "--epochs", "2"])
    script.main()
    first, second = map(float, re.findall(r"(?:loss|perplexity) ([\d.]+)", capsys.readouterr().out))
    assert second < first


def test_a_missing_file_is_one_line(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["script", "absent"])
    with pytest.raises(SystemExit, match=r"^absent: No such file or directory$"):
        rnnlm.main()
