"""Several hosts on this machine: network namespaces around a switch, with `mpiexec` over TCP between them.

It needs root, and iproute2. The switch has a namespace of its own, so the machine's network is left as it is.
"""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_OVER_TCP = {"MPIR_CVAR_NOLOCAL": "1", "MPIR_CVAR_CH4_NETMOD": "ofi", "FI_PROVIDER": "tcp", "FI_TCP_IFACE": "uplink"}


def _run(command: str) -> str:
    return subprocess.run(command.split(), check=True, capture_output=True, text=True).stdout


def is_possible() -> bool:
    return (
        bool(shutil.which("ip")) and os.geteuid() == 0 and not subprocess.run(["unshare", "--net", "true"]).returncode
    )


class Cluster:
    def __init__(self, size: int, folder: str) -> None:
        self.hosts = [f"10.77.0.{n + 1}" for n in range(size)]
        self.prefix = f"chainer-nlp-{Path(folder).name}-"
        # It stands in for ssh, whose arguments are an option, a host and a command.
        self.remote_shell = Path(folder, "remote-shell")
        self.remote_shell.write_text(f'#!/bin/sh\nhost=$2\nshift 2\nexec ip netns exec {self.prefix}$host sh -c "$*"\n')
        self.remote_shell.chmod(0o700)

    def job(self, command: list[Any]) -> list[str]:
        """What starts a rank on each host. The launcher runs on the first, and reaches the others over their links."""
        launcher = [Path(sys.executable).with_name("mpiexec"), "-launcher", "ssh", "-launcher-exec", self.remote_shell]
        places = ["-hosts", ",".join(self.hosts), "-localhost", self.hosts[0], "-n", len(self.hosts)]
        settings = [word for pair in _OVER_TCP.items() for word in ("-genv", *pair)]
        return list(
            map(str, ["ip", "netns", "exec", self.prefix + self.hosts[0], *launcher, *places, *settings, *command])
        )

    def cut(self, rank: int) -> None:
        """Its packets vanish at the switch, and no host is told."""
        _run(f"ip -n {self.prefix}switch link set port{rank} nomaster")

    def limit(self, rate: str) -> None:
        """Of what each host can send, such as "1gbit"."""
        for host in self.hosts:
            _run(f"tc -n {self.prefix}{host} qdisc replace dev uplink root tbf rate {rate} burst 256kb latency 50ms")

    def bytes_sent(self, rank: int) -> int:
        return int(_run(f"ip netns exec {self.prefix}{self.hosts[rank]} cat /sys/class/net/uplink/statistics/tx_bytes"))


@contextlib.contextmanager
def cluster_of(size: int) -> Iterator[Cluster]:
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        cluster = Cluster(size, folder)
        switch, *hosts = names = [cluster.prefix + name for name in ("switch", *cluster.hosts)]
        for name in names:
            _run(f"ip netns add {name}")
            stack.callback(_run, f"ip netns delete {name}")
        _run(f"ip -n {switch} link add name hub up type bridge")
        for rank, (host, address) in enumerate(zip(hosts, cluster.hosts, strict=True)):
            _run(f"ip -n {switch} link add port{rank} master hub up type veth peer name uplink netns {host}")
            _run(f"ip -n {host} address add {address}/24 dev uplink")
            _run(f"ip -n {host} link set uplink up")
            _run(f"ip -n {host} link set lo up")
        yield cluster
