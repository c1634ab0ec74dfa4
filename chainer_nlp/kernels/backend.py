"""The choice between a kernel's two forms.

The plain form is array code that runs on NumPy and CuPy alike. It is the GPU path, and the tests'
reference for the tuned form, which is compiled by Numba and runs on all cores.
"""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeAlias, TypeVar

import numpy as np

Array: TypeAlias = Any  # numpy.ndarray or cupy.ndarray
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def array_module(array: Array) -> Any:
    if isinstance(array, np.ndarray):
        return np
    import cupy

    return cupy


def to_host(array: Array) -> np.ndarray:
    return array if isinstance(array, np.ndarray) else array.get()


def contiguous(array: Array) -> Array:
    return array if array.flags.c_contiguous else array_module(array).ascontiguousarray(array)


def has_tuned_form(array: Array) -> bool:
    if isinstance(array, tuple):
        return has_tuned_form(array[0])
    return isinstance(array, np.ndarray) and array.dtype.char in "fd"


def tuned_form_of(
    plain: Callable[Arguments, Result],
) -> Callable[[Callable[Arguments, Result]], Callable[Arguments, Result]]:
    """Decorate a tuned kernel, so that `plain` runs instead wherever the first array requires it."""

    def decorate(tuned: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        @functools.wraps(tuned)
        def choose(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
            return (tuned if has_tuned_form(args[0]) else plain)(*args, **kwargs)

        return choose

    return decorate
