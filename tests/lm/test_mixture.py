from pathlib import Path

import numpy as np
import pytest

import chainer_nlp


@pytest.fixture(scope="module", params=[0, 10], ids=["sentences", "running"])
def members(pairs, request):
    text = pairs[1]
    lstm = chainer_nlp.train_language_model(text[:70], hidden=16, embed=16, epochs=20, lr=0.02, bptt=request.param)
    return lstm, chainer_nlp.train_language_model(text[30:100], arch="ngram", order=3)


def test_it_is_a_distribution_over_all_their_words_that_agrees_with_scoring(members, pairs):
    mixture = chainer_nlp.Mixture(members, weights=[3, 1])
    assert set(mixture.vocabulary.words) == {word for member in members for word in member.vocabulary.words}
    assert np.exp(mixture.predict(None, [5])[1]).sum() == pytest.approx(1)
    state, scores = mixture.start_state(), []
    for word in [*pairs[1][110].split(), "</s>"]:
        score, state = mixture.score_next(state, word)
        scores.append(score.log_prob)
    assert scores == pytest.approx(mixture.score_words(pairs[1][110:111])[0], abs=1e-4)
    each = np.exp([member.score_words(["i"])[0] for member in members])
    assert np.exp(mixture.score_words(["i"])[0]) == pytest.approx([0.75, 0.25] @ each)


def test_the_fitted_weights_are_the_best_and_are_saved(members, pairs, cli):
    dev = pairs[1][100:]
    Path("dev").write_text("\n".join(dev), "utf-8")
    for name, member in zip("ab", members, strict=True):
        member.save(name)
    assert "weight" in cli("lm combine a b both --dev dev").err
    fitted = chainer_nlp.load("both")
    others = (chainer_nlp.Mixture(members, weights=[w, 1 - w]) for w in (0.01, 0.3, 0.5, 0.7, 0.99))
    assert fitted.evaluate(dev)["perplexity"] <= min(other.evaluate(dev)["perplexity"] for other in others)
    assert "mixture" in cli("info both").out
    assert cli("quantize both small").status == cli("lm generate small").status == 0
    assert cli("lm combine both a b").refused("would be lost")


def test_only_running_text_goes_past_a_line(members):
    for model in members[0], chainer_nlp.Mixture(members):
        if model.reads_running_text:
            assert [sample.count("\n") for sample in model.generate(2, "i", lines=3, seed=1)] == [2, 2]
        else:
            with pytest.raises(chainer_nlp.InputError, match="--bptt"):
                model.generate(lines=3)


def test_different_tokenizers_are_refused(cli):
    for name in "space", "char":
        chainer_nlp.train_language_model(["a b"], name, arch="ngram", tokenizer=name)
    assert cli("lm combine space char out").refused("char: its tokenizer is char", "space")
