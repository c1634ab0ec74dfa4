"""The attention model and the LSTM language model, with their default settings, beside PyTorch."""

import functools
from typing import Any
from unittest import mock

import numpy as np
import torch

from benchmarks import torch_modern as peer
from benchmarks.article import VARIANTS, compare_training, language_model_task, lines, pairs, translation_task
from benchmarks.timing import DEVICE, compare
from benchmarks.torch_article import padded, target_batch
from chainer_nlp import train_translator
from chainer_nlp.kernels.nn.lookup import first_with_same_prefix
from chainer_nlp.text.batches import runs_of_tokens
from chainer_nlp.text.vocabulary import END


def matrix_entries(link: Any) -> int:
    return sum(parameter.size for parameter in link.params() if parameter.ndim == 2)


def attention_peer(translator: Any, onednn: bool) -> Any:
    s = translator.settings
    return peer.Attention((len(translator.source), len(translator.target)), s.hidden, s.layers, s.dropout, onednn)


def products_per_word(network: Any) -> tuple[int, int]:
    """Multiplications for a source and a target word, less the lowest layers' inputs, which distinct words share."""
    keys = sum(matrix_entries(layer.key) for layer in network.decoder)
    source = matrix_entries(network.encoder) - network.encoder[0].upward.W.size + keys
    target = matrix_entries(network.decoder) - network.decoder[0].lstm.upward.W.size - keys
    return source, target + matrix_entries(network.target)


def attention_training(count: int = 6400, name: str = "", **settings: Any) -> None:
    task, run = translation_task(count, arch="attention", patience=0, **settings)
    per_source, per_target = products_per_word(task.model.private_network)
    compare_training(
        f"attention training, {count:,} pairs{name}",
        task,
        run,
        functools.partial(attention_peer, task.model),
        lambda batch: (padded(task.sources.take(batch)), *target_batch(task.targets.take(batch))),
        per_source * len(task.sources.ids) + per_target * (len(task.targets.ids) + count),
    )


def beam_translation(count: int = 2000, seen: int = 48_000, singles: int = 100) -> None:
    translator = train_translator(*pairs(seen), epochs=1, patience=0).to_device(DEVICE)
    unseen = lines("small_parallel_enja/train.ja")[-count:]
    # The peer has random weights, so it is told when each search is over: when five hypotheses have ended.
    lengths = np.array([max(len(text.split()) for text, _ in found) for found in translator.nbest(unseen, 5)])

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

    with mock.patch.object(translator.private_network, "extend", wraps=translator.private_network.extend) as step:
        translator.translate(unseen)
        rows = sum(len(call.args[2]) for call in step.call_args_list)
        step.reset_mock()
    per_source, per_target = products_per_word(translator.private_network)
    flops = 2 * (per_source * len(translator.source.encode(unseen).ids) + per_target * rows)
    models = {name: attention_peer(translator, onednn).eval() for name, onednn in VARIANTS.items()}
    peers = {
        f"{name}, batch {n}": functools.partial(search, model, n) for name, model in models.items() for n in (64, 256)
    }
    compare(f"beam 5, {count:,} sentences", lambda: translator.translate(unseen), peers, flops)
    singly = {name: functools.partial(search, model, 1, singles) for name, model in models.items()}
    compare(
        f"beam 5, one at a time ({singles})",
        lambda: [translator.translate([line]) for line in unseen[:singles]],
        singly,
    )


def lstm_training(file: Any = "ptb/ptb.train.txt", count: int = 3200, name: str = "", **settings: Any) -> Any:
    """Returns what `lstm_scoring` takes."""
    task, run = language_model_task(file, count, arch="lstm", **settings)
    model, s = task.model, task.model.settings
    per_word = 4 * s.hidden**2 + s.hidden * s.embed[0]

    def build(onednn: bool) -> Any:
        return peer.LSTMLM(len(model.vocabulary), s.embed[0], s.hidden, s.dropout, onednn)

    def batch_for(batch: np.ndarray) -> Any:
        return target_batch(task.sentences.take(batch).without_last())

    products = len(task.sentences.ids) * (per_word + matrix_entries(model.private_network.words))
    compare_training(f"LSTM training, {count:,} sentences{name}", task, run, build, batch_for, products)
    return model, build, per_word


def lstm_scoring(model: Any, build: Any, per_word: int) -> None:
    text = lines("ptb/ptb.valid.txt")

    @torch.inference_mode()
    def score(network: Any, tokens: int) -> np.ndarray:
        encoded, scores = model.vocabulary.encode(text), np.empty(len(text))
        order = encoded.lengths.argsort()
        for batch in (order[numbers] for numbers in runs_of_tokens(encoded.lengths[order], tokens)):
            inputs, real, targets = target_batch(encoded.take(batch))
            scores[batch] = -np.bincount(real % len(batch), network(inputs, real, targets, "none"))
        return scores

    encoded = model.vocabulary.encode(text).followed_by(END)
    runs = map(encoded.take, runs_of_tokens(encoded.lengths, 8192))
    prefixes = sum(len(set(first_with_same_prefix(part.ids, part.starts))) for part in runs)
    flops = 2 * (len(encoded.ids) * per_word + prefixes * matrix_entries(model.private_network.words))
    peers = {
        f"{name}, {tokens} words a batch": functools.partial(score, build(onednn).eval(), tokens)
        for name, onednn in VARIANTS.items()
        for tokens in (512, 2048)
    }
    compare("LSTM scoring, PTB's dev set", lambda: model.score(text), peers, flops)


def main() -> None:
    attention_training()
    beam_translation()
    lstm_scoring(*lstm_training())
