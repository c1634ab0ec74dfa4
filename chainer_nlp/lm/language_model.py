"""The language model that users load."""

import dataclasses
import math
from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from chainer_nlp.errors import InputError
from chainer_nlp.lm.kneser_ney import KneserNey
from chainer_nlp.store.model_file import PathLike, StoredModel, write_model
from chainer_nlp.text.batches import runs_of_tokens
from chainer_nlp.text.reader import as_lines, nonblank_lines
from chainer_nlp.text.sequences import Sequences
from chainer_nlp.text.vocabulary import END, START, UNKNOWN, Vocabulary
from chainer_nlp.training.settings import Settings

_SCORED_AT_ONCE = 8192  # tokens


class LanguageModel:
    """Sentences are strings of space-separated words, or lists of words. Each ends with an implied `</s>`."""

    def __init__(self, vocabulary: Vocabulary, network: Any, settings: Settings | None = None) -> None:
        """`network` is a Chain with its `settings`, or a `KneserNey`, which has none."""
        self.vocabulary, self.network, self.settings = vocabulary, network, settings
        self.history: list[dict[str, float]] = []

    @classmethod
    def untrained(cls, vocabulary: Vocabulary, settings: Settings) -> Self:
        from chainer_nlp.lm.rnn import RNNLM  # here, so that n-gram models need not import Chainer

        return cls(vocabulary, RNNLM(len(vocabulary), settings.hidden, settings.seed), settings)

    def encode(self, lines: list[str]) -> Sequences:
        return self.vocabulary.encode(lines).followed_by(END)

    def score(self, sentences: Iterable[Any]) -> list[float]:
        """Each sentence's natural-log probability, its `</s>` included."""
        encoded = self.encode(as_lines(sentences))
        return encoded.sums(self._word_log_probs(encoded)).tolist()

    def evaluate(self, sentences: Iterable[Any]) -> dict[str, float]:
        """`perplexity` over all `tokens` (each `</s>` counts), and the `unknown_rate`. Blank lines are skipped."""
        encoded = self.encode(nonblank_lines(sentences, "sentences"))
        loss = -self._word_log_probs(encoded).mean(dtype=np.float64)
        return {
            "perplexity": math.exp(loss) if loss < 700 else math.inf,
            "tokens": len(encoded.ids),
            "unknown_rate": float((encoded.ids == UNKNOWN).mean()),
        }

    def generate(
        self,
        count: int = 1,
        prefix: str = "",
        temperature: float = 1.0,
        limit: int = 100,
        seed: int | None = None,
    ) -> list[str]:
        """Sample sentences that go on from `prefix` for at most `limit` words. Temperature 0 is greedy."""
        if not temperature >= 0:
            raise InputError(f"the temperature cannot be negative, as {temperature} is")
        rng = np.random.default_rng(seed)
        beginning = self.network.predict(None, self.vocabulary.encode([prefix]).ids.tolist())
        sentences = []
        for _ in range(count):
            (state, logits), words = beginning, list[int]()
            while len(words) < limit:
                noisy = logits + temperature * rng.gumbel(size=len(logits))  # its maximum is a sample
                noisy[START] = -math.inf
                if (word := int(noisy.argmax())) == END:
                    break
                words.append(word)
                state, logits = self.network.predict(state, [word])
            sentences.append(" ".join([*prefix.split(), self.vocabulary.decode(words)]).strip())
        return sentences

    def _word_log_probs(self, sentences: Sequences) -> np.ndarray:
        runs = runs_of_tokens(sentences.lengths, _SCORED_AT_ONCE)
        return np.concatenate([np.empty(0), *(self.network.word_log_probs(sentences.take(run)) for run in runs)])

    def save(self, path: PathLike) -> None:
        write_model(path, self.stored())

    def stored(self) -> StoredModel:
        settings = dataclasses.asdict(self.settings) if self.settings else {"arch": "ngram"}
        header = {"settings": settings, "words": self.vocabulary.words, "history": self.history}
        return StoredModel("lm", header, self.network.arrays())

    @classmethod
    def from_stored(cls, stored: StoredModel) -> Self:
        vocabulary, settings = Vocabulary(stored.header["words"]), stored.header["settings"]
        if settings["arch"] == "ngram":
            return cls(vocabulary, KneserNey.from_arrays(stored.arrays, len(vocabulary)))
        from chainer_nlp.links.weights import set_weights

        model = cls.untrained(vocabulary, Settings(**settings))
        model.history = stored.header["history"]
        set_weights(model.network, stored.arrays)
        return model
