"""The article's trainer, which serves every model: one step for each sentence."""

from collections.abc import Callable, Iterable
from typing import Any

import chainer

from legacy_samples.function_set import FunctionSet


def train(
    examples: Iterable[Any],
    model: FunctionSet,
    loss_of: Callable[[Any], chainer.Variable],
    optimizer: Any = None,
    clip: float = 10,
) -> float:
    """One pass over the examples, in order, by SGD unless another `optimizer` is given. Returns their total loss."""
    opt = (optimizer or chainer.optimizers.SGD(lr=0.01)).setup(model)
    opt.add_hook(chainer.optimizer_hooks.GradientClipping(clip))  # 1.4's opt.clip_grads(10)
    total = 0.0
    for example in examples:
        model.cleargrads()  # 1.4's opt.zero_grads()
        accum_loss = loss_of(example)
        accum_loss.backward()
        opt.update()
        total += float(accum_loss.array)
    return total
