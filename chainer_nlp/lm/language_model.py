"""The language model that users load."""

import dataclasses
import functools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol, Self

import numpy as np

from chainer_nlp.errors import InputError
from chainer_nlp.lm.architectures import ARCHITECTURES, USERS_OWN
from chainer_nlp.lm.kneser_ney import KneserNey
from chainer_nlp.store.model_file import StoredModel
from chainer_nlp.text.arguments import as_line
from chainer_nlp.text.batches import runs_of_tokens
from chainer_nlp.text.lines import check_lengths, each_line, nonblank_lines
from chainer_nlp.text.sequences import Sequences
from chainer_nlp.text.vocabulary import END, START, UNKNOWN, Vocabulary
from chainer_nlp.training.architecture import choose, class_of
from chainer_nlp.training.model import NeuralModel, Value, Weights
from chainer_nlp.training.settings import Settings

MAX_TOKENS = 100_000  # in a sentence for a network
_SCORED_AT_ONCE, _LOOKED_UP_AT_ONCE = 8192, 1 << 20  # tokens, by a network and in n-gram tables


def _sample(
    logits: np.ndarray, banned: list[int], temperature: float, top_k: int | None, rng: np.random.Generator
) -> int:
    logits = logits.astype(np.float64)
    logits[banned] = -math.inf
    if temperature == 0:
        return int(logits.argmax())
    if top_k is not None and top_k < len(logits):
        logits[np.argpartition(-logits, top_k)[top_k:]] = -math.inf
    running_sums = np.exp((logits - logits.max()) / temperature).cumsum()
    return int(running_sums.searchsorted(rng.random() * running_sums[-1], "right"))


class Predictor(Protocol):
    """What a `LanguageModel` asks of its network, or of its n-gram tables."""

    def word_log_probs(self, sentences: Sequences) -> np.ndarray:
        """The natural-log probability of each id, sentence after sentence."""

    def predict(self, state: Any, ids: Sequence[int]) -> tuple[Any, np.ndarray]:
        """Read `ids` on from `state` (None at a sentence's start): the new state, and the next word's logits."""

    def arrays(self) -> dict[str, np.ndarray]:
        """For the model file."""


class LanguageModel(NeuralModel):
    """What `train_language_model` and `load` return.

    Sentences are strings of space-separated words, or lists of words. Each ends with an implied `</s>`.
    """

    def __init__(
        self, vocabulary: Vocabulary, model: Settings | Predictor, weights: Weights = None, arch: type | None = None
    ) -> None:
        """From `Settings`, a network is built: of their architecture, or of the user's class `arch`."""
        self.vocabulary = vocabulary
        if isinstance(model, Settings):
            network_class = class_of(model, ARCHITECTURES, arch, USERS_OWN)
            self.build(functools.partial(network_class.from_settings, len(vocabulary), model), model, weights)
        else:
            self.hold(model, None)

    def decoding(self, action: Callable[[Any], Value]) -> Value:
        return action(self.private_network) if self.settings is None else super().decoding(action)

    def to_device(self, device: str) -> Self:
        if self.settings is None and device != "cpu":
            raise InputError(f"cannot use {device}: an n-gram model has no network, and runs on the CPU only")
        return self if self.settings is None else super().to_device(device)

    def _encode(self, lines: Sequence[str], is_running: bool = False) -> Sequences:
        encoded = self.vocabulary.encode(lines, is_input=True)
        if self.settings is not None and not is_running:
            check_lengths(encoded, lines, MAX_TOKENS)
        return encoded.followed_by(END)

    def score(self, sentences: Iterable[Any]) -> list[float]:
        """Each sentence's natural-log probability, its `</s>` included."""
        encoded = self._encode(list(each_line(sentences)))
        return encoded.sums(self._word_log_probs(encoded)).tolist()

    def score_words(self, sentences: Iterable[Any]) -> list[list[float]]:
        """The natural-log probability of each word of each sentence, and then of its `</s>`."""
        encoded = self._encode(list(each_line(sentences)))
        return encoded.cut(self._word_log_probs(encoded).tolist())

    def next_words(self, prefix: str | Sequence[str] = "", count: int = 10) -> list[tuple[str, float]]:
        """The likeliest (word, natural-log probability) to follow a `prefix`: `count` of them, best first."""
        if count < 1:
            raise InputError(f"the count must be at least 1, not {count}")
        ids = self._encode([as_line(prefix, "prefix")]).ids[:-1].tolist()
        logits = self.decoding(lambda network: network.predict(None, ids))[1].astype(np.float64)
        log_z = np.logaddexp.reduce(logits) if self.settings else 0  # an n-gram model's are normalised
        best = [word for word in np.argsort(-logits, kind="stable")[: count + 1].tolist() if word != START][:count]
        return list(zip(self.vocabulary.tokens(best), (logits[best] - log_z).tolist(), strict=True))

    def evaluate(self, sentences: Iterable[Any]) -> dict[str, float]:
        """`perplexity` over all `tokens` (each `</s>` counts), and the `unknown_rate`. Blank lines are skipped.

        A model that was trained on running text reads the sentences as one text.
        """
        is_running = bool(self.settings and self.settings.bptt)
        encoded = self._encode(nonblank_lines(sentences, "sentences"), is_running)
        if is_running:
            loss = -self.decoding(lambda network: network.running_log_probs(encoded.ids)).mean(dtype=np.float64)
        else:
            loss = -self._word_log_probs(encoded).mean()
        return {
            "perplexity": math.exp(loss) if loss < 700 else math.inf,
            "tokens": len(encoded.ids),
            "unknown_rate": float((encoded.ids == UNKNOWN).mean()),
        }

    def generate(
        self,
        count: int = 1,
        prefix: str | Sequence[str] = "",
        temperature: float = 1.0,
        limit: int = 100,
        seed: int | None = None,
        top_k: int | None = None,
    ) -> list[str]:
        """Sample sentences.

        Args:
            count: how many.
            prefix: the words that each begins with.
            temperature: divides the logits; 0 always takes the likeliest word.
            limit: the most words to add.
            seed: repeats a run; without it, the sentences are new each time.
            top_k: draw each word from the k likeliest only.
        """
        if not 0 <= temperature < math.inf:
            raise InputError(f"the temperature must be 0 or a positive number, not {temperature}")
        if top_k is not None and top_k < 1:
            raise InputError(f"top-k must be at least 1, not {top_k}")
        rng = np.random.default_rng(seed)
        banned = [START, UNKNOWN] if self.settings and self.settings.hide_rare else [START]  # its text had no <unk>
        line = as_line(prefix, "prefix")
        ids = self._encode([line]).ids[:-1].tolist()

        def continuations(network: Predictor) -> list[list[int]]:
            beginning = network.predict(None, ids)
            sentences = []
            for _ in range(count):
                state, logits = beginning
                words = list[int]()
                while len(words) < limit and (word := _sample(logits, banned, temperature, top_k, rng)) != END:
                    words.append(word)
                    state, logits = network.predict(state, [word])
                sentences.append(words)
            return sentences

        given = self.vocabulary.split(line)
        return [" ".join([*given, *self.vocabulary.tokens(words)]) for words in self.decoding(continuations)]

    def _word_log_probs(self, sentences: Sequences) -> np.ndarray:
        runs = runs_of_tokens(sentences.lengths, _SCORED_AT_ONCE if self.settings else _LOOKED_UP_AT_ONCE)
        parts = self.decoding(lambda network: [network.word_log_probs(sentences.take(run)) for run in runs])
        return np.concatenate([np.empty(0), *parts])

    def stored(self) -> StoredModel:
        settings = dataclasses.asdict(self.settings) if self.settings else {"arch": "ngram"}
        header = {"settings": settings, **self.vocabulary.header(), "history": self.history}
        return StoredModel("lm", header, self.private_network.arrays())

    @classmethod
    def from_stored(cls, stored: StoredModel, arch: type | None = None) -> Self:
        vocabulary = Vocabulary.from_header(stored.header)
        settings = stored.header["settings"]
        if not choose(ARCHITECTURES, arch or settings["arch"], USERS_OWN)[1].is_network:
            return cls(vocabulary, KneserNey.from_arrays(stored.arrays, len(vocabulary)))
        model = cls(vocabulary, Settings(**settings), stored.arrays, arch)
        model.history = stored.header["history"]
        return model
