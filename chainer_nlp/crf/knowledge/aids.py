"""All that a tagger's training is given besides its examples."""

from typing import Any, NamedTuple

from chainer_nlp.text.words import WordSplitter


class Aids(NamedTuple):
    layout: Any = None  # of the training file; a segmenter has none
    splitter: WordSplitter | None = None
    lexicon: Any = None  # a tagger's `WordLists`, or a segmenter's `Dictionary`
    vectors: Any = None  # their file
