"""Linear layers and dropout on the GPU. The products are cuBLAS's."""

import numpy as np

from chainer_nlp.kernels.cuda.launching import Program, thread_for_each
from chainer_nlp.kernels.nn import dropout, linear
from chainer_nlp.kernels.products.packing import AS_THEY_ARE, Products
from chainer_nlp.kernels.runtime.dispatch import Array, array_module
from chainer_nlp.kernels.runtime.uploads import indices_for

PROGRAM = Program("rows", GOLDEN=int(dropout.GOLDEN), FIRST=int(dropout.FIRST), SECOND=int(dropout.SECOND))


@linear.forward.override("cuda")
def _linear(x: Array, W: Array, b: Array, squash: bool, products: Products = AS_THEY_ARE) -> Array:
    y = x @ W.T
    PROGRAM.launch("add_bias", thread_for_each(y.size), y, b, int(squash), len(b), y.size)
    return y


@linear.through_tanh.override("cuda")
def _through_tanh(dy: Array, y: Array) -> Array:
    dz = array_module(y).empty(y.shape, y.dtype)
    PROGRAM.launch("through_tanh", thread_for_each(y.size), dy, y, dz, y.size)
    return dz


@dropout.drop.override("cuda")
def _drop(x: Array, keys: np.ndarray, ratio: float, scale: float) -> Array:
    y = array_module(x).empty(x.shape, x.dtype)
    threshold = int(ratio * 2**32)
    factor = float(scale / (1 - ratio))
    PROGRAM.launch("drop", thread_for_each(x.size), x, indices_for(x, keys), y, threshold, factor, x.shape[1], x.size)
    return y
