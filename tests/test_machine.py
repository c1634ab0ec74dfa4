from pathlib import Path

import pytest

from chainer_nlp import machine


@pytest.fixture
def cgroups(monkeypatch):
    def write(membership, files):
        Path("membership").write_text(membership)
        for name, text in files.items():
            Path("root", name).parent.mkdir(parents=True, exist_ok=True)
            Path("root", name).write_text(text)

    monkeypatch.setattr(machine, "_MEMBERSHIP", Path("membership"))
    monkeypatch.setattr(machine, "_CGROUPS", Path("root"))
    monkeypatch.setattr(machine, "usable_cores", lambda: set(range(64)))
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    return write


def test_a_limit_on_a_group_above_binds(cgroups):
    job = {
        "cpu.max": "250000 100000",
        "memory.max": "9000",
        "memory.current": "5000",
        "memory.stat": "inactive_file 1000",
    }
    step = {"cpu.max": "max 100000", "memory.max": "max", "memory.current": "10", "memory.stat": ""}
    cgroups(
        "0::/job/step\n",
        {
            f"{group}/{name}": text
            for group, files in [("job", job), ("job/step", step)]
            for name, text in files.items()
        },
    )
    assert (machine.default_threads(), machine.free_memory()) == (3, 5000)


def test_version_1_in_a_container_that_sees_only_its_own_group(cgroups):
    cpu = {"cpu,cpuacct/cpu.cfs_quota_us": "400000", "cpu,cpuacct/cpu.cfs_period_us": "100000"}
    memory = {"memory/memory.limit_in_bytes": "800", "memory/memory.usage_in_bytes": "300", "memory/memory.stat": ""}
    cgroups("4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc\n", cpu | memory)
    assert (machine.default_threads(), machine.default_threads(sharers=2), machine.free_memory()) == (4, 2, 500)


@pytest.mark.parametrize(("value", "threads"), [("5", 5), ("3,2", 3), ("999", 64), ("", 64), ("0", 64), ("many", 64)])
def test_omp_num_threads(value, threads, cgroups, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", value)
    assert machine.default_threads() == threads
