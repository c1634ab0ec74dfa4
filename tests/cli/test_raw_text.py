"""The attention model, from a file as Tatoeba exports them."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from matplotlib import font_manager

import chainer_nlp

SMALL = "--embed 48 --hidden 48 --epochs 40 --batch-size 8 --dropout 0 --lr 0.01"


@pytest.fixture(scope="module")
def trained(pairs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("raw")
    raw = [(ja.replace(" ", ""), re.sub(r" ([.,?!'])", r"\1", en).capitalize()) for ja, en in zip(*pairs, strict=True)]
    rows = [*raw, ('"', ""), ("あ" * 300, "Long.")]
    (folder / "pairs.tsv").write_text("".join(f"1\t{ja}\t2\t{en}\n" for ja, en in rows), "utf-8")
    command = [sys.executable, "-m", "chainer_nlp", *f"mt train pairs.tsv model --columns 2,4 {SMALL}".split()]
    return folder, raw, subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", check=True).stderr


@pytest.fixture
def raw(trained, monkeypatch):
    monkeypatch.chdir(trained[0])
    return trained[1]


def test_training_announces_its_choices(trained):
    for phrase in (
        "Source: char",
        "Target: subword",
        "1 of 122 pairs, which have an empty",
        "more than 250",
        "will take about",
    ):
        assert phrase in trained[2]


def test_raw_text_goes_in_and_comes_out(raw, cli):
    assert (
        cli("mt translate model", f"{raw[0][0]}\n\n{' '.join(raw[1][0])}".encode()).out
        == f"{raw[0][1]}\n\n{raw[1][1]}\n"
    )
    figures = json.loads(cli("mt evaluate model pairs.tsv --columns 2,4 --json --beam 2").out)
    assert figures["tokenize"] == "13a"
    assert figures["chrf"] > 85
    assert cli("mt evaluate model pairs.tsv").refused("pairs.tsv:1", "--columns")


def test_nbest_scores_are_those_of_the_pairs(raw, cli, tmp_path):
    (tmp_path / "in").write_text(f"{raw[0][0]}\n{raw[1][0]}\n", "utf-8")
    output = cli(["mt", "translate", "model", "--nbest", 3, "--length-penalty", 0, tmp_path / "in"]).out
    rows = [line.split("\t") for line in output.splitlines()]
    assert [row[0] for row in rows] == list("111222")
    assert float(rows[0][1]) == pytest.approx(
        float(cli("mt score model pairs.tsv --columns 2,4").out.split()[0]), abs=1e-4
    )


def test_foreign_and_overlong_input_is_named(raw, cli):
    assert "tokenised otherwise" in cli("mt translate model", b"what is this").err
    assert cli("mt translate model", ("\n" + "あ" * 6000).encode()).refused("standard input:2", "limit of 5,000")


def test_each_line_is_answered_as_it_comes(raw):
    command = [sys.executable, "-m", "chainer_nlp", "mt", "translate", "model"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as process:
        for source, target in raw[:2]:
            print(source, file=process.stdin, flush=True)
            assert process.stdout.readline() == f"{target}\n"


def test_the_heat_map_draws_text_as_text_or_asks_for_a_font(raw, cli, monkeypatch):
    monkeypatch.setattr(font_manager, "findSystemFonts", list)
    assert cli(["mt", "attention", "model", raw[0][0], "map.png"]).refused("fonts-noto-cjk")
    source, target, weights = chainer_nlp.load("model").attention(raw[0][0])
    assert weights.shape == (len(target), len(source))
    assert weights.sum(axis=1) == pytest.approx(1)
    assert cli(["mt", "attention", "model", r"$\bad$", "map.png"]).status == 0
    assert Path("map.png").read_bytes().startswith(b"\x89PNG")


def test_an_unknown_word_is_copied_from_the_source(rng):
    words = [[*rng.choice(list("abcd"), 3), f"name{n}"] for n in range(400)]
    sources = [" ".join(rng.permutation(sentence)) for sentence in words]
    options = {
        "vocab": 7,
        "embed": 24,
        "hidden": 24,
        "layers": 1,
        "epochs": 25,
        "batch_size": 16,
        "lr": 0.01,
        "patience": 0,
    }
    translator = chainer_nlp.train_translator(sources, sources, **options)
    assert translator.translate(["a Kyoto b c", "d d c Nara"]) == ["a Kyoto b c", "d d c Nara"]
    assert translator.translate(["a Kyoto b c"], replace_unknown=False) == ["a <unk> b c"]
