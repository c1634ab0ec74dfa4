"""Rewriting a model file with its networks' matrices in 8 bits. No network is built, so no user's class is needed."""

import os

import numpy as np

from chainer_nlp.errors import InputError
from chainer_nlp.kernels.products import quantized
from chainer_nlp.store.model_file import SCALES, PathLike, blaming, check_destination, read_model, write_model


def quantize(model: PathLike, out: PathLike) -> None:
    """Write a copy of a neural model that is about a quarter of the size, and decodes faster on the CPU.

    Args:
        model: the file of a translator, language model, tagger or segmenter, or a checkpoint of one.
        out: where to write the copy, which `load` opens like any model.
    """
    check_destination(out)
    if os.path.exists(out) and os.path.getsize(out) and not read_model(out).is_quantized:
        raise InputError(f"{out}: holds a model in full precision, which would be lost; choose another name")
    stored = read_model(model).without_run()
    matrices = dict(filter(_is_matrix, stored.arrays.items()))
    if stored.is_quantized and not matrices:
        raise InputError(f"{model}: this model is quantised already")
    if not matrices:
        raise InputError(f"{model}: this model has no network, and only a network's weights can be quantised")
    with blaming(model):
        for name, matrix in matrices.items():
            if not np.isfinite(matrix).all():
                raise ValueError(f"{name} is not finite")
            stored.arrays[name], stored.arrays[name + SCALES] = quantized.quantize(matrix)
    write_model(out, stored)


def _is_matrix(named: tuple[str, np.ndarray]) -> bool:
    """Links call their matrices W. Biases and a CRF's transitions are few, and stay as they are."""
    name, array = named
    return name.rpartition("/")[2] == "W" and array.ndim == 2 and array.dtype == np.float32
