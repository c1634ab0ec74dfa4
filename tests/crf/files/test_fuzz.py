"""Whatever the files hold, a command succeeds or ends with one line."""

from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.crf.frontends.test_crfpp import PLAIN


def texts(*pieces, most):
    return st.lists(st.sampled_from(pieces), max_size=most).map("".join)


CELLS = st.sampled_from(
    ["a", "b", "B-X", "I-X", "?", "#", "1", "1-2", "a:1", "b:-2e3", ":1", "a b", "", "é", "-DOCSTART-"]
)
TABLES = st.builds(
    lambda rows, separator, noise: "\n".join(separator.join(row) for row in rows) + noise,
    st.sampled_from([1, 2, 3, 10]).flatmap(
        lambda n: st.lists(st.lists(CELLS, min_size=n, max_size=n) | st.just([]), max_size=8)
    ),
    st.sampled_from(" \t"),
    texts("\n", "\t", " ", "\r", "\ufeff", "\u3000", "x", most=3),
)
POCKET = st.lists(
    st.builds(
        str.__add__,
        texts("%x[0,0]", "%x[-1,1]", "%x[99,0]", "w", most=2),
        st.sampled_from(["%y[0]", "%y[0]", "%y[-1]%y[0]", "%y[-3]%y[0]", "%y[1]", "%x["]),
    ),
    max_size=3,
)
CRFPP = st.lists(
    st.builds(str.__add__, st.sampled_from("UUBB#"), texts("%x[0,0]", "%x[-2,1]", "/", "a", most=2)), max_size=3
)
MORE = settings(max_examples=settings().max_examples * 4)


def succeeds(outcome):
    assert outcome.status == 0 or outcome.refused(": ")
    return outcome.status == 0


def write(**files):
    for name, text in files.items():
        Path(name).write_text(text, "utf-8")


@MORE
@given(POCKET | CRFPP, TABLES, TABLES, st.sampled_from(["", "-f 1", "-f 2 --unknown ?"]))
def test_templates_and_columns(learn, tag, template, train, key, flags):
    write(template="\n".join(template), train=train, key=key)
    if succeeds(done := learn(f"template train model {flags}")):
        for name in "key", "train":
            succeeds(tag(f"-m model -v2 -n2 {name}" if "iter=" in done.out else f"model {name} - -m 1 -n 2"))


@MORE
@given(TABLES, TABLES, st.sampled_from(["", "--label 0 --columns 1", "--unknown ? --columns 0,1"]))
def test_annotated_files(cli, tag, train, key, flags):
    write(train=train, key=key)
    if succeeds(cli(f"crf train train model {flags}")):
        assert succeeds(tag("model train result"))
        succeeds(cli("crf evaluate result"))
        succeeds(tag("model key - --unknown ? --scheme BIO"))
        succeeds(cli("crf evaluate model key"))


@MORE
@given(
    st.integers(0, 120),
    st.sampled_from([None, "", "B", "U", "-3 B", "999 U00:the", "nan", "1e400", "maxid: 3", "x y z"]),
)
def test_text_models(tag, number, replacement):
    lines = (PLAIN / "model.txt").read_text().split("\n")
    lines[number : number + 1] = [] if replacement is None else [replacement]
    write(model="\n".join(lines))
    succeeds(tag(["-m", "model", "-v1", PLAIN / "key"]))
