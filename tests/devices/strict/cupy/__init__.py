"""A stand-in for CuPy that runs on the host, and refuses at least what CuPy 14 refuses.

Its arrays never mix with host arrays or with another device's, and never turn into host arrays unasked. It offers only
the functions and arguments listed here, each of which CuPy 14 documents. It runs kernels from their CUDA source.
`traffic` counts copies and launches; a call that CuPy composes of several kernels counts as several.
"""

import sys
import types
from unittest import mock

import numpy as np

from cupy._arrays import DEVICES, Device, always, ndarray, of_product, on_host, strict, traffic, uninitialised, wrapped
from cupy._kernels import ElementwiseKernel, RawKernel, ReductionKernel  # noqa: F401

__version__ = "14.0.0"
float32, int32 = np.float32, np.int32

FUNCTIONS = {
    "arange": "start stop step dtype",
    "argsort": "a axis kind",
    "ascontiguousarray": "a dtype",
    "broadcast_to": "array shape",
    "expand_dims": "a axis",
    "full": "shape fill_value dtype",
    "ones": "shape dtype",
    "ones_like": "a dtype",
    "rollaxis": "a axis start",
    "take_along_axis": "a indices axis",
    "where": "condition x y",
    "zeros": "shape dtype",
    "zeros_like": "a dtype",
}
UFUNCS = "add exp isfinite log logaddexp maximum tanh sqrt"

globals().update({name: strict(getattr(np, name), allowed) for name, allowed in FUNCTIONS.items()})
globals().update({name: strict(getattr(np, name), "out", always(1)) for name in UFUNCS.split()})
globals()["add"].at = strict(np.add.at, "", always(1))
concatenate, stack = (strict(join, "axis", lambda given, _: len(given[0])) for join in (np.concatenate, np.stack))
dot = strict(np.dot, "out", of_product)
empty = strict(uninitialised, "shape dtype", always(0))
empty_like = strict(lambda x, dtype=None: uninitialised(x.shape, dtype or x.dtype), "dtype", always(0))


def asarray(a, dtype=None):
    if isinstance(a, ndarray):
        return a if dtype in (None, a.dtype) else a.astype(dtype)
    traffic["up"] += 1
    return ndarray(np.array(a, dtype))


def array(obj, dtype=None):
    return asarray(obj, dtype).copy()


def get_array_module(*arrays):
    return sys.modules[__name__] if any(isinstance(array, ndarray) for array in arrays) else np


def split(ary, indices_or_sections, axis=0):
    return wrapped(np.split(on_host(ary), indices_or_sections, axis))


def bincount(x, weights=None, minlength=None):
    traffic.update(down=2, launches=4)  # CuPy looks at the least and the largest
    return wrapped(np.bincount(on_host(x), on_host(weights), minlength or 0))


def memoize(for_each_device=False):
    return lambda function: function


def fuse(*_, **__):
    return lambda function: function


def _module(name, **names):
    sys.modules[name] = module = types.ModuleType(name)
    vars(module).update(names, __path__=[])
    return module


# What Chainer looks for as it is imported.
cuda = _module("cupy.cuda", Device=Device, Event=object, Stream=object, cublas=None)
cuda.runtime = types.SimpleNamespace(getDeviceCount=lambda: DEVICES)
cuda.get_current_stream = lambda: types.SimpleNamespace(ptr=0)
random = types.SimpleNamespace(seed=lambda seed: None)
get_default_memory_pool = get_default_pinned_memory_pool = mock.Mock()
_module("cupy._util", PerformanceWarning=Warning)
for _name in "cupyx", "cupyx.scipy", "cupyx.scipy.linalg", "cupyx.scipy.special":
    _module(_name)
