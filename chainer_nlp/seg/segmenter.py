"""The segmenter that users load."""

import pkgutil
from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from chainer_nlp.crf.labels import Labels
from chainer_nlp.crf.measures import compare
from chainer_nlp.errors import InputError
from chainer_nlp.seg.characters import BEGINS, LABELS, Characters, spaced_alike, with_spaces
from chainer_nlp.seg.corpus import segmented
from chainer_nlp.store.model_file import PathLike, StoredModel, require
from chainer_nlp.text.arguments import describe, listed
from chainer_nlp.text.spelling import respelt

_TAGGERS = {"crf": "crf:CharacterCRF", "bilstm": "neural:CharacterBiLSTM", "ffnn": "neural:WindowTagger"}


class Segmenter:
    """No character is lost or changed. A space stays a boundary, and any other white space is a word of its own."""

    def __init__(self, tagger: Any) -> None:
        self.tagger = tagger

    @property
    def network(self) -> Any:
        """Of a neural segmenter, as is `history`."""
        return self.tagger.network

    @network.setter
    def network(self, network: Any) -> None:
        self.tagger.network = network

    @property
    def history(self) -> list[dict[str, float]]:
        return self.tagger.history

    def split(self, texts: Iterable[str]) -> list[list[str]]:
        """Each text's words."""
        return [list(filter(None, line.split(" "))) for line in self.add_spaces(texts)]

    def add_spaces(self, texts: Iterable[str]) -> list[str]:
        """Each text, with a space at each boundary that has none."""
        lines = listed(texts, "texts", "a list of texts")
        for number, line in enumerate(lines):
            if not isinstance(line, str):
                raise InputError(f"text {number}: expected a string, not {describe(line)}")
        read = respelt(lines, self.tagger.form)
        text = Characters.of(read)
        spaced = with_spaces(read, (self._labels(text, keep_spaces=True) == BEGINS) & ~text.spaced)
        if read is lines:
            return spaced
        each = zip(lines, read, spaced, strict=True)
        return [output if line == other else spaced_alike(line, other, output) for line, other, output in each]

    def evaluate(self, sentences: Iterable[Any]) -> dict[str, Any]:
        """Split segmented text anew. Percentages: `precision`, `recall` and `f1` of words, `accuracy` of characters."""
        text = segmented(sentences, "sentences", self.tagger.form)
        figures = compare(text.truth(), Labels(LABELS, self._labels(text, keep_spaces=False)), text.starts)
        return {
            **{name: figures[name] for name in ("precision", "recall", "f1", "accuracy")},
            "words": figures["support"],
        }

    def _labels(self, text: Characters, keep_spaces: bool) -> np.ndarray:
        decoded = self.tagger.decode(text, fixed=text.certain(keep_spaces, self.tagger.whole_runs))
        return np.concatenate([np.empty(0, np.int32), *(done.best.labels[0] for done in decoded)])

    def to_device(self, device: str) -> Self:
        self.tagger.to_device(device)
        return self

    def save(self, path: PathLike) -> None:
        self.tagger.save(path)

    @classmethod
    def from_stored(cls, stored: StoredModel) -> Self:
        require(stored.header["labels"] == LABELS and stored.header["states"] is None)
        return cls(pkgutil.resolve_name(f"chainer_nlp.seg.{_TAGGERS[stored.header['kind']]}").from_stored(stored))
