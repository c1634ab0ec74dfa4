import pytest

from chainer_nlp.text.tokenizers import CharacterTokenizer, Subwords, choose_tokenizer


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
    for tokenizer in CharacterTokenizer(), Subwords(Subwords.learn(pairs[1], 200).model):
        assert tokenizer.join(tokenizer.split(" Ｗhat 寒い,\u3000<s> ok? ")) == "Ｗhat 寒い, <s> ok?"
