import pytest

import chainer_nlp


@pytest.fixture(scope="module")
def translator(pairs):
    return chainer_nlp.train_translator(
        *pairs, arch="encdec", embed=32, hidden=48, epochs=40, batch_size=8, optimizer="adagrad"
    )


def test_it_learns_its_training_pairs(translator, pairs):
    assert translator.evaluate(*pairs)["bleu"] > 90


def test_batching_saving_and_the_kernels_form_change_nothing(translator, pairs, form):
    translator.save("model")
    loaded, sources = chainer_nlp.load("model"), [*pairs[0][:70], "", "未知 語"]
    assert loaded.translate(sources) == [loaded.translate([source.split()])[0] for source in sources]
    assert loaded.translate(sources)[:3] == pairs[1][:3]
    assert loaded.translate([]) == []


def test_one_string_is_not_taken_for_a_list_of_characters(translator):
    with pytest.raises(ValueError, match="expected a list of sentences"):
        translator.translate("彼女 は")
