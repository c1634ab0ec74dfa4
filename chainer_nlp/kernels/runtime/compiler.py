"""How kernels are compiled and announced."""

import logging
from collections.abc import Callable
from typing import Any

import numba
from numba.core import event

from chainer_nlp.interrupts import interrupts_deferred
from chainer_nlp.kernels.runtime import cache

log = logging.getLogger(__name__)

_KERNELS = "chainer_nlp.kernels."

# Without Numba's runtime a kernel cannot allocate, but neither does it count references to arrays,
# which threads would contend for. Callers pass in all scratch space.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls. It releases the GIL, and checks no bounds."""
    compiled = numba.njit(**_OPTIONS)(function)
    if cache.FOLDER is not None:
        compiled._cache = cache.KernelCache(function, cache.FOLDER)
    compiled.compile = interrupts_deferred()(compiled.compile)  # LLVM's callbacks would swallow Ctrl-C
    return compiled


def helper(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call."""
    return numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function)


def inline(function: Callable[..., Any]) -> Any:
    """Compile a small helper into each of its callers."""
    return numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function)


def macro(function: Callable[..., Any]) -> Any:
    """Paste a function into its callers before they are compiled. Only thus can one return a view."""
    return numba.njit(inline="always", **_OPTIONS)(function)


class _Announcer(event.Listener):
    announced = False

    def on_start(self, compilation: event.Event) -> None:
        if not self.announced and compilation.data["dispatcher"].py_func.__module__.startswith(_KERNELS):
            self.announced = True
            later = (
                "Later runs reuse them" if cache.FOLDER else "To keep them, set NUMBA_CACHE_DIR to a writable folder"
            )
            log.info("Compiling the kernels that this kind of work needs, which takes some seconds. %s.", later)

    def on_end(self, compilation: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())
