"""An LSTM language model: word table, LSTM layers, a projection if the widths differ, and a softmax.

A sentence is read as if it followed an end symbol, so one model serves separate sentences and running text.
"""

from collections.abc import Sequence
from typing import Any

import chainer
import numpy as np

from chainer_nlp.functions import DropoutState
from chainer_nlp.kernels.backend import Array, to_host
from chainer_nlp.kernels.lookup import first_with_same_prefix
from chainer_nlp.links import LSTM, Linear, WordLayer
from chainer_nlp.links.weights import weights_of
from chainer_nlp.text.sequences import IdLists, Sequences
from chainer_nlp.text.vocabulary import END

State = Sequence[Any]  # c and h of each layer in turn; empty at the start


class LSTMLM(chainer.Chain):
    def __init__(self, vocab: int, embed: int, hidden: int, layers: int = 1, tie: bool = True, seed: int = 1) -> None:
        super().__init__()
        rng = np.random.default_rng(seed)
        with self.init_scope():
            self.words = WordLayer(vocab, embed, rng, output="tied" if tie else "own")
            self.layers = chainer.ChainList(*[LSTM(hidden if n else embed, hidden, rng) for n in range(layers)])
            self.projection = None if embed == hidden else Linear(hidden, embed, rng)

    def forward(self, sentences: IdLists, dropout: DropoutState | None = None) -> chainer.Variable:
        """The negative natural-log probability of exactly the ids given."""
        sentences = Sequences.of(sentences)
        return self.losses(sentences.preceded_by(END).without_last(), sentences.ids, (), dropout)[0]

    def losses(
        self, inputs: Sequences, targets: np.ndarray, state: State, dropout: DropoutState | None = None
    ) -> tuple[chainer.Variable, Array, State]:
        """Predict a target after each input, going on from `state`: the summed loss, its terms, and the new state."""
        x, state = self._read(inputs, state, dropout or DropoutState())
        return *self.words.losses(x, targets), state

    def word_log_probs(self, sentences: Sequences) -> np.ndarray:
        """The natural-log probability of each id, sentence after sentence."""
        with chainer.no_backprop_mode():
            x, _ = self._read(sentences.preceded_by(END).without_last(), (), DropoutState())
            rows = first_with_same_prefix(sentences.ids, sentences.starts)
            return -to_host(self.words.losses(x, sentences.ids, rows=rows)[1])

    def running_log_probs(self, ids: np.ndarray) -> np.ndarray:
        """The same for one long text, whose state carries on from sentence to sentence."""
        inputs, state, found = np.r_[END, ids[:-1]], (), []
        with chainer.no_backprop_mode():
            for run in np.array_split(np.arange(len(ids)), len(ids) // 4096 + 1):
                _, losses, state = self.losses(Sequences(inputs[run], np.array([0, len(run)])), ids[run], state)  # type: ignore[assignment]
                found.append(-to_host(losses))
        return np.concatenate(found)

    def predict(self, state: Any, ids: Sequence[int]) -> tuple[Any, np.ndarray]:
        """Read `ids` on from `state` (None at a sentence's start): the new state, and the next word's logits."""
        with chainer.no_backprop_mode():
            x, state = self._read(Sequences.of([ids if state else [END, *ids]]), state or (), DropoutState())
            return state, to_host(self.words.logits(x.array[-1:]))[0]

    def arrays(self) -> dict[str, np.ndarray]:
        return weights_of(self)

    def _read(self, inputs: Sequences, state: State, dropout: DropoutState) -> tuple[chainer.Variable, State]:
        (x, steps), new_state = self.words(inputs, dropout), []
        for height, layer in enumerate(self.layers):
            every_h, *last = layer(x, steps, state[2 * height : 2 * height + 2])
            x, steps = dropout.on_tokens(every_h, inputs), inputs.numbered()
            new_state += last
        return x if self.projection is None else self.projection(x), new_state
