"""The processes that train one model together. Until `use_mpi` is called, this is the only one."""

import os
import socket
import sys
import time
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

import numpy as np

from chainer_nlp.errors import InputError

Value = TypeVar("Value")

_RANK_VARIABLES = "OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK"
_SIZE_VARIABLES = "OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"
_GRACE_SECONDS = 2


class Ranks:
    """Every rank must make the same calls in the same order. Alone, each call is trivial."""

    def __init__(self) -> None:
        self.communicator: Any = None
        self.rank, self.size, self.rank_on_host = 0, 1, 0
        self.seconds = 0.0  # spent on exchanging arrays, waiting included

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


def launched_by_mpiexec() -> bool:
    sizes = [os.environ[name] for name in _SIZE_VARIABLES if name in os.environ]
    return any(name in os.environ for name in _RANK_VARIABLES) and "1" not in sizes


def use_mpi() -> int:
    """From now on, train each model together with the job's other processes. Returns this one's rank.

    Ranks that may run on the same cores divide them, and an uncaught exception in one rank ends them all.
    """
    import traceback

    from chainer_nlp.kernels.threads import set_threads, usable_cores

    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"several processes need mpi4py and MPI ({cause}); install the `mpi` extra") from None
    import chainermn

    if MPI.COMM_WORLD.size == 1 and launched_by_mpiexec() and os.environ.keys() & {*_SIZE_VARIABLES}:
        raise InputError("this mpiexec is not that of the MPI which mpi4py loaded, so the ranks cannot meet")
    communicator = ranks.communicator = chainermn.create_communicator("naive")
    ranks.rank, ranks.size, ranks.rank_on_host = communicator.rank, communicator.size, communicator.intra_rank
    host, cores = socket.gethostname(), usable_cores()
    sharers = sum(other == host and bool(cores & theirs) for other, theirs in ranks.gather((host, cores)))
    set_threads(max(1, len(cores) // sharers))
    sys.excepthook = lambda _, error, __: ranks.abort("".join(traceback.format_exception(error)))
    return ranks.rank
