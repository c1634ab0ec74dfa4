import functools
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import chainer_nlp
from chainer_nlp.demos.datasets import DATA
from chainer_nlp.text.vocabulary import Vocabulary


def textbook_model(sentences, order, words, prune=(0,) * 9):
    """Chen and Goodman's recursion over dictionaries of tuples."""
    raw = Counter()
    for sentence in sentences:
        tokens = ("<s>", *sentence.split(), "</s>")
        raw.update(tokens[end - n : end] for end in range(2, len(tokens) + 1) for n in range(1, min(order, end) + 1))
    before = Counter(gram[1:] for gram in raw)
    counts = {gram: n if len(gram) == order or gram[0] == "<s>" else before[gram] for gram, n in raw.items()}

    @functools.cache
    def discount(length, count):
        n = Counter(c for gram, c in counts.items() if len(gram) == length)
        k = min(count, 3)
        return k and k - (k + 1) * n[1] / (n[1] + 2 * n[2]) * n[k + 1] / n[k]

    def probability(context, word):
        lower = probability(context[1:], word) if context else 1 / words
        following = {gram[-1]: c for gram, c in counts.items() if gram[:-1] == context}
        if not following:
            return lower
        kept = {w: c for w, c in following.items() if raw[(*context, w)] > prune[len(context)]}
        freed = sum(discount(len(context) + 1, c) if w in kept else c for w, c in following.items())
        own = kept.get(word, 0)
        return (own - discount(len(context) + 1, own) + freed * lower) / sum(following.values())

    return probability


@pytest.mark.parametrize(("order", "prune"), [(1, (0,)), (2, (0, 0)), (3, (0, 0, 0)), (3, (0, 1, 2))])
def test_scores_match_the_textbook_recursion(order, prune):
    text, dev = ((DATA / "sample_enja" / name).read_text("utf-8").splitlines() for name in ("train.en", "dev.en"))
    model = chainer_nlp.train_language_model(text[:600], arch="ngram", order=order, prune=prune)
    probability = textbook_model(text[:600], order, len(model.vocabulary) - 1, prune)
    for sentence, score in zip(dev[:8], model.score(dev[:8]), strict=True):
        tokens = ("<s>", *sentence.split(), "</s>")
        terms = [probability(tokens[max(0, i - order + 1) : i], tokens[i]) for i in range(1, len(tokens))]
        assert score == pytest.approx(np.log(terms).sum(), abs=1e-4)


sentences = st.lists(st.sampled_from("abc"), min_size=1, max_size=6).map(" ".join)


@given(st.lists(sentences, min_size=1, max_size=30), sentences, st.integers(1, 6), st.integers(0, 2))
def test_any_corpus_gives_distributions_that_agree_with_scoring(corpus, sentence, order, prune):
    model = chainer_nlp.train_language_model(corpus, arch="ngram", order=order, prune=[0, prune][-order:])
    ids = model.vocabulary.encode([sentence]).followed_by(2).ids.tolist()
    predictions = [model.predict(None, ids[:n])[1] for n in range(len(ids))]
    np.testing.assert_allclose(np.exp(predictions).sum(axis=1), 1, atol=1e-6)
    total = sum(p[word] for p, word in zip(predictions, ids, strict=True))
    assert model.score([sentence]) + model.score([sentence] * 2) == pytest.approx([total] * 3, abs=1e-5)


@pytest.mark.usefixtures("form")
def test_threads_and_blocks_change_no_score(pairs):
    model = chainer_nlp.train_language_model(pairs[1][:80], arch="ngram")
    lines = [*pairs[1][70:], "", " ".join(pairs[1])]
    for marks in [(True, True), (False, True), (True, False), (False, False)]:
        alone = [model.score([line], *marks)[0] for line in lines]
        assert model.score(lines, *marks) == pytest.approx(alone)
    chainer_nlp.set_threads(1)
    assert chainer_nlp.train_language_model(pairs[1][:80], arch="ngram").score(lines) == model.score(lines)


@given(st.lists(st.text("ab é\u3000\xa0\u2003\u200b\x1c\x85\tあ\ud800", max_size=12), min_size=1, max_size=5))
def test_the_kernels_cut_words_as_python_does(lines):
    model = chainer_nlp.train_language_model([*lines[:2], "a <unk>"], arch="ngram", order=2, tokenizer="space")
    assert model.vocabulary.words == Vocabulary.build([*lines[:2], "a <unk>"]).words
    assert model.encode(lines).tolist() == model.vocabulary.encode(lines).tolist()


@pytest.mark.parametrize("prune", [(1, 0), -1, (0, 0, 0, 0), 0.5])
def test_bad_counts_to_prune_are_refused(prune):
    with pytest.raises(chainer_nlp.InputError, match="prune"):
        chainer_nlp.train_language_model(["a b"], arch="ngram", order=3, prune=prune)
