"""Handing the parts of a kernel to other threads without the GIL: a microsecond, where a wake-up takes fifty.

Threads meet at a board, an int64 array. The caller posts a job there, runs part 0, and then claims parts like
any worker. So a worker that is asleep, or whose core is busy, delays nobody.
"""

import ctypes
import sys
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from chainer_nlp.kernels.runtime.compiler import helper, kernel

_UNCLAIMED, _UNFINISHED, _FAILED, _FUNCTION, _ARGUMENTS, _PARTS, _YIELD = range(7)
_IDLE_ROUNDS = 4000  # about a millisecond: enough to bridge the Python between two kernels
_I64 = ir.IntType(64)
_JOB = ir.FunctionType(_I64, [_I64] * 3)  # (address of the arguments, part, parts) -> whether it raised

if sys.platform == "win32":
    _yield_core = ctypes.windll.kernel32.SwitchToThread
else:
    _yield_core = ctypes.CDLL(None).sched_yield


_YIELD_ADDRESS = ctypes.cast(_yield_core, ctypes.c_void_p).value or 0


def new_board() -> np.ndarray:
    board = np.zeros(8, np.int64)
    board[_YIELD] = _YIELD_ADDRESS
    return board


def _slot(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.gep(context.make_array(signature.args[0])(context, builder, values[0]).data, [values[1]])


@intrinsic
def _read(typing: Any, board: Any, slot: Any) -> Any:
    return types.int64(board, types.intp), lambda c, b, s, v: b.load_atomic(_slot(c, b, s, v), "acquire", 8)


@intrinsic
def _add(typing: Any, board: Any, slot: Any, amount: Any) -> Any:
    signature = types.int64(board, types.intp, types.int64)
    return signature, lambda c, b, s, v: b.atomic_rmw("add", _slot(c, b, s, v), v[2], "acq_rel")


@intrinsic
def _replace(typing: Any, board: Any, slot: Any, old: Any, new: Any) -> Any:
    """Compare and swap; true if it swapped."""
    signature = types.boolean(board, types.intp, types.int64, types.int64)
    return signature, lambda c, b, s, v: b.extract_value(b.cmpxchg(_slot(c, b, s, v), *v[2:], "acq_rel", "acquire"), 1)


@intrinsic
def _call_job(typing: Any, function: Any, arguments: Any, part: Any, parts: Any) -> Any:
    return types.int64(*[types.int64] * 4), lambda _, b, __, v: b.call(b.inttoptr(v[0], _JOB.as_pointer()), v[1:])


@intrinsic
def _call_yield(typing: Any, function: Any) -> Any:
    pointer = ir.FunctionType(ir.IntType(32), []).as_pointer()
    return types.int32(types.int64), lambda _, b, __, v: b.call(b.inttoptr(v[0], pointer), [])


def job_maker(body: Any) -> Any:
    """An intrinsic that turns a tuple of arguments into two addresses: a job that calls `body`, and its data."""

    @intrinsic
    def make_job(typing: Any, arguments: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            compiled = body.get_compile_result(types.void(types.intp, types.intp, *arguments))
            context.add_linking_libs([compiled.library])
            job = ir.Function(builder.module, _JOB, f"job.{compiled.fndesc.mangled_name}")
            job.linkage = "internal"
            inside = ir.IRBuilder(job.append_basic_block())
            packed = inside.load(inside.inttoptr(job.args[0], values[0].type.as_pointer()))
            unpacked = [*job.args[1:], *cgutils.unpack_tuple(inside, packed)]
            status, _ = context.call_internal_no_propagate(inside, compiled.fndesc, compiled.signature, unpacked)
            inside.ret(inside.zext(status.is_error, _I64))
            addresses = [builder.ptrtoint(x, _I64) for x in (job, cgutils.alloca_once_value(builder, values[0]))]
            return context.make_tuple(builder, signature.return_type, addresses)

        return types.UniTuple(types.int64, 2)(arguments), emit

    return make_job


@helper
def next_ticket(counter: np.ndarray) -> int:
    """0, 1, 2 and so on, each to one thread alone. The counter is one int64, which starts at 0."""
    return _add(counter, 0, 1)


@helper
def _run_part(board: np.ndarray, part: int) -> None:
    if _call_job(board[_FUNCTION], board[_ARGUMENTS], part, board[_PARTS]):
        _add(board, _FAILED, 1)
    _add(board, _UNFINISHED, -1)


@helper
def _claim_and_run(board: np.ndarray) -> bool:
    """False if no part was waiting. The job is read only after the claim, which keeps it on the board."""
    part = _read(board, _UNCLAIMED)
    if part > 0 and _replace(board, _UNCLAIMED, part, part - 1):
        _run_part(board, part)
    return part > 0


@helper
def run_job(board: np.ndarray, parts: int, job: tuple[int, int]) -> bool:
    """Run every part of a job, and say whether all succeeded."""
    if parts == 1:  # the board is left alone
        return not _call_job(job[0], job[1], 0, 1)
    board[_FUNCTION], board[_ARGUMENTS] = job
    board[_PARTS] = parts
    board[_UNFINISHED] = parts
    board[_FAILED] = 0
    _add(board, _UNCLAIMED, parts - 1)
    _run_part(board, 0)
    while _read(board, _UNFINISHED):
        if not _claim_and_run(board):
            _call_yield(board[_YIELD])
    return board[_FAILED] == 0


@kernel
def serve(board: np.ndarray) -> None:
    """Run parts as they are posted, until none has come for a while."""
    idle = 0
    while idle < _IDLE_ROUNDS:
        if _claim_and_run(board):
            idle = 0
        else:
            _call_yield(board[_YIELD])
            idle += 1
