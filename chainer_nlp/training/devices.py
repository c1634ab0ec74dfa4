"""From a device's name to Chainer's device."""

import re
from typing import Any

import chainer

from chainer_nlp.errors import InputError
from chainer_nlp.training.ranks import ranks


def find_device(name: str) -> Any:
    """`cpu`, `cuda` or `cuda:N`. A GPU that cannot be used is an error, never a silent run on the CPU.

    Given plain `cuda`, the ranks on a machine take its GPUs in turn.
    """
    if name == "cpu":
        return chainer.get_device("@numpy")
    if not (match := re.fullmatch(r"cuda(?::(\d+))?", name)):
        raise InputError(f"device must be cpu, cuda or cuda:N, not {name!r}")
    try:
        if not chainer.backends.cuda.available:
            raise chainer.backends.cuda._resolution_error
        cupy = chainer.backends.cuda.cupy
        device = chainer.get_device(f"@cupy:{match[1] or ranks.rank_on_host % cupy.cuda.runtime.getDeviceCount()}")
        device.use()
        probe = cupy.ones((2, 2), "float32")
        float((probe @ probe).sum())  # cuBLAS and NVRTC load only when first used
    except Exception as error:
        remedy = "; install the `cuda12` or `cuda13` extra" * isinstance(error, ModuleNotFoundError)
        raise InputError(f"cannot use {name}: {' '.join(str(error).split())}{remedy}") from error
    return device
