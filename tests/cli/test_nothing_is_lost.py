"""Real processes, real signals and real write errors."""

import os
import resource
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import chainer_nlp
from tests.store.test_released_models import FOLDER

PROGRAM = [sys.executable, "-m", "chainer_nlp"]
CHUNKS = Path(__file__).parents[2] / "data" / "sample_chunking"
OLD = (FOLDER / "lm-ngram.v1").read_bytes()


@pytest.fixture(autouse=True)
def _files(pairs, _isolated):
    Path("text").write_text("\n".join(pairs[1]), "utf-8")
    Path("model").write_bytes(OLD)


def start(command, program=PROGRAM, **options):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    return subprocess.Popen(
        [*program, *map(str, command.split() if isinstance(command, str) else command)], text=True, **streams
    )


def finish(process):
    with process:
        out, err = process.communicate(timeout=120)
    return process.returncode, out, err


@pytest.mark.parametrize(
    "moment", ["numpy.lib.format.write_array", "zipfile.ZipFile.close", "os.fsync", "pathlib.Path.replace"]
)
def test_a_kill_while_saving_leaves_the_old_model(moment):
    dying = f"mock.patch({moment!r}, lambda *a, **k: os.kill(os.getpid(), 9)).start()"
    script = (
        f"import os, chainer_nlp; from unittest import mock; m = chainer_nlp.load('model'); {dying}; m.save('model')"
    )
    assert finish(start([], [sys.executable, "-c", script]))[0] == -signal.SIGKILL
    assert Path("model").read_bytes() == OLD
    for litter in Path().glob(".model.*"):
        os.utime(litter, (0, 0))
    chainer_nlp.load("model").save("model")
    assert sorted(os.listdir()) == ["model", "text"]


@pytest.mark.parametrize("command", ["lm train text model --arch ngram", "lm train text model --arch rnn"])
def test_a_full_disk_leaves_the_old_model(command):
    status, _, err = finish(start(command, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))))
    assert (status, "cannot write there" in err.splitlines()[-1]) == (1, True)
    assert (Path("model").read_bytes(), sorted(os.listdir())) == (OLD, ["model", "text"])


def test_output_to_a_full_disk_is_an_error():
    with open("/dev/full", "w") as full:
        status, _, err = finish(start("lm score model text", stdout=full))
    assert (status, err.splitlines()[-1]) == (1, "chainer-nlp: output: No space left on device")


def test_ctrl_c_saves_the_run_and_leaves_the_old_model():
    process = start("lm train text model --arch rnn --hidden 8 --epochs 100000")
    next(line for line in process.stderr if line.startswith("epoch 1/"))
    process.send_signal(signal.SIGINT)
    status, _, err = finish(process)
    assert (status, err.endswith("pass --resume to go on\n"), Path("model").read_bytes()) == (130, True, OLD)
    assert chainer_nlp.load("model.checkpoint").history


def test_a_closed_pipe_is_quiet_and_costs_no_model():
    Path("long").write_text("a cat\n" * 100_000)
    for command, status in (
        ("lm score model long", 141),
        (["crf", "learn", CHUNKS / "template", CHUNKS / "train.tsv", "crf"], 0),
    ):
        with start(command) as process:
            process.stdout.readline()
            process.stdout.close()
            assert ("Error" in process.stderr.read(), process.wait()) == (False, status)
    assert chainer_nlp.load("crf").labels


@pytest.mark.parametrize(
    "command",
    [
        "lm train text text", "mt train text text text", "seg train text text", "crf train text text",
        "crf learn text text text", "crfpp learn text text text", "crfpp learn -C text text",
        "crf test model text text", "crf test model text link",
        "crf test model text model", "crfpp test -m model -o text text",
    ],
)  # fmt: skip
def test_an_output_that_is_an_input_is_refused(command, cli):
    before = Path("text").read_bytes()
    Path("link").symlink_to("text")
    assert cli(command).refused("choose another name")
    assert (Path("text").read_bytes(), Path("model").read_bytes()) == (before, OLD)


SUM_ROWS = """
import sys, numpy
from chainer_nlp.kernels.nn import lookup
for dtype in sys.argv[1:]:
    assert lookup.take(numpy.arange(6, dtype=dtype).reshape(3, 2), numpy.array([[2, 1]])).tolist() == [[6, 8]]
print(lookup.__file__)
"""


def sum_rows(*dtypes, **variables):
    return start(dtypes, [sys.executable, "-c", SUM_ROWS], env={**os.environ, **variables})


def test_runs_share_a_compilation_cache_even_a_damaged_one():
    runs = [sum_rows(*dtypes, NUMBA_CACHE_DIR="cache") for dtypes in ("fd", "df")]
    assert [finish(run)[::2] for run in runs] == [(0, "")] * 2
    entries = sorted(Path("cache").rglob("*.nbc"))
    assert len(entries) == 2
    entries[0].write_bytes(entries[0].read_bytes()[:100])
    whole = entries[1].read_bytes()
    entries[1].write_bytes(whole[:4096] + bytes(4096) + whole[8192:])
    assert finish(sum_rows(*"fd", NUMBA_CACHE_DIR="cache"))[::2] == (0, "")


def test_it_needs_neither_a_writable_install_nor_a_cache():
    shutil.copytree(Path(chainer_nlp.__file__).parent, "chainer_nlp", ignore=shutil.ignore_patterns("__pycache__"))
    before = set(Path().rglob("*"))
    status, out, _ = finish(sum_rows("f", NUMBA_CACHE_DIR="text/impossible", PYTHONDONTWRITEBYTECODE="1"))
    assert (status, Path(out.strip()).is_relative_to(Path.cwd()), set(Path().rglob("*"))) == (0, True, before)


@pytest.mark.parametrize("redirection", ["> /dev/full", ">&-", "2>&-", "> /dev/full 2>&1", "| true"])
def test_no_output_stream_costs_the_model(redirection):
    Path("template").write_text("%x[0,0]%y[0]")
    Path("columns").write_text("a X\nb Y\n")
    commands = (
        "mt train text text mt --probe text --arch encdec --hidden 2 --embed 2 --epochs 2",
        "crf learn template columns crf",
    )
    for command in commands:
        finish(start(["-c", f"{shlex.join(PROGRAM)} {command} {redirection}"], ["sh"]))
    assert [chainer_nlp.load(name).stored().task for name in ("mt", "crf")] == ["mt", "crf"]


@pytest.mark.parametrize(
    "result", ["/dev/stdout >>", "/dev/fd/1 >>", "/dev/stderr 2>>", "/proc/self/fd/7 7>>", "link 7>>"]
)
def test_a_result_sent_to_a_descriptor_is_appended_alone(result):
    chainer_nlp.train_tagger([["a"]], [["X"]], "%x[0,0]%y[0]", "model")
    Path("key").write_text("a\n")
    Path("log").write_text("earlier\n")
    Path("link").symlink_to("/dev/fd/7")
    finish(start(["-c", f"{shlex.join(PROGRAM)} crf test model key {result} log"], ["sh"]))
    assert Path("log").read_text() == "earlier\na\tX\n\n"


TRAINERS = [
    "lm train text model --arch ngram",
    "lm train text model --arch rnn --hidden 2 --epochs 1",
    "seg train text model",
    "crf learn template columns model",
    "crfpp learn crfpp columns model",
]


@pytest.mark.parametrize("command", TRAINERS)
@pytest.mark.parametrize("length", [None, 200], ids=["whole", "truncated"])
def test_every_trainer_protects_an_unfinished_run_and_announces_a_replacement(command, length, cli):
    for name, text in {"template": "%x[0,0]%y[0]", "crfpp": "U:%x[0,0]", "columns": "a X\nb Y"}.items():
        Path(name).write_text(text)
    Path("model.checkpoint").write_bytes((FOLDER / "lm.v1.checkpoint").read_bytes()[:length])
    assert cli(command).refused("model.checkpoint", "--force")
    done = cli(f"{command} --force")
    assert (done.status, done.err.startswith("model holds a model, which will be replaced")) == (0, True)
    assert not Path("model.checkpoint").exists()


def test_a_full_scratch_disk_is_one_line():
    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (8192, 8192))

    command = ["crf", "learn", "-m", 1, CHUNKS / "template", CHUNKS / "train.tsv", "model"]
    status, _, err = finish(start(command, preexec_fn=small_files))
    assert (status, "TMPDIR" in err.splitlines()[-1], Path("model").read_bytes()) == (1, True, OLD)
