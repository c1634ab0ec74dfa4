"""Where a training run keeps its large arrays: in memory, or in files that the system pages in and out."""

import contextlib
import math
import mmap
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np


class Scratch:
    def __init__(self, folder: str | None = None) -> None:
        self.folder = folder
        self.medium = "memory" if folder is None else "temporary disk space"

    @classmethod
    @contextlib.contextmanager
    def opened(cls, on_disk: bool) -> Iterator["Scratch"]:
        if on_disk:
            with tempfile.TemporaryDirectory(prefix="chainer_nlp-", ignore_cleanup_errors=True) as folder:
                yield cls(folder)
        else:
            yield cls()

    def free_bytes(self) -> int:
        import psutil

        if self.folder is not None:
            return shutil.disk_usage(self.folder).free
        free = psutil.virtual_memory().available
        with contextlib.suppress(OSError, ValueError):  # a container may be allowed less than the machine has
            free = min(free, int(Path("/sys/fs/cgroup/memory.max").read_text()) - psutil.Process().memory_info().rss)
        return free

    def zeros(self, shape: tuple[int, ...], dtype: Any) -> np.ndarray:
        size = math.prod(shape) * np.dtype(dtype).itemsize
        if self.folder is None or size < mmap.PAGESIZE:
            return np.zeros(shape, dtype)
        with tempfile.TemporaryFile(dir=self.folder) as file:  # it has no name, so even a kill frees the space
            file.truncate(size)
            return np.frombuffer(mmap.mmap(file.fileno(), size), dtype).reshape(shape)

    def keep(self, array: np.ndarray) -> np.ndarray:
        if self.folder is None:
            return array
        kept = self.zeros(array.shape, array.dtype)
        kept[...] = array
        return kept
