import pytest

from chainer_nlp.text.pairs import Pairs, hold_out
from chainer_nlp.text.tokenizers import Characters, Subwords, choose_tokenizer


@pytest.mark.parametrize(
    ("lines", "name"),
    [
        (["今朝 は 寒 い 。", "はい 。", "私 も で す 。"], "space"),
        (["今朝は寒い。", "はい。", "Python 3 が好きです。"], "char"),
        (["วันนี้อากาศหนาว มากครับ"], "char"),
        (["i 'm cold .", "mr. smith is not ."] + ["so it is ."] * 3, "space"),
        (["I'm cold.", "Is it morning?"], "subword"),
        (["one", "two"], "space"),
    ],
)
def test_the_text_chooses_its_tokenizer(lines, name):
    assert choose_tokenizer(lines) == name


def test_joining_undoes_splitting_even_for_unseen_characters(pairs):
    for tokenizer in Characters(), Subwords(Subwords.learn(pairs[1], 200).model):
        assert tokenizer.join(tokenizer.split(" Ｗhat 寒い,\u3000<s> ok? ")) == "Ｗhat 寒い, <s> ok?"


def test_held_out_pairs_share_no_sentence_with_the_rest():
    pairs = [f"s {n % 700}" for n in range(1000)], [f"t {min(n, 500)}" for n in range(1000)]
    rest, dev = hold_out(Pairs.of(*pairs), seed=1)
    assert (len(rest[0]), len(dev[0])) == (950, 50)
    assert not set(rest[0]) & set(dev[0])
    assert not set(rest[1]) & set(dev[1])
