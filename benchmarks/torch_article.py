"""The article's models in PyTorch, in several variants, of which the benchmark takes the fastest.

The peer gets every benefit of the doubt: its batches are padded before the clock starts, it does not mask
source padding, and only real words reach its output layer.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import nn

from chainer_nlp.text.sequences import Sequences
from chainer_nlp.text.vocabulary import END, START


def padded(sentences: Sequences, side: str = "right") -> Any:
    """(longest, batch) ids, with -1 for padding."""
    steps, longest = np.arange(sentences.lengths.max())[None, :], sentences.lengths.max()
    real = steps < sentences.lengths[:, None] if side == "right" else steps >= longest - sentences.lengths[:, None]
    ids = np.full(real.shape, -1)
    ids[real] = sentences.ids
    return torch.as_tensor(ids.T.copy())


class Output(nn.Linear):
    """A linear layer through oneDNN, which on some processors is much faster than PyTorch's BLAS."""

    def __init__(self, inputs: int, outputs: int, onednn: bool) -> None:
        super().__init__(inputs, outputs)
        self.onednn = onednn

    def forward(self, x: Any) -> Any:
        return super().forward(x.to_mkldnn()).to_dense() if self.onednn else super().forward(x)


class EncoderDecoder(nn.Module):
    """`nn.LSTM` cannot take the article's 4H-wide target table, so this embeds targets as it does sources."""

    def __init__(self, vocab: tuple[int, int], embed: int, hidden: int, onednn: bool) -> None:
        super().__init__()
        self.source, self.target = nn.Embedding(vocab[0], embed), nn.Embedding(vocab[1], embed)
        self.encoder, self.decoder = nn.LSTM(embed, hidden), nn.LSTM(embed, hidden)
        self.cell = nn.LSTMCell(embed, hidden)  # the decoder one step at a time, where it is the faster
        for name, parameter in self.decoder.named_parameters():
            setattr(self.cell, name.removesuffix("_l0"), parameter)
        self.squash, self.output = Output(hidden, embed, onednn), Output(embed, vocab[1], onednn)

    def forward(self, sources: Any, inputs: Any, real: Any, targets: Any) -> Any:
        _, state = self.encoder(self.source(sources).tanh())
        q = self.decoder(self.target(inputs), state)[0].flatten(0, 1).index_select(0, real)
        return nn.functional.cross_entropy(self.output(self.squash(q).tanh()), targets, reduction="sum")

    @torch.inference_mode()
    def greedy(self, sources: Any, lengths: Any) -> list[Any]:
        """Decode exactly `lengths` words, which fall, and an end symbol, dropping rows as they finish."""
        _, (h, c) = self.encoder(self.source(sources).tanh())
        h, c, words = h[0], c[0], torch.full((len(lengths),), START)
        outputs = torch.empty((lengths[0] + 1, len(lengths)), dtype=torch.int64)
        for t in range(len(outputs)):
            running = np.count_nonzero(lengths >= t)
            h, c = self.cell(self.target(words[:running]), (h[:running], c[:running]))
            logits = self.output(self.squash(h).tanh())
            # On a CPU, NumPy's argmax is several times faster than PyTorch's.
            words = outputs[t, :running] = logits.argmax(1) if h.is_cuda else torch.as_tensor(logits.numpy().argmax(1))
        return [row[:length] for row, length in zip(outputs.T.tolist(), lengths.tolist(), strict=True)]


class RNNLM(nn.Module):
    def __init__(self, vocab: int, hidden: int, onednn: bool) -> None:
        super().__init__()
        self.embed, self.rnn = nn.Embedding(vocab, hidden), nn.RNN(hidden, hidden)
        self.output = Output(hidden, vocab, onednn)

    def forward(self, inputs: Any, real: Any, targets: Any) -> Any:
        h = self.rnn(self.embed(inputs))[0].flatten(0, 1).index_select(0, real)
        return nn.functional.cross_entropy(self.output(h), targets, reduction="sum")


def source_batch(sentences: Sequences) -> Any:
    return padded(sentences.reversed(), "left").clamp(min=0)


def target_batch(sentences: Sequences) -> tuple[Any, Any, Any]:
    """The inputs, the flat places of real words, and those words, each sentence's end symbol included."""
    targets = padded(sentences.followed_by(END))
    inputs = torch.cat([torch.full_like(targets[:1], START), targets[:-1].clamp(min=0)])
    real = (targets.flatten() >= 0).nonzero()[:, 0]
    return inputs, real, targets.flatten()[real]


def epoch(model: Any, batches: Sequence[tuple[Any, ...]], optimizer: Any) -> Callable[[], None]:
    parameters = list(model.parameters())

    def run() -> None:
        for batch in batches:
            optimizer.zero_grad()
            (model(*batch) / batch[0].shape[1]).backward()
            nn.utils.clip_grad_norm_(parameters, 10, foreach=True)
            optimizer.step()

    return run
