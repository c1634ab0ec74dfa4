"""The attention model and the LSTM language model, with their default settings, beside PyTorch."""

import functools
from typing import Any

import numpy as np
import torch

from benchmarks import torch_modern as peer
from benchmarks.article import VARIANTS, compare_training, language_model_task, lines, pairs, translation_task
from benchmarks.timing import compare
from benchmarks.torch_article import padded, target_batch
from chainer_nlp import train_translator
from chainer_nlp.text.batches import runs_of_tokens


def matrix_entries(link: Any) -> int:
    return sum(parameter.size for parameter in link.params() if parameter.ndim == 2)


def attention_peer(translator: Any, onednn: bool) -> Any:
    s = translator.settings
    return peer.Attention((len(translator.source), len(translator.target)), s.hidden, s.layers, s.dropout, onednn)


def attention_training(count: int = 6400) -> None:
    task, run = translation_task(count, arch="attention", patience=0)
    network, first = task.model.network, task.model.network.decoder[0]
    keys = sum(matrix_entries(layer.key) for layer in network.decoder)
    # The lowest layers' input products, made once for each distinct word, are left out of the count.
    per_source = matrix_entries(network.encoder) - 2 * network.encoder[0].ahead.upward.W.size + keys
    per_target = matrix_entries(network.decoder) - first.lstm.upward.W.size - keys + matrix_entries(network.target)
    compare_training(
        f"attention training, {count:,} pairs",
        task,
        run,
        functools.partial(attention_peer, task.model),
        lambda batch: (padded(task.sources.take(batch)), *target_batch(task.targets.take(batch))),
        per_source * len(task.sources.ids) + per_target * (len(task.targets.ids) + count),
    )


def beam_translation(count: int = 2000) -> None:
    translator = train_translator(*pairs(50_000 - count), epochs=1, patience=0)
    unseen = lines("small_parallel_enja/train.ja")[-count:]
    lengths = np.array([len(output.split()) for output in translator.translate(unseen)])

    def search(model: Any, size: int, sentences: int = count) -> list[str]:
        encoded, outputs = translator.source.encode(unseen[:sentences]), [""] * sentences
        order = encoded.lengths.argsort()
        for batch in (order[start : start + size] for start in range(0, sentences, size)):
            batch = batch[(-lengths[batch]).argsort()]
            for number, words in zip(
                batch, model.beam_search(padded(encoded.take(batch)), lengths[batch], 5), strict=True
            ):
                outputs[number] = translator.target.decode(words)
        return outputs

    models = {name: attention_peer(translator, onednn).eval() for name, onednn in VARIANTS.items()}
    peers = {
        f"{name}, batch {n}": functools.partial(search, model, n) for name, model in models.items() for n in (64, 256)
    }
    compare(f"beam 5, {count:,} sentences", lambda: translator.translate(unseen), peers)
    singly = {name: functools.partial(search, model, 1, 100) for name, model in models.items()}
    compare("beam 5, one at a time (100)", lambda: [translator.translate([line]) for line in unseen[:100]], singly)


def lstm_language_model(count: int = 3200) -> None:
    task, run = language_model_task("ptb/ptb.train.txt", count, arch="lstm")
    model, s = task.model, task.model.settings
    per_word = 4 * s.hidden**2 + s.hidden * s.embed[0]

    def build(onednn: bool) -> Any:
        return peer.LSTMLM(len(model.vocabulary), s.embed[0], s.hidden, s.dropout, onednn)

    def batch_for(batch: np.ndarray) -> Any:
        return target_batch(task.sentences.take(batch).without_last())

    products = len(task.sentences.ids) * (per_word + matrix_entries(model.network.words))
    compare_training(f"LSTM training, PTB, {count:,} sentences", task, run, build, batch_for, products)

    text = lines("ptb/ptb.valid.txt")

    @torch.inference_mode()
    def score(network: Any, tokens: int) -> np.ndarray:
        encoded, scores = model.vocabulary.encode(text), np.empty(len(text))
        order = encoded.lengths.argsort()
        for batch in (order[numbers] for numbers in runs_of_tokens(encoded.lengths[order], tokens)):
            inputs, real, targets = target_batch(encoded.take(batch))
            scores[batch] = -np.bincount(real % len(batch), network(inputs, real, targets, "none"))
        return scores

    peers = {
        f"{name}, {tokens} words a batch": functools.partial(score, build(onednn).eval(), tokens)
        for name, onednn in VARIANTS.items()
        for tokens in (512, 2048)
    }
    compare("LSTM scoring, PTB's dev set", lambda: model.score(text), peers)


def main() -> None:
    attention_training()
    beam_translation()
    lstm_language_model()
