"""Real `mpiexec`, on loopback."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest

import chainer_nlp
from chainer_nlp.demos.datasets import DATA
from chainer_nlp.store.model_file import read_model

CHUNKS = DATA / "sample_chunking"
CRFPP = Path(__file__).parents[1] / "reference" / "crfpp" / "cutoff_shared_names"
SMALL = "--hidden 8 --epochs 2 --batch-size 17"  # of 120 sentences, so the last batch leaves a rank with none


def job(words, size=2):
    launcher = [Path(sys.executable).with_name("mpiexec"), "-launcher", "fork", "-hosts", "127.0.0.1", "-n", size]
    return list(map(str, [*launcher, sys.executable, "-m", "chainer_nlp", *words]))


def mpiexec(words, size=2):
    words = words.split() if isinstance(words, str) else words
    return subprocess.run(job(words, size), capture_output=True, text=True, timeout=120, stdin=subprocess.DEVNULL)


@pytest.fixture(autouse=True)
def _files(pairs, _isolated):
    for name, lines in zip(("ja", "en"), pairs, strict=True):
        Path(name).write_text("\n".join(lines), "utf-8")


def assert_same_arrays(first, second, tolerance):
    ours, theirs = read_model(first).arrays, read_model(second).arrays
    assert ours.keys() == theirs.keys()
    for name in ours:
        np.testing.assert_allclose(ours[name], theirs[name], atol=tolerance, err_msg=name)


@pytest.mark.parametrize(
    "command",
    [
        "mt train ja en {} --arch encdec --clip 1 --dev ja en",
        "mt train ja en {} --embed 8 --optimizer sgd",
        "lm train en {} --embed 8 --bptt 5 --clip 0.5",
        "seg train ja {} --arch bilstm-crf --embed 8 --optimizer sgd",
    ],
)
def test_two_ranks_train_the_network_that_one_does(command, cli):
    alone, together = cli(f"{command.format('one')} {SMALL}"), mpiexec(f"{command.format('two')} {SMALL}")
    assert together.returncode == 0, together.stderr
    assert "2 ranks; their shares of each batch are 9, 8." in together.stderr
    assert re.findall(r"epoch \d/2  loss \d\.\d\d", together.stderr) == re.findall(
        r"epoch \d/2  loss \d\.\d\d", alone.err
    )
    assert_same_arrays("one", "two", 1e-4 if "encdec" in command else 3e-3)  # the others round to 16 bits
    assert {path.name for path in Path().iterdir()} == {"ja", "en", "one", "two"}


@pytest.mark.parametrize(
    ("words", "size"),
    [
        (["crf", "learn", "-f", 2, "-i", 15, CHUNKS / "template", CHUNKS / "train.tsv"], 2),
        (["crfpp", "learn", "-a", "CRF-L1", "-m", 15, CRFPP / "template", CRFPP / "train"], 3),
    ],
    ids=["Pocket CRF", "CRF++"],
)
def test_ranks_train_the_crf_that_one_does(words, size, cli):
    alone, together = cli([*words, "-e", 0, "one"]), mpiexec([*words, "-e", 0, "two"], size)
    assert together.returncode == 0, together.stderr
    assert re.search(rf"{size} ranks; their shares are (\d+, )+\d+ sentences", together.stdout)
    assert re.findall("iter.*", together.stdout)[:15] == re.findall("iter.*", alone.out)
    one, two = ({str(key): w for w, *key in chainer_nlp.load(name).weights()} for name in ("one", "two"))
    assert one == pytest.approx(two, abs=1e-8)


def kill_a_rank_at(words, beginning):
    with subprocess.Popen(job(words), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        next(line for line in process.stdout if line.startswith(beginning))
        children = psutil.Process(process.pid).children(recursive=True)
        next(child for child in children if child.environ().get("PMI_RANK") == "1").kill()
        assert process.communicate(timeout=60)[0].strip()
    assert process.returncode != 0
    assert not Path("model").exists()


def test_a_killed_rank_ends_the_job_and_it_resumes_exactly():
    command = "lm train en {} --embed 8 --hidden 8 --bptt 3 --epochs 25 --batch-size 8"
    kill_a_rank_at(command.format("model").split(), "epoch 2/")
    assert mpiexec(command.format("model") + " --resume").returncode == mpiexec(command.format("whole")).returncode == 0
    assert Path("model").read_bytes() == Path("whole").read_bytes()


def test_a_killed_crf_job_resumes_to_the_same_optimum(cli):
    words = ["crf", "learn", "-c", 100, "-e", 1e-9, CHUNKS / "template", CHUNKS / "train.tsv"]
    whole = cli([*words, "whole"]).out
    kill_a_rank_at([*words, "model"], "iter: 2 ")
    assert cli([*words, "model", "--resume", "-c", 3]).refused("settings have changed")
    resumed = mpiexec([*words, "model", "--resume"]).stdout
    ours, theirs = (float(re.findall(r"obj: (\S+)", log)[-1]) for log in (resumed, whole))
    assert ours == pytest.approx(theirs, rel=1e-5)
    assert not Path("model.checkpoint").exists()


@pytest.mark.parametrize(
    ("command", "cause"),
    [("lm train missing model", "missing: No such file"), ("lm train en model --arch ngram", "without mpiexec")],
)
def test_an_error_is_told_once(command, cause):
    done = mpiexec(command)
    assert (done.returncode != 0, done.stderr.count(cause), "Traceback" in done.stderr) == (True, 1, False)


def test_an_error_on_one_rank_alone_ends_the_job():
    command = job(["lm", "train", "en", "model"], size=1)
    command += [":", *command[5:-2], "missing", "model"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode != 0
    assert "missing: No such file or directory (rank 1)" in done.stderr


def test_mpiexec_inside_a_slurm_step_of_one_task_is_one_job(monkeypatch):
    monkeypatch.setenv("SLURM_STEP_NUM_TASKS", "1")
    assert "2 ranks" in mpiexec(f"lm train en model --arch rnn {SMALL}").stderr


def test_slurm_tasks_that_cannot_meet_are_an_error(monkeypatch):
    monkeypatch.setenv("SLURM_STEP_NUM_TASKS", "4")
    done = subprocess.run(
        [sys.executable, "-m", "chainer_nlp", "lm", "train", "en", "model"], capture_output=True, text=True
    )
    assert (done.returncode, "SLURM_STEP_NUM_TASKS is 4" in done.stderr, Path("model").exists()) == (1, True, False)
