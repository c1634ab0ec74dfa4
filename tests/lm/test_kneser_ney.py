import functools
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import chainer_nlp
from chainer_nlp.demos.datasets import DATA


def textbook_model(sentences, order, words):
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
        freed, own = sum(discount(len(context) + 1, c) for c in following.values()), following.get(word, 0)
        return (own - discount(len(context) + 1, own) + freed * lower) / sum(following.values())

    return probability


@pytest.mark.parametrize("order", [1, 2, 3])
def test_scores_match_the_textbook_recursion(order):
    text, dev = ((DATA / "sample_enja" / name).read_text("utf-8").splitlines() for name in ("train.en", "dev.en"))
    model = chainer_nlp.train_language_model(text[:600], arch="ngram", order=order)
    probability = textbook_model(text[:600], order, len(model.vocabulary) - 1)
    for sentence, score in zip(dev[:8], model.score(dev[:8]), strict=True):
        tokens = ("<s>", *sentence.split(), "</s>")
        terms = [probability(tokens[max(0, i - order + 1) : i], tokens[i]) for i in range(1, len(tokens))]
        assert score == pytest.approx(np.log(terms).sum(), abs=1e-4)


sentences = st.lists(st.sampled_from("abc"), min_size=1, max_size=6).map(" ".join)


@given(st.lists(sentences, min_size=1, max_size=30), sentences, st.integers(1, 6))
def test_any_corpus_gives_distributions_that_agree_with_scoring(corpus, sentence, order):
    model = chainer_nlp.train_language_model(corpus, arch="ngram", order=order)
    ids = model.vocabulary.encode([sentence]).followed_by(2).ids.tolist()
    predictions = [model.network.predict(None, ids[:n])[1] for n in range(len(ids))]
    np.testing.assert_allclose(np.exp(np.delete(predictions, 1, axis=1)).sum(axis=1), 1, atol=1e-6)
    assert model.score([sentence]) == pytest.approx([sum(p[word] for p, word in zip(predictions, ids, strict=True))])
