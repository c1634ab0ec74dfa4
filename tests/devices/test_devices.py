import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.mark.skipif(not shutil.which("c++"), reason="the stand-in builds the kernels with the host's C++ compiler")
def test_everything_runs_on_arrays_as_strict_as_cupys():
    files = sorted(HERE.glob("*_on_strict_arrays.py"))
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider", *files]
    done = subprocess.run(
        command, env={**os.environ, "PYTHONPATH": str(HERE / "strict")}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("command", ["mt train a b model", "lm train a model", "seg train a model --arch ffnn"])
def test_a_gpu_that_is_absent_is_an_error_before_any_file_is_read(command, cli):
    assert cli(f"{command} --device cuda:999").refused("cannot use cuda:999: ")


def test_models_without_a_network_refuse_a_gpu(cli, pairs):
    Path("text").write_text("\n".join(pairs[1]))
    assert cli("lm train text model --arch ngram --device cuda").refused("CPU")
    for group, arch, use in ("lm", "ngram", "score"), ("seg", "crf", "split"):
        cli(f"{group} train text model --arch {arch}")
        assert cli(f"{group} {use} model text --device cuda").refused("cannot use cuda", "CPU only")
