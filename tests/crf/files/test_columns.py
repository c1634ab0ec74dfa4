"""Files as people have them, and each fault of Pocket CRF and CRF++ that is not to be copied."""

import json
import os
import re
import tempfile
from pathlib import Path

import numpy as np
import pytest

import chainer_nlp
from chainer_nlp.store.scratch import Scratch

TEMPLATE = "%x[0,0]%y[0]\n%x[-1,1]%y[0]\n%y[-1]%y[0]\n"
TRAIN = "the\tD\tB\n猫\tN\tI\nsat\tV\tO\n\nat\tP\tO\n昼\tN\tB\n"
RESULT = "the\tD\tB\tB\n猫\tN\tI\tI\nsat\tV\tO\tO\n\nat\tP\tO\tO\n昼\tN\tB\tB\n\n"


def write(name, text):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())


@pytest.fixture
def train(learn):
    def run(data=TRAIN, template=TEMPLATE, options=""):
        write("train", data)
        write("template", template)
        return learn(f"{options} template train model")

    return run


@pytest.fixture
def result_for(tag):
    def run(key, options=""):
        write("key", key)
        done = tag(f"{options} model key result")
        assert done.status == 0, done.err
        return Path("result").read_bytes().decode(errors="surrogateescape")

    return run


def objective(done):
    return float(re.findall(r"obj: (\S+)", done.out)[-1])


def weights():
    return {(template, *items, *labels): w for w, template, items, labels in chainer_nlp.load("model").weights()}


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\n\n" + text.replace("\n\n", "\n\n\n\n") + "\n\n",
        lambda text: text.replace("\n\n", "\n \t \n"),
        lambda text: text.rstrip("\n"),
    ],
    ids=["BOM", "CRLF", "blank lines", "separator with blanks", "no final newline"],
)
def test_harmless_differences_change_nothing(saved, train, result_for):
    train()
    clean = Path("model").read_bytes()
    assert train(saved(TRAIN), saved(TEMPLATE)).status == 0
    assert Path("model").read_bytes() == clean
    assert result_for(saved(TRAIN)) == RESULT


def test_spaces_separate_columns_where_there_is_no_tab_and_may_lead_a_line(train, result_for, cli):
    expected, spaced = objective(train()), " " + TRAIN.replace("\t", "  ").replace("\n\n", "\n\t\n")
    assert objective(train(spaced)) == expected
    assert result_for(spaced).startswith(" the  D  B\tB\n")
    assert json.loads(cli("crf evaluate result --json").out)["f1"] == 100


def test_a_one_column_model_reads_an_unlabelled_key_as_unions(train, result_for, tag):
    train("good fun\t+\n\nbad dull\t-\n", "%x[0,0]%y[0]")
    assert result_for("so dull\n\nso good\n") == "so dull\t-\n\nso good\t+\n\n"
    assert "precision" not in tag("model key result").out
    write("key", "good +\n\nbad +\n")
    assert tag("model key result").out.endswith("label precision:0.5\n")


def test_keys_may_lack_labels_or_hold_new_ones_but_need_the_columns_read(train, result_for, tag):
    train()
    assert result_for("the\tD\n猫\tN\n") == "the\tD\tB\n猫\tN\tI\n\n"
    write("key", "the\tD\tB\n猫\tN\tnew\n")
    assert tag("model key result").out.endswith("label precision:0.5\n")
    write("key", "the\n")
    assert tag("model key result").refused("key:1", "reads column 1")


def test_the_probability_line_follows_m_unless_p_decides(train, result_for):
    train()
    heads = [result_for(TRAIN, options).split("\n")[0].split("\t") for options in ("-n 2", "-m 1 -p 0", "-p 1 -n 2")]
    assert heads[0][:4] == ["the", "D", "B", "B"]
    assert sum(map(float, heads[1][4:])) == pytest.approx(1, abs=1e-5)
    assert float(heads[2][0]) > float(heads[2][1]) > 0


def test_other_encodings_pass_through_or_convert_and_mismatches_are_refused(train, result_for, tag):
    euc = TRAIN.encode("euc-jp")
    train(euc)
    assert result_for(euc).encode(errors="surrogateescape") == RESULT.encode("euc-jp")
    assert tag("model train result --encoding euc-jp").refused("train", "trained on bytes in another encoding")
    train(euc, options="--encoding euc-jp")
    assert result_for(TRAIN) == RESULT
    assert result_for(euc, "--encoding euc-jp").encode(errors="surrogateescape") == RESULT.encode("euc-jp")
    assert tag("model key result").refused("key: not UTF-8", "--encoding")
    assert train(TRAIN.encode("utf-16")).refused("train:1", "NUL byte", "UTF-16")


@pytest.mark.parametrize(
    ("arguments", "phrases"),
    [
        ({"data": "a\tb\tX\nc\tY\nd\te\tX\n"}, ["train:2", "2 columns", "most lines have 3"]),
        ({"data": "a\tb\tX\n\nc\td\t \n"}, ["train:3", "label", "empty"]),
        ({"data": "\n \n"}, ["train", "empty"]),
        ({"data": "a\nb\n"}, ["train:1", "one column"]),
        ({"template": "# nothing\n"}, ["template", "no template"]),
        ({"template": "%y[0]\n%x[-1,0]%x[1,0]%y[0]%y[1]"}, ["template:2", "%x[-2,0]%x[0,0]%y[-1]%y[0]"]),
        ({"template": "%y[0]%y[-1]"}, ["template:1", "must rise"]),
        ({"template": "%y[0]%y[0]"}, ["template:1", "must rise"]),
        ({"template": "%y[-1]%x[0,0]%y[0]"}, ["template:1", "before the first %y"]),
        ({"template": "%y[0]\n%x[0,0]"}, ["template:2", "must end in %y[0]"]),
        ({"template": "%x[0;0]%y[0]"}, ["template:1", "malformed"]),
        ({"template": "%x[0,2]%y[0]"}, ["template:1", "only columns 0 to 1"]),
        ({"template": "%y[0]\nU00:%x[0,0]"}, ["template:2", "CRF++"]),
        ({"template": "%y[-40]%y[0]"}, ["template:1", "too large", "-f"]),
        ({"options": "-p 0"}, ["-p", "at least 1"]),
        ({"options": "-c 0"}, ["-c must be"]),
        ({"options": "-f 9"}, ["no feature", "lower -f"]),
        ({"options": "fourth"}, ["unrecognized"]),
        ({"data": "a:1\tb:2\tX\n" * 9 + "a:1\tb\tY\n"}, ["train:10", "'b' is not name:number", "--no-real-valued"]),
        ({"data": "a:1\tb:x\tX\n", "options": "--real-valued"}, ["train:1", "'b:x' is not name:number"]),
    ],
)
def test_bad_input_is_refused_with_its_place_and_leaves_no_model(arguments, phrases, train):
    assert train(**arguments).refused(*phrases)
    assert not Path("model").exists()


def test_a_model_too_large_for_memory_names_the_template_and_f(train, monkeypatch):
    monkeypatch.setattr(Scratch, "free_bytes", lambda self: 1500)
    assert train(template=TEMPLATE + "%x[0,0]%y[-2]%y[-1]%y[0]").refused("template:4", "27 of", "-f 1")


def test_inputs_and_models_are_never_overwritten(train, learn, tag):
    train()
    before = {name: Path(name).read_bytes() for name in ("train", "model")}
    assert learn("template model train").refused("train: exists and is not")
    assert tag("model train train").refused("would overwrite")
    assert tag("model train model").refused("would overwrite")
    assert {name: Path(name).read_bytes() for name in before} == before


def test_a_model_with_only_first_order_templates_learns_the_true_labels(train, result_for):
    train(template="%x[0,0]%y[-1]%y[0]")
    assert result_for(TRAIN) == RESULT


def test_a_second_copy_of_a_template_is_trained(train):
    twice = objective(train(template="%y[-1]%y[0]\n%y[-1]%y[0]", options="-e 0"))
    assert twice == objective(train(template="%y[-1]%y[0]", options="-e 0 -c 2"))


def test_real_values_are_announced_remembered_and_can_be_refused(train, result_for, tag):
    data, template = "f:2\tlabel:1\n\nf:-2\tlabel:2\n", "%x[0,0]%y[0]"
    assert "real values: on" in train(data, template).out
    assert result_for("f:-0.5\n") == "f:-0.5\tlabel:2\n\n"
    write("key", "f:1\n\nf\n")
    assert tag("model key result").refused("key:3", "'f' is not name:number")
    for options, text in ("--no-real-valued", "12:30\tX\n\n12:45\tY\n"), ("", "w:a\tX\n\nw:b\tY\n"):
        assert "real values" not in train(text, template, options).out
        assert result_for(text).endswith("\tY\tY\n\n")


def test_labels_may_hold_spaces(train, result_for):
    train("a\tnoun phrase\nb\tnoun\nc\tnoun clause\n", "%x[0,0]%y[0]")
    assert result_for("c\na\n") == "c\tnoun clause\na\tnoun phrase\n\n"


def test_items_spelt_like_padding_are_not_padding_and_indented_comments_are_comments(train):
    train("B_0\tX\nE_0\tY\n", "  # %x[0,0]%y[0]\n%x[-1,0]%y[0]")
    assert weights()["%x[-1,0]%y[0]", "B_0", "Y"] > 0 > weights()["%x[-1,0]%y[0]", "<B_0>", "Y"]
    assert len(weights()) == 4


def test_online_error_is_per_token(train):
    assert "iter: 0 err: 0.500000" in train("a\tb\tc\tX\nd\te\tf\tY\n", "%x[0,0]%y[0]", "-a 1 -i 1").out


@pytest.mark.parametrize("limit", [1, 2, 4])
def test_when_iterations_run_out_the_saved_weights_are_ones_that_were_evaluated(limit, train):
    done = train(options=f"-i {limit}")
    tagger = chainer_nlp.load("model")
    sentences = [[line.split("\t") for line in block.splitlines()] for block in TRAIN.split("\n\n")]
    chances = [{tuple(path): p for path, p in ranked} for ranked in tagger.nbest(sentences, 27)]
    loss = -sum(np.log(found[tuple(row[-1] for row in rows)]) for found, rows in zip(chances, sentences, strict=True))
    assert done.out.count("iter:") == limit
    assert loss + (tagger.model.w**2).sum() / 2 == pytest.approx(objective(done), abs=1e-5)


def test_running_to_the_very_optimum_on_disk_succeeds_and_leaves_no_files(train, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", os.getcwd())
    done = train("".join(f"w{n}\tD\t{n % 3}\n" for n in range(500)), options="-e 0 -m 1")
    assert (done.status, "error" in done.out + done.err) == (0, False)
    assert sorted(os.listdir()) == ["model", "template", "train"]


@pytest.mark.parametrize(
    ("data", "options"),
    [
        ("a\tb\tX\nc\td\tX\n", ""),
        ("a\tb\tX\nc\td\tX\n", "-f 1"),
        ("a\tb\tX\n\na\tb\tY\n", "-f 1"),
        (TRAIN, "-a 3 -c 0.001"),
        (TRAIN, "-l 0.001"),
        (TRAIN.replace("the", "x" * 3000), ""),
        (TRAIN.replace("\n\n", "\n") * 4000, "-i 5"),
    ],
    ids=[
        "one label",
        "one label, cut",
        "nothing cut, all zero",
        "L1 keeps none",
        "selects none",
        "long item",
        "long sentence",
    ],
)
def test_inputs_that_crash_the_original(data, options, train, result_for):
    assert train(data, options=options).status == 0
    rows = [line.split("\t") for line in result_for(data, "-m 1 -p 0").splitlines() if line]
    assert [row[:3] for row in rows] == [line.split("\t") for line in data.splitlines() if line]
    assert [sum(map(float, row[4:])) for row in rows] == pytest.approx([1] * len(rows), abs=1e-5)
