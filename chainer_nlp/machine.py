"""The cores and the memory that this process may use, which in a container or a batch job is less than there is."""

import contextlib
import math
import os
from collections.abc import Iterator
from pathlib import Path

_MEMBERSHIP = Path("/proc/self/cgroup")
_CGROUPS = Path("/sys/fs/cgroup")
_MEMORY_FILES = [  # the limit, the usage, and the name in memory.stat of the file cache: in cgroup v2, and in v1
    ("memory.max", "memory.current", ("active_file", "inactive_file")),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", ("total_active_file", "total_inactive_file")),
]
_QUOTA_FILES = [("cpu.max",), ("cpu.cfs_quota_us", "cpu.cfs_period_us")]


def _control_groups(controller: str) -> Iterator[Path]:
    """This process's group and all those above it, since a limit on any of them binds."""
    with contextlib.suppress(OSError):
        for line in _MEMBERSHIP.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if controllers == "" or controller in controllers.split(","):
                group = Path(path.lstrip("/"))
                yield from (_CGROUPS / controllers / folder for folder in (group, *group.parents))


def _quotas() -> Iterator[int]:
    for group in _control_groups("cpu"):
        for names in _QUOTA_FILES:
            with contextlib.suppress(OSError, ValueError):  # the files are absent, or say "max"
                quota, period = (int(word) for name in names for word in (group / name).read_text().split())
                if quota > 0:
                    yield math.ceil(quota / period)


def _memory_left() -> Iterator[int]:
    for group in _control_groups("memory"):
        for limit, usage, caches in _MEMORY_FILES:
            with contextlib.suppress(OSError, ValueError):
                left = int((group / limit).read_text()) - int((group / usage).read_text())
                figures = dict(line.split() for line in (group / "memory.stat").read_text().splitlines())
                yield left + sum(int(figures.get(name, 0)) for name in caches)  # the kernel gives those up


def usable_cores() -> set[int]:
    return os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else set(range(os.cpu_count() or 1))


def default_threads(sharers: int = 1) -> int:
    """A thread for each core, within any CPU quota and `OMP_NUM_THREADS`, if so many processes share the cores."""
    threads = min([len(usable_cores()), *_quotas()]) // sharers
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if asked.isdecimal() and int(asked) > 0:
        threads = min(threads, int(asked))
    return max(threads, 1)


def free_memory() -> int:
    """In bytes."""
    import psutil

    return max(0, min([psutil.virtual_memory().available, *_memory_left()]))
