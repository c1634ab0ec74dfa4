"""CTranslate2 in int8, with a Transformer of random weights that has about as many as our translator."""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np
from ctranslate2.specs import TransformerSpec

from chainer_nlp.text.vocabulary import SYMBOLS


def write_model(translator: Any, folder: str) -> None:
    """It has our vocabularies, layers and width, and feed-forward layers of twice that width."""
    width, layers = translator.settings.hidden, translator.settings.layers
    rng = np.random.default_rng(0)

    def matrix(outputs: int, inputs: int) -> np.ndarray:
        return rng.standard_normal((outputs, inputs), np.float32) * inputs**-0.5

    def fill(block: Any, *shapes: tuple[int, int]) -> None:
        linears = block.linear if hasattr(block, "linear") else [block.linear_0, block.linear_1]
        for linear, (outputs, inputs) in zip(linears, shapes, strict=True):
            linear.weight = matrix(outputs * width, inputs * width)
            linear.bias = np.zeros(outputs * width, np.float32)
        block.layer_norm.gamma, block.layer_norm.beta = np.ones(width, np.float32), np.zeros(width, np.float32)

    spec = TransformerSpec.from_config(layers, num_heads=4, no_final_norm=True)
    for layer in *spec.encoder.layer, *spec.decoder.layer:
        fill(layer.self_attention, (3, 1), (1, 1))
        fill(layer.ffn, (2, 1), (1, 2))
    for layer in spec.decoder.layer:
        fill(layer.attention, (1, 1), (2, 1), (1, 1))
    spec.encoder.embeddings[0].weight = matrix(len(translator.source), width)
    spec.decoder.embeddings.weight = spec.decoder.projection.weight = matrix(len(translator.target), width)
    spec.register_source_vocabulary(SYMBOLS + translator.source.words)
    spec.register_target_vocabulary(SYMBOLS + translator.target.words)
    spec.validate()
    spec.optimize(quantization="int8")
    Path(folder).mkdir(exist_ok=True)
    spec.save(folder)


def opened(folder: str, workers: int, threads_each: int) -> Any:
    return ctranslate2.Translator(folder, compute_type="int8", inter_threads=workers, intra_threads=threads_each)


def translate(model: Any, sentences: Sequence[str], lengths: Sequence[int], batch_size: int) -> list[str]:
    """Beam 5, from strings to strings. Its weights are random, so each output is held to the length of ours."""
    results: dict[int, Any] = {}
    by_length = sorted(range(len(sentences)), key=lengths.__getitem__)
    for length, group in itertools.groupby(by_length, lengths.__getitem__):
        numbers = list(group)
        found = model.translate_batch(
            [sentences[number].split() for number in numbers],
            max_batch_size=batch_size,
            asynchronous=len(sentences) > 1,
            beam_size=5,
            min_decoding_length=length,
            max_decoding_length=length + 1,  # the step in which ours writes its end symbol
        )
        results.update(zip(numbers, found, strict=True))
    finished = (results[number].result() if len(sentences) > 1 else results[number] for number in range(len(sentences)))
    return [" ".join(result.hypotheses[0]) for result in finished]
