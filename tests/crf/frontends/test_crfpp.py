"""The real commands, against what CRF++ 0.59 gave for the same files."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

import chainer_nlp
from chainer_nlp.kernels.runtime.threads import parts_for

CASES = sorted(path for path in (Path(__file__).parents[2] / "reference" / "crfpp").iterdir() if path.is_dir())
SHARED_NAMES, PLAIN = CASES
NUMBER = re.compile(r"-?\d+\.\d+")


def assert_same_text(ours, theirs):
    assert NUMBER.sub("N", ours) == NUMBER.sub("N", theirs)
    assert list(map(float, NUMBER.findall(ours))) == pytest.approx(list(map(float, NUMBER.findall(theirs))), abs=2e-5)


def weights_in(path):
    head, labels, templates, entries, weights = path.read_text("utf-8").split("\n\n")
    count, w = len(labels.split()), list(map(float, weights.split()))
    pairs = [entry.split(" ") for entry in entries.split("\n")]
    rows = [w[int(first) :][: count ** (1 + (name[0] == "B"))] for first, name in pairs]
    return [head, labels, templates, [name for _, name in pairs]], [weight for row in rows for weight in row]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(case, learn, tag, cli):
    expected = json.loads((case / "expected.json").read_text("utf-8"))
    log = learn([*expected["options"], *expected["convergence_options"], case / "template", case / "train", "m"]).out
    assert f"Number of features:  {expected['features']}\n" in log
    assert float(re.findall(r"obj=(\S+)", log)[-1]) == pytest.approx(expected["objective"], abs=1e-5)
    cli(["crfpp", "learn", "-t", *expected["options"], "-e", "1e-12", case / "template", case / "train", "again"])
    ours, theirs = weights_in(Path("again.txt")), weights_in(case / "model.txt")
    assert (ours[0], ours[1]) == (theirs[0], pytest.approx(theirs[1], abs=1e-4))
    learn(["-C", case / "model.txt", "converted"])
    for model in "m", "again.txt", case / "model.txt", "converted":
        for name, flags in expected["results"].items():
            assert_same_text(tag([*flags, "-m", model, case / "key"]).out, (case / name).read_text("utf-8"))


def test_the_log_counts_errors_and_active_weights(learn):
    lines = re.findall(r"iter=.*", learn(["-a", "CRF-L1", "-c", 10, PLAIN / "template", PLAIN / "train", "m"]).out)
    labels = [line.split()[-1] for line in (PLAIN / "train").read_text().splitlines() if line]
    assert lines[0].startswith(f"iter=0 terr={1 - labels.count('B') / len(labels):.5f} ")
    assert re.fullmatch(r"iter=\d+ terr=0.00000 serr=0.00000 act=\d\d obj=\d+\.\d{5} diff=0.0000\d", lines[-1])
    assert learn(["-m", 3, PLAIN / "template", PLAIN / "train", "m"]).out.count("iter=") == 3


def test_spacing_standard_input_output_files_and_the_cost_factor(tag):
    model, key = PLAIN / "model.txt", (PLAIN / "key").read_bytes()
    messy = b"\xef\xbb\xbf\n " + key.replace(b" ", b" \t ").replace(b"\n", b" \r\n").rstrip()
    assert tag(["-m", model], stdin=messy).out == (PLAIN / "result").read_text()
    tag([f"--model={model}", "-o", "out", PLAIN / "key", PLAIN / "key"])
    assert Path("out").read_text() == (PLAIN / "result").read_text() * 2
    odds = [tag(["-v2", "-c", c, "-m", model], stdin=b"rain N\n").out.split("\t")[-2:] for c in (1, 2)]
    once, twice = (float(i[2:]) / float(o[2:]) for i, o in odds)
    assert twice == pytest.approx(once**2, rel=1e-2)


def test_each_sentence_is_answered_before_the_next_arrives():
    command = [sys.executable, "-m", "chainer_nlp", "crfpp", "test", "-m", PLAIN / "model.txt"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as child:
        for _ in range(2):
            child.stdin.write(b"rain N\n")
            child.stdin.write(b"\n")
            assert [child.stdout.readline() for _ in range(2)] == [b"rain\tN\tB\n", b"\n"]


@pytest.mark.parametrize("template", ["B", "U", "U\nB\nB", "B%x[0,1]", "U%x[0,0]%x[0,1]\nU%x[0,1]%x[0,0]"])
def test_unusual_templates_survive_the_text_model(template, learn, tag):
    Path("template").write_text(template)
    assert learn(["-t", "template", PLAIN / "train", "m"]).status == 0
    assert_same_text(*(tag(["-v2", "-m", model, PLAIN / "key"]).out for model in ("m.txt", "m")))


def test_p_sets_the_threads(learn):
    learn(["-p", 3, PLAIN / "template", PLAIN / "train", "m"])
    assert parts_for(1e12) == 3


def test_a_text_model_tags_in_python():
    assert chainer_nlp.load_crfpp(PLAIN / "model.txt").tag([[["the", "D"], ["heron", "N"]]]) == [["B", "I"]]


def test_refusals_name_the_cause(learn, tag):
    files, text = [PLAIN / "template", PLAIN / "train", "m"], (PLAIN / "model.txt").read_text()
    assert learn(["-a", "SVM", *files]).refused("SVM")
    assert learn(["-H", 0, *files]).refused("-H")
    assert learn(["-f", 1000, *files]).refused("lower -f")
    Path("template").write_text("U0:%x[0,0]\nX1:%x[0,1]")
    assert learn(["template", *files[1:]]).refused("template:2", "U or B")
    Path("binary").write_bytes(b"d\0\0\0\1\0\0\0")
    assert tag(["-m", "binary", PLAIN / "key"]).refused("binary CRF++ model", "crf_learn -t")
    for damaged in text[: len(text) // 2], text[:200], "", text.replace("\n60 B\n", "\n257 B\n"):
        Path("damaged").write_text(damaged)
        assert tag(["-m", "damaged", PLAIN / "key"]).refused("damaged")
    assert tag(["-m", PLAIN / "model.txt"], stdin=b"\n\nrain\n").refused("standard input:3", "reads column 1")
    Path("m.txt").write_text("my notes")
    assert learn(["-t", *files]).refused("m.txt", "not a text model")


def test_all_cores_versions_and_rows_of_unequal_width(learn, tag):
    assert learn(["-p", 0, PLAIN / "template", PLAIN / "train", "m"]).status == 0
    assert {done.out.split()[1] for done in (learn("--version"), learn("-v"), tag("--version"))} == {
        chainer_nlp.__version__
    }
    assert tag("-m m", stdin=b"the D x y\nheron N\n").out == "the\tD\tx\ty\tB\nheron\tN\tI\n\n"
