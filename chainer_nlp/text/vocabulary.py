"""Words to ids and back."""

import collections
import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from chainer_nlp.errors import InputError
from chainer_nlp.text.sequences import Sequences, starts_from
from chainer_nlp.text.spelling import Form, as_meant, each_as_meant, numbering, stored_form
from chainer_nlp.text.tokenizers import Tokenizer
from chainer_nlp.text.unknown import UNRECORDED, UnknownCheck, held_out_share

UNKNOWN, START, END = range(3)
SYMBOLS = ["<unk>", "<s>", "</s>"]
_RARE_SHARE = 0.02
_LINES_AT_ONCE = 256  # few enough that their words stay in the cache


class Vocabulary:
    """Ids 0, 1 and 2 are the symbols; words follow, most frequent first.

    In text, `<unk>` is the unknown word. The marks round a sentence are implied, so any that are written are dropped,
    unless the vocabulary has `literal_marks`. Inside a sentence, `<s>` and `</s>` are ordinary words.
    """

    def __init__(
        self,
        words: Sequence[str],
        tokenizer: Tokenizer | None = None,
        unknown_share: float | None = None,
        literal_marks: bool = False,
        form: Form = "NFC",
    ) -> None:
        self.words = list(words)
        if not set(map(type, self.words)) <= {str}:
            raise InputError("a vocabulary's words must be strings")
        self.tokenizer = tokenizer or Tokenizer()
        self.unknown_check = UnknownCheck(unknown_share)
        self.literal_marks = literal_marks
        self.form = form
        self._names = np.array(SYMBOLS + self.words, object)
        self._ids = numbering(self.words, self.form, len(SYMBOLS))

    @classmethod
    def build(
        cls, lines: Iterable[str], size: int | None = None, tokenizer: Tokenizer | None = None, drop_rare: bool = False
    ) -> "Vocabulary":
        """At most `size` entries, the symbols included. Equally frequent words go by first appearance.

        To `drop_rare` is to leave out the words that occur once, if they are a small share of the text.
        """
        split = (tokenizer or Tokenizer()).split
        counts = collections.Counter(itertools.chain.from_iterable(map(split, each_as_meant(lines))))
        del counts[SYMBOLS[UNKNOWN]]
        ranked = [word for word, _ in counts.most_common()]
        times = np.fromiter(map(counts.get, ranked), np.int64)
        least = 2 if drop_rare and (times == 1).sum() < _RARE_SHARE * times.sum() else 1
        kept = min(int((times >= least).sum()), size - len(SYMBOLS) if size else len(ranked))
        lengths = np.fromiter(map(len, ranked), np.int64)
        return cls(ranked[:kept], tokenizer, held_out_share(times, lengths, np.arange(len(ranked)) < kept, least))

    def header(self) -> dict[str, Any]:
        """For a model file."""
        how = {"unknown_share": self.unknown_check.expected, "literal_marks": self.literal_marks, "form": self.form}
        return {"words": self.words, **how}

    @classmethod
    def from_header(cls, header: Mapping[str, Any], tokenizer: Tokenizer | None = None) -> "Vocabulary":
        """A model of format 1 has only `words`, and learnt any marks in its text as words."""
        words = header["words"]
        literal_marks = bool(header.get("literal_marks", SYMBOLS[START] in words or SYMBOLS[END] in words))
        return cls(words, tokenizer, header.get("unknown_share", UNRECORDED), literal_marks, stored_form(header, words))

    def __len__(self) -> int:
        return len(self._names)

    def split(self, line: str) -> list[str]:
        return self._split_all([line])[0]

    def _split_all(self, lines: Sequence[str]) -> list[list[str]]:
        lines = as_meant(lines, self.form, self.literal_marks)
        if self.tokenizer.name == "char" and " " not in self._ids:  # it has never seen a space, so it ignores them
            lines = ["".join(line.split()) for line in lines]
        return list(map(str.split if self.tokenizer.name == "space" else self.tokenizer.split, lines))

    def ids_of(self, words: Iterable[str]) -> np.ndarray:
        return np.fromiter(map(self._ids.get, words, itertools.repeat(UNKNOWN)), np.int32)

    def encode(self, lines: Sequence[str], is_input: bool = False) -> Sequences:
        """A user's input, unlike training text, is checked for being mostly unknown."""
        ids = []
        lengths = list[int]()
        for first in range(0, max(len(lines), 1), _LINES_AT_ONCE):
            rows = self._split_all(lines[first : first + _LINES_AT_ONCE])
            tokens = list(itertools.chain.from_iterable(rows))
            lengths += map(len, rows)
            ids.append(self.ids_of(tokens))
            if is_input and self.unknown_check.is_on:
                self._check_unknown(tokens, ids[-1])
        return Sequences(np.concatenate(ids), starts_from(lengths))

    def _check_unknown(self, tokens: list[str], ids: np.ndarray) -> None:
        missing = (tokens[place] for place in (ids == UNKNOWN).nonzero()[0].tolist())
        unknown = [token for token in missing if token != SYMBOLS[UNKNOWN]]
        self.unknown_check.observe(len("".join(unknown)), len("".join(tokens)), lambda: unknown)

    def tokens(self, ids: Any) -> list[str]:
        return self._names.take(ids).tolist() if len(ids) else []

    def decode(self, ids: Any) -> str:
        return self.tokenizer.join(self.tokens(ids))

    def decode_all(self, sentences: Sequences) -> list[str]:
        return list(map(self.tokenizer.join, sentences.cut(self.tokens(sentences.ids))))
