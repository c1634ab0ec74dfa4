"""How kernels are compiled, cached and announced."""

import logging
import os
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core import event

log = logging.getLogger(__name__)

# Without Numba's runtime a kernel cannot allocate, but neither does it count references to arrays,
# which threads would contend for. Callers pass in all scratch space.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def _cache_folder() -> str:
    """A folder for this exact source: Numba alone would miss an edit to a helper in another file."""
    source = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
    root = numba.config.CACHE_DIR or platformdirs.user_cache_dir("chainer_nlp")
    return os.path.join(root, f"kernels-{zlib.crc32(source):08x}")


_CACHE_FOLDER = _cache_folder()


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls. It releases the GIL, and checks no bounds."""
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, _CACHE_FOLDER
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    finally:
        numba.config.CACHE_DIR = usual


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
        if not self.announced and compilation.data["dispatcher"].py_func.__module__.startswith(__package__):
            self.announced = True
            log.info("Compiling kernels for this processor. This happens once, and takes some seconds.")

    def on_end(self, compilation: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())
