"""The GPU's tuned forms. Importing this registers them, and needs no CuPy. Each module's kernels are in its .cu."""

from chainer_nlp.kernels.cuda import attention, crf, recurrence, rows, softmax_loss, updates

__all__ = ["attention", "crf", "recurrence", "rows", "softmax_loss", "updates"]
