import json
from pathlib import Path

import pytest

import chainer_nlp
from chainer_nlp.crf.files.spans import read_spans
from chainer_nlp.text.reader import TextFile

TEXT = "😀 Ada Byron left.\nYahoo! Inc won."
SPANS = [(2, 12, "PER"), (18, 28, "BIG ORG")]  # the first takes in a space
EXPORTS = {
    "doccano": {"id": 1, "text": TEXT, "label": SPANS},
    "doccano, with relations": {
        "text": TEXT,
        "entities": [{"start_offset": a, "end_offset": b, "label": c} for a, b, c in SPANS],
    },
    "Prodigy": {"text": TEXT, "answer": "accept", "spans": [{"start": a, "end": b, "label": c} for a, b, c in SPANS]},
    "ours": {"text": TEXT, "entities": [{"start": a, "end": b, "type": c} for a, b, c in SPANS]},
    "Label Studio": {
        "data": {"text": TEXT},
        "annotations": [{"result": [{"value": {"start": a, "end": b, "labels": [c]}} for a, b, c in SPANS]}],
    },
}


@pytest.mark.parametrize("as_list", [False, True])
@pytest.mark.parametrize("tool", EXPORTS)
def test_each_tools_export_gives_the_same_table(tool, as_list):
    records = [EXPORTS[tool], {"text": "No.", "spans": [], "answer": "reject"}]
    Path("file").write_text(
        json.dumps(records, indent=1) if as_list else "\n\n".join(map(json.dumps, records)), "utf-8"
    )
    table = read_spans(TextFile("file"), None)
    assert table.text.tobytes().decode().replace("\t", "/").replace("\n", " ") == (
        "😀/O Ada/B-PER Byron/I-PER left/O ./O  Yahoo/B-BIG_ORG !/I-BIG_ORG Inc/I-BIG_ORG won/O ./O  "
    )


def test_a_tagger_trains_on_spans_and_is_scored_on_them(cli):
    records = [EXPORTS["doccano"], {"text": "A Paris-based firm.", "label": [[2, 7, "LOC"]]}] * 4
    Path("file").write_text("".join(json.dumps(record) + "\n" for record in records), "utf-8")
    assert "file:2: the span 'Paris' misses a token boundary" in cli("crf train file model --dev file").err
    assert json.loads(cli("crf evaluate model file --json").out)["f1"] == 100
    assert chainer_nlp.load("model").tag_text(["A Paris-based firm."])[0]["entities"][0]["text"] == "Paris"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"text": "in London", "label": [[4, 9, "LOC"]]}', "'ondon' misses a token boundary, inside 'London'"),
        ('{"text": "a b", "label": [[0, 3, "X"], [2, 3, "Y"]]}', "overlap"),
        ('{"text": "a b", "label": [[0, 4, "X"]]}', "outside the 3 characters"),
        ('{"text": "a b", "label": [[0, "1", "X"]]}', "needs a start, an end and a label"),
        ('{"text": "a b"}', "a list of spans"),
        ('{"words": []}', '"text"'),
        ('{"text": "a b", "label": [', "not valid JSON"),
        ("[1]", "expected an object"),
    ],
)
def test_a_bad_annotation_is_named_with_its_line(line, cause, cli):
    Path("file").write_text(f"{json.dumps(EXPORTS['ours'])}\n{line}\n", "utf-8")
    assert cli("crf train file model").refused("file:2: ", cause)
