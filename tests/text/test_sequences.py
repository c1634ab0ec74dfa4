import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from chainer_nlp.kernels.nn.lookup import first_with_same_prefix
from chainer_nlp.text.batches import shuffled_batches
from chainer_nlp.text.sequences import Sequences

id_lists = st.lists(st.lists(st.integers(0, 2), max_size=5), min_size=1)


@given(id_lists)
def test_operations_match_those_on_lists(lists):
    sequences = Sequences.of(lists)
    assert sequences.reversed().tolist() == [ids[::-1] for ids in lists]
    assert sequences.followed_by(9).tolist() == [[*ids, 9] for ids in lists]
    assert sequences.followed_by(9).without_last().tolist() == lists
    assert sequences.take(np.arange(len(lists))[::-2]).tolist() == lists[::-2]
    assert sequences.sums(sequences.ids).tolist() == [sum(ids) for ids in lists]


@given(id_lists)
def test_equal_prefixes_share_their_first_place(lists):
    prefixes, sequences = [ids[:n] for ids in lists for n in range(len(ids))], Sequences.of(lists)
    assert first_with_same_prefix(sequences.ids, sequences.starts).tolist() == [prefixes.index(p) for p in prefixes]


def test_an_epoch_holds_each_sentence_once_in_a_new_order(rng):
    lengths = rng.integers(1, 30, 1003)
    first, second = (np.concatenate(shuffled_batches(lengths, 4, rng)).tolist() for _ in range(2))
    assert sorted(first) == sorted(second) == list(range(1003))
    assert first != second
