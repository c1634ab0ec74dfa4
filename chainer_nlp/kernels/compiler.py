"""How kernels are compiled, cached and announced."""

import contextlib
import logging
import os
import pickle
import tempfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core import event
from numba.core.caching import FunctionCache

log = logging.getLogger(__name__)

# Without Numba's runtime a kernel cannot allocate, but neither does it count references to arrays,
# which threads would contend for. Callers pass in all scratch space.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def _cache_folder() -> str | None:
    """A folder for this exact source, since Numba alone would miss an edit to a helper in another file.

    None if it cannot be written: Numba would then turn to folders that lack that guard.
    """
    source = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
    root = numba.config.CACHE_DIR or platformdirs.user_cache_dir("chainer_nlp")
    folder = os.path.join(root, f"kernels-{zlib.crc32(source):08x}" + "-checked" * bool(numba.config.BOUNDSCHECK))
    try:
        os.makedirs(folder, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return None
    return folder


_CACHE_FOLDER = _cache_folder()


class _SharedCache(FunctionCache):
    """Unlocked, two processes that compile a kernel for different types could file their code under one name."""

    def load_overload(self, *arguments: Any) -> Any:
        with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError):  # a damaged entry is compiled again
            return super().load_overload(*arguments)

    def save_overload(self, *arguments: Any) -> None:
        from filelock import FileLock

        # A full disk costs only the next run's time.
        with contextlib.suppress(OSError), FileLock(f"{_CACHE_FOLDER}/lock", timeout=60):
            try:
                super().save_overload(*arguments)
            except (EOFError, pickle.UnpicklingError):
                self.flush()


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls. It releases the GIL, and checks no bounds."""
    compiled = numba.njit(**_OPTIONS)(function)
    if _CACHE_FOLDER is not None:
        usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, _CACHE_FOLDER
        try:
            compiled._cache = _SharedCache(function)
        finally:
            numba.config.CACHE_DIR = usual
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
        if not self.announced and compilation.data["dispatcher"].py_func.__module__.startswith(__package__):
            self.announced = True
            how_often = "once" if _CACHE_FOLDER else "on every run, until NUMBA_CACHE_DIR names a writable folder"
            log.info("Compiling kernels for this processor. This takes some seconds, and happens %s.", how_often)

    def on_end(self, compilation: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())
