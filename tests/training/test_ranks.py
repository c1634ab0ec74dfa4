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

LIMITED = """
from chainer_nlp.cli.main import main
from chainer_nlp.store.scratch import Scratch
Scratch.free_bytes = lambda _: 45_000_000
main()
"""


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
        "mt train ja en {} --embed 64 --hidden 64 --optimizer sgd",  # large enough to be summed early
        "lm train en {} --embed 8 --bptt 20 --optimizer sgd --clip 0.5",
        "seg train ja {} --arch bilstm-crf --embed 8 --optimizer sgd",
    ],
)
def test_two_ranks_train_the_network_that_one_does(command, cli):
    command += " --precision float32"  # 16 bits would round each share in its own way
    alone, together = cli(command.format(f"one {SMALL}")), mpiexec(command.format(f"two {SMALL}"))
    assert together.returncode == 0, together.stderr
    assert "2 ranks; their shares of each batch are 9, 8." in together.stderr
    assert re.findall(r"epoch \d/2  loss \d\.\d\d", together.stderr) == re.findall(
        r"epoch \d/2  loss \d\.\d\d", alone.err
    )
    assert_same_arrays("one", "two", 1e-4)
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


def kill_rank(launcher, rank):
    """A rank's own helpers inherit the variable, but are listed after it."""
    children = psutil.Process(launcher.pid).children(recursive=True)
    next(child for child in children if child.environ().get("PMI_RANK") == str(rank)).kill()


def kill_a_rank_at(words, beginning):
    with subprocess.Popen(job(words), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        next(line for line in process.stdout if line.startswith(beginning))
        kill_rank(process, 1)
        assert process.communicate(timeout=60)[0].strip()
    assert process.returncode != 0
    assert not Path("model").exists()


def test_a_killed_rank_ends_the_job_and_it_resumes_exactly():
    command = "lm train en {} --embed 8 --hidden 8 --bptt 10 --epochs 25 --batch-size 32"
    kill_a_rank_at(command.format("model").split(), "epoch 2/")
    assert mpiexec(command.format("model") + " --resume").returncode == mpiexec(command.format("whole")).returncode == 0
    assert Path("model").read_bytes() == Path("whole").read_bytes()


def test_ranks_go_on_from_a_crf_as_one_does_though_some_have_no_sentence(cli):
    Path("few").write_text("\n\n".join((CHUNKS / "train.tsv").read_text().split("\n\n")[-2:]))
    cli(["crf", "train", CHUNKS / "test.tsv", "old"])
    command = "crf train few {} --init old"
    cli(command.format("one"))
    together = mpiexec(command.format("two"), 3)
    assert together.returncode == 0, together.stderr
    assert_same_arrays("one", "two", 1e-2)


def test_a_crf_that_is_too_large_for_one_rank_fits_in_two():
    Path("limited.py").write_text(LIMITED)
    words = ["crf", "learn", "-i", 3, "-d", 100, CHUNKS / "template", CHUNKS / "train.tsv", "model"]
    alone, together = (
        subprocess.run(
            [*job([], size)[:-2], "limited.py", *map(str, words)], capture_output=True, text=True, timeout=120
        )
        for size in (1, 2)
    )
    assert "it would need" in alone.stderr
    assert together.returncode == 0, together.stderr
    assert len(chainer_nlp.load("model").model.w) == sum(
        map(int, re.search(r"(\d+), (\d+) weights", together.stdout).groups())
    )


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
