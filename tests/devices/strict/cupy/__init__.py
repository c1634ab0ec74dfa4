"""A stand-in for CuPy that computes with NumPy, and refuses at least what CuPy 14 refuses.

Its arrays never mix with host arrays and never turn into them unasked. It offers only the functions and arguments
listed here, each of which CuPy 14 documents. `traffic` counts the copies in each direction.
"""

import collections
import operator
import sys
import threading
import types
from unittest import mock

import numpy as np

__version__ = "14.0.0"
DEVICES = 2
traffic = collections.Counter()

FUNCTIONS = {
    "arange": "start stop step dtype",
    "argsort": "a axis kind",
    "ascontiguousarray": "a dtype",
    "broadcast_to": "array shape",
    "concatenate": "tup axis",
    "empty": "shape dtype",
    "empty_like": "prototype dtype",
    "full": "shape fill_value dtype",
    "ones": "shape dtype",
    "ones_like": "a dtype",
    "stack": "tup axis",
    "take_along_axis": "a indices axis",
    "where": "condition x y",
    "zeros": "shape dtype",
    "zeros_like": "a dtype",
}
UFUNCS = "add exp isfinite log maximum tanh sqrt"
METHODS = {
    **dict.fromkeys(["all", "any", "argmax", "max"], "axis keepdims"),
    **dict.fromkeys(["mean", "sum"], "axis dtype keepdims"),
    **dict.fromkeys(["copy", "ravel", "reshape", "swapaxes", "fill"], ""),
    "astype": "dtype copy",
    "squeeze": "axis",
    "take": "indices axis",
}


def _in(value):
    if isinstance(value, np.ndarray):
        raise TypeError("Unsupported type <class 'numpy.ndarray'>")
    if isinstance(value, list | tuple):
        return type(value)(map(_in, value))
    if isinstance(value, ndarray) and value.device != Device():
        raise ValueError("The device where the array resides is different from the current device")
    return value.hidden if isinstance(value, ndarray) else value


def _out(value):
    """As in CuPy, even a full reduction gives an array."""
    if isinstance(value, list | tuple):
        return type(value)(map(_out, value))
    return ndarray(np.asarray(value)) if isinstance(value, np.ndarray | np.generic) else value


def _strict(function, allowed):
    def call(*arguments, **keywords):
        if odd := keywords.keys() - allowed.split():
            raise TypeError(f"{odd} is not known to be supported by CuPy")
        return _out(function(*_in(arguments), **{name: _in(value) for name, value in keywords.items()}))

    return call


def _operator(function, in_place=False):
    def call(self, *others):
        if any(isinstance(other, list | tuple) for other in others):
            raise TypeError("Unsupported type <class 'list'>")
        result = function(self.hidden, *_in(others))
        return self if in_place else _out(result)

    return call


def _download(convert):
    def call(self, *_):
        traffic["down"] += 1
        return convert(self.hidden)

    return call


class Device:
    """As in CuPy, the current device belongs to a thread, which starts on device 0."""

    current = threading.local()

    def __init__(self, device=None):
        self.id = getattr(self.current, "id", 0) if device is None else device

    def __eq__(self, other):
        return self.id == other.id

    def __enter__(self):
        self.before = Device()
        self.use()
        return self

    def __exit__(self, *_):
        self.before.use()

    def use(self):
        if self.id >= DEVICES:
            raise RuntimeError("cudaErrorInvalidDevice: invalid device ordinal")
        self.current.id = self.id


class ndarray:
    __array_ufunc__ = __array_function__ = None
    shape, dtype, ndim, size, flags = (
        property(operator.attrgetter(f"hidden.{n}")) for n in ["shape", "dtype", "ndim", "size", "flags"]
    )
    T = property(lambda self: ndarray(self.hidden.T))
    get, __float__, __int__, __bool__ = map(_download, (np.array, float, int, bool))
    __getitem__, __setitem__ = _strict(operator.getitem, ""), _strict(operator.setitem, "")
    __neg__, __invert__ = _operator(operator.neg), _operator(operator.invert)

    def __init__(self, hidden):
        self.hidden = hidden
        self.device = Device()

    def __array__(self, *_, **__):
        raise TypeError("Implicit conversion to a NumPy array is not allowed. Please use `.get()`")

    def __len__(self):
        return len(self.hidden)


for _name, _allowed in METHODS.items():
    setattr(ndarray, _name, _strict(getattr(np.ndarray, _name), _allowed))
for _name in "add", "sub", "mul", "truediv", "matmul", "pow", "and", "or", "xor", "rshift":
    for _form in _name, f"r{_name}", f"i{_name}":
        setattr(ndarray, f"__{_form}__", _operator(getattr(np.ndarray, f"__{_form}__"), _form == f"i{_name}"))
for _name in "eq", "ne", "lt", "le", "gt", "ge":
    setattr(ndarray, f"__{_name}__", _operator(getattr(operator, _name)))
globals().update({name: _strict(getattr(np, name), allowed) for name, allowed in FUNCTIONS.items()})
globals().update({name: _strict(getattr(np, name), "out") for name in UFUNCS.split()})
globals()["add"].at = _strict(np.add.at, "")


def asarray(a, dtype=None):
    if isinstance(a, ndarray):
        return a if dtype in (None, a.dtype) else a.astype(dtype)
    traffic["up"] += 1
    return ndarray(np.array(a, dtype))


def get_array_module(*arrays):
    return sys.modules[__name__] if any(isinstance(array, ndarray) for array in arrays) else np


def split(ary, indices_or_sections, axis=0):
    return _out(np.split(_in(ary), indices_or_sections, axis))


def bincount(x, weights=None, minlength=None):
    traffic["down"] += 2  # CuPy looks at the least and the largest
    return _out(np.bincount(_in(x), _in(weights), minlength or 0))


class ElementwiseKernel:
    """For the one-line sums and products with which Chainer joins gradients. They are Python as well as C."""

    def __init__(self, inputs, outputs, operation, name, **_):
        self.names, self.operation = [part.split()[-1] for part in inputs.split(",")], operation

    def __call__(self, *arguments):
        return eval(self.operation.partition("=")[2].strip(" ;"), dict(zip(self.names, arguments, strict=True)))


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
random = types.SimpleNamespace(seed=lambda seed: None)
get_default_memory_pool = get_default_pinned_memory_pool = mock.Mock()
_module("cupy._util", PerformanceWarning=Warning)
for _name in "cupyx", "cupyx.scipy", "cupyx.scipy.linalg", "cupyx.scipy.special":
    _module(_name)
