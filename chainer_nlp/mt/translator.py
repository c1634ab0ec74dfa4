"""The translator that users load."""

import dataclasses
from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from chainer_nlp.links.weights import set_weights, weights_of
from chainer_nlp.mt.encoder_decoder import Decoder, EncoderDecoder
from chainer_nlp.store.model_file import PathLike, StoredModel, write_model
from chainer_nlp.text.reader import as_lines, parallel_lines
from chainer_nlp.text.vocabulary import Vocabulary
from chainer_nlp.training.settings import Settings

OUTPUT_LIMIT = 100  # words, as in the article; or three times the source's length, if that is more


class Translator:
    """Sentences are strings of space-separated words, or lists of words."""

    def __init__(self, source: Vocabulary, target: Vocabulary, settings: Settings) -> None:
        self.source, self.target, self.settings = source, target, settings
        self.network = EncoderDecoder(len(source), len(target), *settings.embed, settings.hidden, settings.seed)
        self.history: list[dict[str, float]] = []
        self._decoder: Decoder | None = None

    def weights_changed(self) -> None:
        """Call this after changing `network`, of whose weights decoding keeps a copy."""
        self._decoder = None

    def translate(self, sentences: Iterable[Any]) -> list[str]:
        """One translation for each sentence; a blank sentence gives a blank one."""
        self._decoder = self._decoder or self.network.decoder()
        sources = self.source.encode(as_lines(sentences))
        limits = np.maximum(3 * sources.lengths, OUTPUT_LIMIT) * (sources.lengths > 0)
        return list(map(self.target.decode, self._decoder.greedy(sources, limits)))

    def evaluate(self, sources: Iterable[Any], references: Iterable[Any]) -> dict[str, float]:
        """sacreBLEU's corpus `bleu` (on the text's own tokens) and `chrf`, each from 0 to 100."""
        from chainer_nlp.mt.measures import bleu, chrf

        sources, references = parallel_lines(sources, references)
        outputs = self.translate(sources)
        return {
            "bleu": bleu(outputs, references),
            "chrf": chrf(outputs, references),
            "sentences": len(outputs),
        }

    def save(self, path: PathLike) -> None:
        write_model(path, self.stored())

    def stored(self) -> StoredModel:
        header = {
            "settings": dataclasses.asdict(self.settings),
            "source": self.source.words,
            "target": self.target.words,
            "history": self.history,
        }
        return StoredModel("mt", header, weights_of(self.network))

    @classmethod
    def from_stored(cls, stored: StoredModel) -> Self:
        header = stored.header
        translator = cls(Vocabulary(header["source"]), Vocabulary(header["target"]), Settings(**header["settings"]))
        translator.history = header["history"]
        set_weights(translator.network, stored.arrays)
        return translator
