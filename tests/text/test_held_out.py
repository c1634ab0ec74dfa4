import pytest

from chainer_nlp.text import held_out
from chainer_nlp.text.pairs import Pairs

AMOUNT = held_out.Amount(share=0.05, fewest=20, most=500)
CORPORA = {
    "some repeated": ([f"s {n % 700}" for n in range(1000)], [f"t {min(n, 500)}" for n in range(1000)]),
    "all three times": ([f"s {n}" for n in range(380)] * 3, [f"t {n}" for n in range(380)] * 3),
    "two translations each": ([f"s {n // 2}" for n in range(1000)], [f"t {n}" for n in range(1000)]),
}


@pytest.mark.parametrize("corpus", CORPORA)
def test_held_out_pairs_share_no_sentence_with_the_rest(corpus):
    pairs = Pairs.of(*CORPORA[corpus])
    split = held_out.unrepeated(pairs, AMOUNT, 1) or held_out.with_their_copies(pairs, AMOUNT, 1)
    assert len(split.dev) >= 20
    assert len(split.train) >= 0.8 * len(pairs.sources)
    for side in pairs:
        assert not set(side.take(split.train)) & set(side.take(split.dev))


def test_too_few_different_pairs_are_not_split():
    pairs = Pairs.of(["a", "b"] * 500, ["x", "y"] * 500)
    assert held_out.unrepeated(pairs, AMOUNT, 1) is held_out.with_their_copies(pairs, AMOUNT, 1) is None
