"""The processes that train one model together. Until `use_mpi` is called, this is the only one."""

import logging
import os
import socket
import sys
import time
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

import numpy as np

from chainer_nlp.errors import InputError
from chainer_nlp.machine import default_threads, usable_cores

log = logging.getLogger(__name__)

Value = TypeVar("Value")

# An mpiexec inside a Slurm step sets its own variable, which overrides the step's.
_SIZE_VARIABLES = "OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"
_GRACE_SECONDS = 2


class Ranks:
    """Every rank must make the same calls in the same order. Alone, each call is trivial."""

    def __init__(self) -> None:
        self.communicator: Any = None
        self.rank, self.size, self.rank_on_host = 0, 1, 0
        self.seconds = 0.0  # spent on exchanging arrays, waiting included

    @property
    def is_first(self) -> bool:
        return self.rank == 0

    def share(self, items: np.ndarray) -> np.ndarray:
        return items if self.size == 1 else np.array_split(items, self.size)[self.rank]

    def from_first(self, compute: Callable[[], Value]) -> Value:
        """Only rank 0 computes it."""
        return compute() if self.size == 1 else self.communicator.bcast_obj(compute() if self.rank == 0 else None)

    def gather(self, value: Value) -> list[Value]:
        """Every rank's value."""
        return [value] if self.size == 1 else self.communicator.mpi_comm.allgather(value)

    # ChainerMN's own array calls take fresh memory each time, which costs more than the exchange does.

    def sum(self, array: np.ndarray) -> np.ndarray:
        """In place, over all ranks."""
        self._timed(lambda comm, MPI: comm.Allreduce(MPI.IN_PLACE, array))
        return array

    def sum_into_first(self, array: np.ndarray) -> None:
        self._timed(lambda comm, MPI: comm.Reduce(*((array, None) if self.rank else (MPI.IN_PLACE, array))))

    def copy_from_first(self, array: np.ndarray) -> None:
        self._timed(lambda comm, _: comm.Bcast(array))

    def _timed(self, exchange: Callable[[Any, Any], None]) -> None:
        if self.size > 1:
            from mpi4py import MPI

            start = time.perf_counter()
            exchange(self.communicator.mpi_comm, MPI)
            self.seconds += time.perf_counter() - start

    def check_alike(self, digest: str) -> None:
        if len(set(digests := self.gather(digest))) > 1:
            odd = next(rank for rank, other in enumerate(digests) if other != digests[0])
            raise InputError(f"rank {odd} read other data or settings than rank 0; give every machine the same files")

    def require_alone(self, what: str) -> None:
        if self.size > 1:
            raise InputError(f"{what} cannot be shared among ranks; run it without mpiexec")

    def abort(self, message: str, status: int = 1) -> NoReturn:
        """End the whole job, whose other ranks would wait for ever."""
        if self.rank:  # if rank 0 has failed in the same way, its one line is enough
            time.sleep(_GRACE_SECONDS)
        print(message.rstrip() + f" (rank {self.rank})" * (self.rank > 0), file=sys.stderr, flush=True)
        time.sleep(0.2)  # for mpiexec to pass it on
        self.communicator.mpi_comm.Abort(status)
        sys.exit(status)


ranks = Ranks()


def _launched_size() -> tuple[str, int] | None:
    """The launcher's variable that counts this job's processes, and its value."""
    sizes = ((name, os.environ.get(name, "")) for name in _SIZE_VARIABLES)
    return next(((name, int(size)) for name, size in sizes if size.isdecimal()), None)


def launched_as_ranks() -> bool:
    """Whether mpiexec or srun started several copies of this process."""
    if launched := _launched_size():
        return launched[1] > 1
    return "PMIX_RANK" in os.environ or "PMI_RANK" in os.environ


def use_mpi() -> int:
    """From now on, train each model together with the job's other processes. Returns this one's rank.

    Ranks that may run on the same cores divide them, and an uncaught exception in one rank ends them all.
    """
    import traceback

    from chainer_nlp.kernels.runtime.threads import set_threads

    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"several processes need mpi4py and MPI ({cause}); install the `mpi` extra") from None
    import chainermn

    if (launched := _launched_size()) and launched[1] > MPI.COMM_WORLD.size == 1:
        remedy = "use the mpiexec of the MPI that mpi4py loads, or srun --mpi=pmix"
        raise InputError(
            f"{launched[0]} is {launched[1]}, but MPI sees one process, so the ranks cannot meet; {remedy}"
        )
    communicator = ranks.communicator = chainermn.create_communicator("naive")
    ranks.rank = communicator.rank
    ranks.size = communicator.size
    ranks.rank_on_host = communicator.intra_rank
    host = socket.gethostname()
    cores = usable_cores()
    sharers = sum(other == host and bool(cores & theirs) for other, theirs in ranks.gather((host, cores)))
    set_threads(default_threads(sharers))
    if "OMPI_COMM_WORLD_SIZE" in os.environ and len(cores) <= 2 < (os.cpu_count() or 1) // communicator.intra_size:
        log.info("Open MPI has bound each rank to one core. To use the others, run mpiexec --bind-to none.")
    sys.excepthook = lambda _, error, __: ranks.abort("".join(traceback.format_exception(error)))
    return ranks.rank
