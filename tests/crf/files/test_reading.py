"""Column files as people publish and save them give the clean file's model and the clean file's labels."""

import csv
import io
import json
from pathlib import Path

import pytest

import chainer_nlp

SENTENCES = [
    [("Ada", "B-PER"), ("said", "O"), ('"', "O"), ("no", "O"), (",", "O"), ("Bo", "B-PER"), ('"', "O")],
    [("#", "O"), ("1", "O"), ("is", "O"), ("Bo", "B-PER"), ("Lee", "I-PER")],
    [("#win", "O"), ("said", "O"), ("Lee", "B-PER")],
]


def lines(row, before=""):
    return "".join(before + "".join(f"{row(n, *token)}\n" for n, token in enumerate(s, 1)) + "\n" for s in SENTENCES)


def by_csv(**options):
    writer = csv.writer(text := io.StringIO(), **options)
    for sentence in SENTENCES:
        writer.writerows([*sentence, []])
    return text.getvalue()


CLEAN = lines(lambda n, word, label: f"{word}\t{label}")
SPACED = CLEAN.replace("\t", " ")
SAME_COLUMNS = {
    "comments": lines(lambda n, word, label: f"{word}\t{label}", "# sent_id = 1\n#text: a b\n"),
    "comments with tabs, columns with spaces": lines(lambda n, word, label: f"{word} {label}", "# id 1\tdomain=en\n"),
    "comments as wide as tokens": lines(lambda n, word, label: f"{word} {label}", "# id=1\n"),
    "header": "word\tlabel\n" + CLEAN,
    "header by itself": "Tokens NER_tags\n\n" + SPACED,
    "header in another language": "Wort\tKlasse\n" + CLEAN,
    "every cell quoted": by_csv(delimiter="\t", quoting=csv.QUOTE_ALL),
    "quoted between spaces": by_csv(delimiter=" ", quoting=csv.QUOTE_ALL),
    "quoted where needed": by_csv(delimiter="\t"),
    "quoted, with a header": '"word"\t"tag"\n' + by_csv(delimiter="\t", quoting=csv.QUOTE_ALL),
}
MORE_COLUMNS = {
    "word numbers": lines(lambda n, word, label: f"{n}\t{word}\t{label}", "#\tsource\tdate\n"),
    "sentence and word numbers": lines(lambda n, word, label: f"7 {n - 1} {word} {label}"),
    "CoNLL-U Plus": lines(
        lambda n, word, label: f"{n}\t{word}" + "\t_" * 8 + f"\t{label}", "# a\n1-2\tx" + "\t_" * 9 + "\n"
    ),
}


def weights_from(cli, text, command="crf train data model"):
    Path("data").write_text(text)
    Path("pocket").write_text("%x[0,0]%y[0]\n%y[-1]%y[0]")
    Path("crfpp").write_text("U:%x[0,0]\nB")
    done = cli(command)
    assert done.status == 0, done.err
    return {(template, *items, *labels): w for w, template, items, labels in chainer_nlp.load("model").weights()}


@pytest.mark.parametrize(
    "command", ["crf train data model", "crf learn pocket data model", "crfpp learn crfpp data model"]
)
@pytest.mark.parametrize("name", SAME_COLUMNS)
def test_the_same_model_and_scores(name, command, cli):
    assert weights_from(cli, CLEAN, command) == pytest.approx(weights_from(cli, SAME_COLUMNS[name], command), abs=1e-4)
    assert json.loads(cli("crf evaluate --json model data").out)["tokens"] == 15


@pytest.mark.parametrize("name", MORE_COLUMNS)
def test_numbers_are_not_taken_for_the_words(name, cli):
    assert weights_from(cli, CLEAN) == pytest.approx(weights_from(cli, MORE_COLUMNS[name]), abs=1e-4)
    Path("clean").write_text(CLEAN)
    assert [json.loads(cli(f"crf evaluate --json model {key}").out)["f1"] for key in ("data", "clean")] == [100, 100]


def test_a_key_may_have_numbers_that_the_training_file_lacked(cli):
    weights_from(cli, CLEAN)
    Path("key").write_text(MORE_COLUMNS["word numbers"])
    assert json.loads(cli("crf evaluate --json model key").out)["f1"] == 100


def test_quotes_that_are_text_stay(cli):
    assert any('"hi"' in key for key in weights_from(cli, 'say\tV\n"hi"\tN\nnow\tA\n'))


def test_a_space_is_a_token_between_spaces_as_between_tabs(cli):
    text = "我\tO\n \tO\n北\tB-LOC\n湖\tI-LOC\n"
    assert weights_from(cli, text) == weights_from(cli, text.replace("\t", " "))
    assert cli("crf test model data -").out.splitlines()[1] == "  O\tO"


def test_other_lines_pass_through_and_columns_go_by_the_headers_names(cli):
    weights_from(
        cli,
        "tag\tword\n" + lines(lambda n, word, label: f"{label}\t{word}"),
        "crf train data model --columns word --label tag",
    )
    assert cli("crf test model data -").out.startswith("tag\tword\nB-PER\tAda\tB-PER\n")


@pytest.mark.parametrize("arch", ["crf", "bilstm-crf --hidden 16 --embed 16 --lr 0.03"])
def test_just_the_chosen_columns_may_come_in_either_order(arch, cli):
    Path("train").write_text("D the B\nN cat I\nV sat O\n\nN dogs B\nV ran O\n\n" * 9)
    cli(f"crf train train model --columns 1,0 --arch {arch}")
    for key in b"D the\nN dogs\nV sat\n", b"the D\ndogs N\nsat V\n":
        assert cli("crf test model - -", stdin=key).out.split()[2::3] == ["B", "I", "O"]


@pytest.mark.parametrize("command", ["crf train data model", "crf learn pocket data model"])
def test_what_is_not_a_column_file_is_refused_with_its_line(command, cli):
    weights_from(cli, CLEAN, command)
    assert cli("crf test model - -", stdin=b"Ada said no to Bo\n").refused(
        "input:1", "'Ada said no to Bo'", "token a line"
    )
    Path("data").write_text(by_csv())
    assert cli(command).refused("data:1", "'Ada,B-PER'", "commas")
