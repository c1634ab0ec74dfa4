"""Arrays that compute with NumPy, belong to a device, and count what CuPy would copy and launch."""

import collections
import operator
import threading
import types

import numpy as np

DEVICES = 2
traffic = collections.Counter()  # copies "up" and "down", "launches", and bytes "copied" for products

METHODS = {
    **dict.fromkeys(["all", "any", "argmax", "max"], "axis keepdims"),
    **dict.fromkeys(["mean", "sum"], "axis dtype keepdims"),
    **dict.fromkeys(["copy", "ravel", "reshape", "swapaxes", "fill"], ""),
    "astype": "dtype copy",
    "clip": "min max",
    "squeeze": "axis",
    "take": "indices axis",
}


def on_host(value):
    if isinstance(value, np.ndarray):
        raise TypeError("Unsupported type <class 'numpy.ndarray'>")
    if isinstance(value, list | tuple):
        return type(value)(map(on_host, value))
    if isinstance(value, ndarray) and value.device != Device():
        raise ValueError("The device where the array resides is different from the current device")
    return value.hidden if isinstance(value, ndarray) else value


def wrapped(value):
    """As in CuPy, even a full reduction gives an array."""
    if isinstance(value, list | tuple):
        return type(value)(map(wrapped, value))
    return ndarray(np.asarray(value)) if isinstance(value, np.ndarray | np.generic) else value


def uninitialised(shape, dtype=float):
    """Whatever reads it before writing it gets NaN or -1."""
    array = np.empty(shape, dtype)
    array.reshape(-1).view(np.uint8).fill(255)
    return array


def one_unless_a_view(arguments, result):
    if not isinstance(result, np.ndarray):
        return 1
    is_view = isinstance(arguments[0], np.ndarray) and np.may_share_memory(arguments[0], result)
    return int(result.size > 0 and not is_view)


def always(count):
    return lambda *_: count


def of_product(arguments, _):
    """CuPy copies an operand that cuBLAS cannot read. In a batched product, that is any but a C-contiguous one."""
    copied = [x for x in arguments if not (x.flags.c_contiguous or (x.ndim == 2 and x.flags.f_contiguous))]
    traffic["copied"] += sum(x.nbytes for x in copied)
    return 1 + len(copied)


def of_indexing(arguments, result):
    """Several index arrays are first combined into one."""
    index = arguments[1] if isinstance(arguments[1], tuple) else arguments[1:2]
    arrays = sum(isinstance(part, np.ndarray) for part in index)
    return arrays + 2 if arrays > 1 else one_unless_a_view(arguments, result)


def strict(function, allowed, launches=one_unless_a_view):
    def call(*arguments, **keywords):
        if odd := keywords.keys() - allowed.split():
            raise TypeError(f"{odd} is not known to be supported by CuPy")
        arguments = on_host(arguments)
        result = function(*arguments, **{name: on_host(value) for name, value in keywords.items()})
        traffic["launches"] += launches(arguments, result)
        return wrapped(result)

    return call


def _operator(function, in_place=False, launches=always(1)):  # noqa: B008
    def call(self, *others):
        if any(isinstance(other, list | tuple) for other in others):
            raise TypeError("Unsupported type <class 'list'>")
        result = strict(function, "", launches)(self, *others)
        return self if in_place else result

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
        self.before = []

    def __eq__(self, other):
        return self.id == other.id

    def __hash__(self):
        return self.id

    def __int__(self):
        return self.id

    def __enter__(self):
        self.before.append(Device())
        self.use()
        return self

    def __exit__(self, *_):
        self.before.pop().use()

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
    data = property(lambda self: types.SimpleNamespace(ptr=self.hidden.ctypes.data))
    get, __float__, __int__, __bool__ = map(_download, (np.array, float, int, bool))
    __getitem__, __setitem__ = strict(operator.getitem, "", of_indexing), strict(operator.setitem, "", of_indexing)
    __neg__, __invert__ = _operator(operator.neg), _operator(operator.invert)
    __matmul__, dot = _operator(np.matmul, launches=of_product), _operator(np.dot, launches=of_product)
    reduced_view, scatter_add = strict(np.ravel, ""), strict(np.add.at, "", of_indexing)

    def __init__(self, hidden):
        self.hidden = hidden
        self.device = Device()

    def __array__(self, *_, **__):
        raise TypeError("Implicit conversion to a NumPy array is not allowed. Please use `.get()`")

    def __len__(self):
        return len(self.hidden)


for _name, _allowed in METHODS.items():
    setattr(ndarray, _name, strict(getattr(np.ndarray, _name), _allowed))
for _name in "add", "sub", "mul", "truediv", "pow", "and", "or", "xor", "rshift":
    for _form in _name, f"r{_name}", f"i{_name}":
        setattr(ndarray, f"__{_form}__", _operator(getattr(np.ndarray, f"__{_form}__"), _form == f"i{_name}"))
for _name in "eq", "ne", "lt", "le", "gt", "ge":
    setattr(ndarray, f"__{_name}__", _operator(getattr(operator, _name)))
