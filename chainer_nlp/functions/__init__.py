"""Chainer FunctionNodes over the kernels. Each takes a whole batch of sequences in one call."""

from chainer_nlp.functions.linear import linear
from chainer_nlp.functions.recurrence import States, recurrence
from chainer_nlp.functions.softmax_loss import softmax_loss
from chainer_nlp.functions.take_rows import take_rows

__all__ = ["States", "linear", "recurrence", "softmax_loss", "take_rows"]
