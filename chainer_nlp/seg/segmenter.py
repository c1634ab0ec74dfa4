"""The segmenter that users load."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from chainer_nlp.crf.labels import Labels
from chainer_nlp.crf.measures import compare
from chainer_nlp.errors import InputError
from chainer_nlp.seg.architectures import ARCHITECTURES
from chainer_nlp.seg.characters import BEGINS, LABELS, Characters, spaced_alike, with_spaces
from chainer_nlp.seg.corpus import segmented
from chainer_nlp.store.model_file import PathLike, StoredModel, require
from chainer_nlp.text.arguments import describe, listed
from chainer_nlp.text.spelling import respelt
from chainer_nlp.training.architecture import choose


class Segmenter:
    """What `train_segmenter` and `load` return.

    No character is lost or changed. A space stays a boundary, and any other white space is a word of its own.
    """

    def __init__(self, tagger: Any) -> None:
        """`tagger` is a `CharacterTagger`."""
        self.tagger = tagger

    @property
    def network(self) -> Any:
        """The Chainer Chain of a neural segmenter."""
        return self.tagger.network

    @network.setter
    def network(self, network: Any) -> None:
        self.tagger.network = network

    @property
    def history(self) -> list[dict[str, float]]:
        """The figures of each epoch, or of each iteration."""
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
        """Compute on "cpu", "cuda" or "cuda:N" from now on."""
        self.tagger.to_device(device)
        return self

    def save(self, path: PathLike) -> None:
        """Write the model to one file."""
        self.tagger.save(path)

    def stored(self) -> StoredModel:
        return self.tagger.stored()

    @classmethod
    def from_stored(cls, stored: StoredModel) -> Self:
        require(stored.header["labels"] == LABELS and stored.header["states"] is None)
        arch = stored.header["settings"]["arch"] if "settings" in stored.header else None  # only a network has any
        return cls(choose(ARCHITECTURES, arch)[1].resolve().from_stored(stored))
