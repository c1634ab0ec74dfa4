"""An RNN or LSTM over a batch of whole sequences."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import chainer
import numpy as np

from chainer_nlp.errors import InputError
from chainer_nlp.functions.fused import FusedFunction
from chainer_nlp.kernels import lookup
from chainer_nlp.kernels import recurrence as kernels
from chainer_nlp.kernels.backend import Array, array_module
from chainer_nlp.text.sequences import IdLists, Sequences, check_ids


class States(NamedTuple):
    every_h: chainer.Variable  # (steps + B, H): sequence by sequence, h_0 and then h after each step
    c: chainer.Variable  # (B, H), after each sequence's last step
    h: chainer.Variable


class Recurrence(FusedFunction):
    def __init__(self, steps: Sequences, keep: np.ndarray | None) -> None:
        self.keep = None if keep is None else np.ascontiguousarray(keep, np.int64)
        self.layout = kernels.Layout(steps.ids.astype(np.int64, copy=False), steps.starts)

    def compute(self, inputs: Array, W: Array, b: Array, *initial: Array) -> Sequence[Array]:
        xp, state_shape = array_module(W), (len(self.layout.lengths), W.shape[-1])
        if W.ndim != 2 or len(W) not in (W.shape[1], 4 * W.shape[1]):
            raise InputError(f"Recurrence: W has shape {W.shape}, where (H, H) or (4H, H) is needed")
        if not len(self.layout.lengths):
            raise InputError("Recurrence: the batch is empty")
        self.zero = xp.zeros(state_shape, W.dtype)
        c0, h0 = initial or (self.zero, self.zero)
        self.expect_shapes(
            inputs=(inputs, (len(inputs), len(W))),
            b=(b, (len(W),)),
            c0=(c0, state_shape),
            h0=(h0, state_shape),
        )
        check_ids(self.layout.index, len(inputs))
        self.table, self.W, self.trace = inputs, W, kernels.forward(inputs, W, b, c0, h0, self.layout)
        every_h = self.trace.h
        if self.keep is not None:
            check_ids(self.keep, len(every_h))
            every_h = lookup.take(every_h, self.keep)
        return every_h, *[lookup.take(states, self.layout.last_states) for states in (self.trace.c, self.trace.h)]

    def differentiate(self, d_states: Array, dc: Array, dh: Array) -> Sequence[Array]:
        dc, dh = (self.zero if gradient is None else gradient for gradient in (dc, dh))
        if self.keep is not None and d_states is not None:
            d_states = lookup.spread(d_states, self.keep, len(self.trace.h))
        return kernels.backward(self.table, self.W, self.trace, d_states, dc, dh, self.layout)


def recurrence(
    inputs: Any, steps: IdLists, W: Any, b: Any, initial: Sequence[Any] = (), keep: np.ndarray | None = None
) -> States:
    """Run `c, h = cell(inputs[step] + W h + b, c)` along each sequence of `steps`.

    Args:
        inputs: (U, G) projected inputs. A row may serve many steps, so a word need be projected only once.
        steps: for each of B sequences, its rows of `inputs`. Any lengths, zero included, in any order.
        W: (H, H) for a tanh RNN, or (4H, H) for an LSTM with Chainer's interleaved gates.
        b: (G,), where G is the height of W.
        initial: (c, h), each (B, H); zeros if left out.
        keep: which rows of `every_h` to return, if not all.
    """
    return States(*Recurrence(Sequences.of(steps), keep).apply((inputs, W, b, *initial)))
