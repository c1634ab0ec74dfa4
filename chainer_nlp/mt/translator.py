"""The translator that users load."""

import dataclasses
import functools
import logging
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from chainer_nlp.errors import InputError
from chainer_nlp.kernels.runtime.dispatch import to_host
from chainer_nlp.links.weights import weights_of
from chainer_nlp.mt.architectures import ARCHITECTURES, USERS_OWN
from chainer_nlp.mt.beam_search import Hypothesis, beam_search
from chainer_nlp.mt.measures import bleu, bleu_tokenizer, chrf
from chainer_nlp.mt.network import TranslationNetwork
from chainer_nlp.store.model_file import PathLike, StoredModel, require
from chainer_nlp.text.arguments import as_line
from chainer_nlp.text.batches import runs_of_tokens, sorted_batches
from chainer_nlp.text.lines import Lines, check_lengths, each_line
from chainer_nlp.text.pairs import Pairs
from chainer_nlp.text.sequences import Sequences
from chainer_nlp.text.tokenizers import tokenizer_for
from chainer_nlp.text.vocabulary import END, UNKNOWN, Vocabulary
from chainer_nlp.training.architecture import class_of
from chainer_nlp.training.model import NeuralModel, Weights
from chainer_nlp.training.settings import Settings

log = logging.getLogger(__name__)

MAX_BEAM = 10_000
MAX_TOKENS = 5000  # in a sentence
_SHORTEST_LIMIT = 100  # on an output, as in the article; a long source may have three times its expected length
_HYPOTHESES_AT_ONCE = 640
_HYPOTHESES_A_KERNEL = 2560  # a compiled search holds few at once, but Ctrl-C has to wait for it
_TOKENS_AT_ONCE = 16_384  # of the sources in a batch
_SCORED_AT_ONCE = 4096
_SIDES = "source", "target"


def _lines_of(sentences: Iterable[Any]) -> Sequence[str]:
    return sentences if isinstance(sentences, Lines) else list(each_line(sentences))


def _check_search(n: int, width: int, length_penalty: float, batch_size: int | None) -> None:
    if not 1 <= n <= width <= MAX_BEAM:
        raise InputError(f"need 1 <= n-best <= beam <= {MAX_BEAM:,}, not n-best {n} and beam {width}")
    if not 0 <= length_penalty <= 10:
        raise InputError(f"the length penalty must be from 0 to 10, not {length_penalty}")
    if batch_size is not None and batch_size < 1:
        raise InputError(f"the batch size must be at least 1, not {batch_size}")


class Translator(NeuralModel):
    """What `train_translator` and `load` return.

    Sentences are strings in the form of the training text, or lists of words.
    """

    private_network: TranslationNetwork

    def __init__(
        self,
        source: Vocabulary,
        target: Vocabulary,
        settings: Settings,
        weights: Weights = None,
        arch: type | None = None,
    ) -> None:
        """The network is of the settings' architecture, or of the user's class `arch`."""
        self.source = source
        self.target = target
        self.length_ratio = 1.0
        network_class = class_of(settings, ARCHITECTURES, arch, USERS_OWN)
        self.build(
            functools.partial(network_class.from_settings, (len(source), len(target)), settings), settings, weights
        )
        self.warns_of_limit = True  # until it has done so once

    def translate(
        self,
        sentences: Iterable[Any],
        beam: int | None = None,
        length_penalty: float = 1,
        replace_unknown: bool = True,
        batch_size: int | None = None,
    ) -> list[str]:
        """One translation for each sentence; a blank sentence gives a blank one.

        Args:
            sentences: a list of them.
            beam: the width of the search. It is 5 unless given, or 1 (greedy) for the article's model.
            length_penalty: a translation's score is its log probability over `(tokens + 1) ** length_penalty`.
            replace_unknown: copy, in place of each `<unk>`, the source word with the most attention.
            batch_size: sentences to search at once. It changes speed and memory, never a result.
        """
        lines = _lines_of(sentences)
        if length_penalty != 1 and (beam == 1 or (beam is None and self.private_network.is_greedy)):
            log.warning("The length penalty has no effect on greedy search; choose a beam of 2 or more.")
        if self.private_network.is_greedy and beam in (None, 1):
            _check_search(1, 1, length_penalty, batch_size)
            sources, limits = self._sources_and_limits(lines)
            outputs = self.decoding(lambda network: network.greedy_search(sources, limits))
            self._check_limits(outputs.lengths, limits)
            return self.target.decode_all(outputs)
        return [found[0][0] for found in self.nbest(lines, 1, beam, length_penalty, replace_unknown, batch_size)]

    def nbest(
        self,
        sentences: Iterable[Any],
        n: int,
        beam: int | None = None,
        length_penalty: float = 1,
        replace_unknown: bool = True,
        batch_size: int | None = None,
    ) -> list[list[tuple[str, float]]]:
        """For each sentence, its n best (translation, score), best first. `beam` is at least 5 and n unless given.

        The other arguments are those of `translate`.
        """
        lines = _lines_of(sentences)
        return [
            [(self._text(hypothesis, line if replace_unknown else None), hypothesis.score) for hypothesis in found]
            for line, found in zip(lines, self._search(lines, n, beam, length_penalty, batch_size), strict=True)
        ]

    def score(self, sources: Iterable[Any], targets: Iterable[Any]) -> list[float]:
        """The natural-log probability of each target, with its end symbol, given its source."""
        pairs = Pairs.of(sources, targets)
        left = self.source.encode(pairs.sources, is_input=True)
        right = self.target.encode(pairs.targets, is_input=True)
        check_lengths(left, pairs.sources, MAX_TOKENS)
        check_lengths(right, pairs.targets, MAX_TOKENS)

        def scores(network: TranslationNetwork) -> list[float]:
            found = []
            for run in runs_of_tokens(left.lengths + right.lengths, _SCORED_AT_ONCE):
                losses = network.losses(left.take(run), right.take(run))[1]
                found += right.take(run).followed_by(END).sums(-to_host(losses)).tolist()
            return found

        return self.decoding(scores)

    def evaluate(self, sources: Iterable[Any], references: Iterable[Any], **options: Any) -> dict[str, Any]:
        """sacreBLEU's corpus `bleu` and `chrf`, each from 0 to 100. The `options` are those of `translate`."""
        (pairs := Pairs.of(sources, references)).complete()
        sources, references = pairs.without_blank_end()
        outputs = self.translate(sources, **options)
        tokenize = bleu_tokenizer(references)
        scores = {"bleu": bleu(outputs, references, tokenize), "chrf": chrf(outputs, references)}
        return {**scores, "tokenize": tokenize, "sentences": len(outputs)}

    def attention(self, sentence: Any, beam: int | None = None) -> tuple[list[str], list[str], np.ndarray]:
        """The source's tokens, its translation's (`</s>` last), and the top layer's (target, source) weights."""
        sentence = as_line(sentence, "sentence")
        if not self.private_network.attends or not sentence.strip():
            raise InputError("attention needs a sentence, and a model trained with --arch attention")
        ((best,),) = self._search([sentence], 1, beam, 1, None)
        source = self.source.encode([sentence])
        target = Sequences.of([best.words])
        weights = self.decoding(lambda network: network.alignments(source, target))
        return self.source.split(sentence), self.target.tokens([*best.words, END]), to_host(weights)

    def draw_attention(self, sentence: str, path: PathLike, beam: int | None = None) -> str:
        """Draw one sentence's attention into a .png, .svg or .pdf file at `path`, and return its translation."""
        from chainer_nlp.mt.heat_map import draw_attention

        source, target, weights = self.attention(sentence, beam)
        draw_attention(source, target, weights, Path(path))
        return self.target.tokenizer.join(target[:-1])

    def _search(
        self, lines: Sequence[str], n: int, beam: int | None, length_penalty: float, batch_size: int | None
    ) -> list[list[Hypothesis]]:
        width = max(5, n) if beam is None else beam
        _check_search(n, width, length_penalty, batch_size)
        sources, limits = self._sources_and_limits(lines)

        def search(network: TranslationNetwork) -> list[list[Hypothesis]]:
            results = [list[Hypothesis]()] * len(lines)
            hypotheses_at_once = _HYPOTHESES_AT_ONCE if network.compiled() is None else _HYPOTHESES_A_KERNEL
            size = batch_size or math.ceil(hypotheses_at_once / width)
            for batch in sorted_batches(sources.lengths, size, _TOKENS_AT_ONCE):
                found = beam_search(network, sources.take(batch), limits[batch], width, length_penalty, n)
                for number, hypotheses in zip(batch.tolist(), found, strict=True):
                    results[number] = hypotheses
            return results

        if not all(results := self.decoding(search)):
            raise InputError("the model's scores are not finite; its weights are too large")
        self._check_limits(np.array([len(hypotheses[0].words) for hypotheses in results]), limits)
        return results

    def _sources_and_limits(self, lines: Sequence[str]) -> tuple[Sequences, np.ndarray]:
        sources = self.source.encode(lines, is_input=True)
        check_lengths(sources, lines, MAX_TOKENS)
        limits = np.minimum(np.maximum(3 * self.length_ratio * sources.lengths, _SHORTEST_LIMIT), 3 * MAX_TOKENS)
        return sources, limits.astype(np.int64) * (sources.lengths > 0)

    def _check_limits(self, lengths: np.ndarray, limits: np.ndarray) -> None:
        if self.warns_of_limit and np.count_nonzero(limits[lengths == limits]):
            self.warns_of_limit = False
            log.warning("A translation did not end by itself, and was stopped at the length limit.")

    def _text(self, hypothesis: Hypothesis, source: str | None) -> str:
        tokens = self.target.tokens(hypothesis.words)
        if source and UNKNOWN in hypothesis.words and self.private_network.attends:
            originals = self.source.split(source)
            for place, (word, attended) in enumerate(zip(hypothesis.words, hypothesis.attended, strict=True)):
                if word == UNKNOWN:
                    tokens[place] = self.source.tokenizer.join([originals[attended]]) or tokens[place]
        return self.target.tokenizer.join(tokens)

    def stored(self) -> StoredModel:
        header = {
            "settings": dataclasses.asdict(self.settings),
            "history": self.history,
            "length_ratio": self.length_ratio,
        }
        arrays = weights_of(self.private_network)
        for side, vocabulary in zip(_SIDES, (self.source, self.target), strict=True):
            header[side] = {**vocabulary.header(), "tokenizer": vocabulary.tokenizer.name}
            arrays[f"{side} tokenizer"] = np.frombuffer(vocabulary.tokenizer.model, np.uint8)
        return StoredModel("mt", header, arrays)

    @classmethod
    def from_stored(cls, stored: StoredModel, arch: type | None = None) -> Self:
        header = stored.header
        arrays = stored.arrays
        source, target = (
            Vocabulary.from_header(
                header[side], tokenizer_for(header[side]["tokenizer"], arrays[f"{side} tokenizer"].tobytes())
            )
            for side in _SIDES
        )
        translator = cls(source, target, Settings(**header["settings"]), arrays, arch)
        translator.history = header["history"]
        translator.length_ratio = float(header["length_ratio"])
        require(1 <= translator.length_ratio <= MAX_TOKENS)
        return translator
