"""From a device's name to Chainer's device."""

import re
from typing import Any

import chainer

from chainer_nlp.errors import InputError


def find_device(name: str) -> Any:
    """`cpu`, `cuda` or `cuda:N`. A GPU that cannot be used is an error, never a silent run on the CPU."""
    if name == "cpu":
        return chainer.get_device("@numpy")
    if not (match := re.fullmatch(r"cuda(?::(\d+))?", name)):
        raise InputError(f"device must be cpu, cuda or cuda:N, not {name!r}")
    try:
        if not chainer.backends.cuda.available:
            raise chainer.backends.cuda._resolution_error
        device = chainer.get_device(f"@cupy:{match[1] or 0}")
        device.use()
    except Exception as error:
        raise InputError(f"cannot use {name}: {' '.join(str(error).split())}") from error
    return device
