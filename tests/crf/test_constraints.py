import itertools
import re
from pathlib import Path

import numpy as np
import pytest
from chainer import gradient_check

import chainer_nlp
from chainer_nlp import functions

SCHEMES = {
    "BIO": (["B-a", "I-a", "I-b", "O"], r"(O|B-a(I-a)*)*"),
    "BIOES": (["B-a", "I-a", "E-a", "E-b", "S-b", "O"], r"(O|S-b|B-a(I-a)*E-a)*"),
    "BMES": (["B", "M", "E", "S"], r"(S|BM*E)*"),
}


def random_tables(rng, labels, order, lengths):
    tables = [rng.normal(size=(labels,) * (k + 1)) for k in range(1, order + 1)]
    return [rng.normal(size=(n, labels)) for n in lengths], tables


def log_probs(scores, tables):
    paths = list(itertools.product(range(scores.shape[1]), repeat=len(scores)))
    totals = [
        scores[range(len(path)), path].sum()
        + sum(table[path[t : t + table.ndim]] for table in tables for t in range(len(path) - table.ndim + 1))
        for path in paths
    ]
    return dict(zip(paths, totals - np.logaddexp.reduce(totals), strict=True))


def agrees(path, fixed):
    return all(wanted in (-1, label) for label, wanted in zip(path, fixed, strict=True))


@pytest.mark.parametrize("order", range(4))
@pytest.mark.parametrize("scheme", SCHEMES)
def test_constrained_decoding_against_enumeration(scheme, order, form, rng):
    (names, pattern), fixed = SCHEMES[scheme], [[-1], [-1, 0, -1, -1], [-1, -1, -1]]
    scores, tables = random_tables(rng, len(names), order, map(len, fixed))
    options = {"fixed": fixed, "legal": functions.legal_labels(names, scheme)}
    ranked, marginals = (
        functions.crf_nbest(scores, tables, n=99, **options),
        functions.crf_marginals(scores, tables, **options),
    )
    for s, best in enumerate(functions.crf_viterbi(scores, tables, **options)):
        kept = {
            path: value
            for path, value in sorted(log_probs(scores[s], tables).items(), key=lambda pair: -pair[1])
            if agrees(path, fixed[s]) and re.fullmatch(pattern, "".join(names[y] for y in path))
        }
        log_p = np.array([*kept.values()]) - np.logaddexp.reduce([*kept.values()])
        assert [tuple(best), *(tuple(path) for path, _ in ranked[s][1:])] == list(kept)
        assert [value for _, value in ranked[s]] == pytest.approx(log_p)
        assert marginals[s] == pytest.approx(np.tensordot(np.exp(log_p), np.eye(len(names))[list(kept)], 1))


@pytest.mark.parametrize("order", range(4))
def test_the_partial_likelihood_sums_over_what_is_unknown(order, form, rng):
    labels = [[1, -1, -1, 2, 0], [-1, -1], [0, 1]]
    scores, tables = random_tables(rng, 3, order, map(len, labels))
    expected = [
        np.logaddexp.reduce([value for path, value in log_probs(x, tables).items() if agrees(path, row)])
        for x, row in zip(scores, labels, strict=True)
    ]

    def likelihood(*arrays):
        return functions.crf_log_likelihood(arrays[:3], labels, arrays[3:], reduce="no")

    assert likelihood(*scores, *tables).array == pytest.approx(expected, abs=1e-9)
    gradient_check.check_backward(likelihood, (*scores, *tables), rng.normal(size=3), eps=1e-5, atol=1e-6)


def test_constraints_that_leave_nothing_are_refused():
    legal = functions.legal_labels(["B", "I"], "BIO")
    for decode in functions.crf_viterbi, functions.crf_marginals:
        with pytest.raises(ValueError, match="sentence 1: every labelling"):
            decode([np.zeros((1, 2))] * 2, fixed=[[0], [1]], legal=legal)


def test_through_the_commands(learn, tag):
    Path("template").write_text("%x[0,0]%y[0]\n%y[-2]%y[-1]%y[0]")
    Path("train").write_text("a B-X\nb ?\nc O\n\na ?\nb I-X\n\nc ?\n")
    assert "label number: 3\n" in learn("template train model --unknown ? -c 10").out

    def labels(key, flags=""):
        return [line.split()[-1] for line in tag(f"model - - {flags}", stdin=key).out.splitlines() if line]

    assert labels(b"b\nb\n") == ["I-X", "I-X"]
    assert labels(b"b\nb\n", "--scheme bio") == ["B-X", "I-X"]
    assert labels(b"c ?\nc I-X\n", "--unknown ? --scheme BIO") == ["B-X", "I-X"]
    assert tag("model - - --unknown ? --scheme BIO", stdin=b"a ?\n\nb I-X\n").refused("input:3", "no legal")
    assert tag("model - - --unknown ?", stdin=b"a ?\nb Y\n").refused("input:2", "no label 'Y'")
    assert tag("model - - --scheme BMES", stdin=b"a\n").refused("'I-X' is not of the BMES scheme")
    assert learn("template train model --unknown ? -a 1").refused("needs every label")
    assert learn("template train model --unknown ? -f 1").out.count("parameter number: 4\n") == 1
    tagger = chainer_nlp.load("model")
    assert tagger.tag([["a", "b"]], fixed=[["O", None]]) == [["O", "I-X"]]
    with pytest.raises(ValueError, match="sentence 0, token 1: the model has no label 'Z'"):
        tagger.tag([["a", "b"]], fixed=[[None, "Z"]])
