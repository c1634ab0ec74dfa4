"""CuPy's three kinds of user kernel. The host's C++ compiler builds their CUDA source, and the CPU runs it."""

import ctypes
import functools
import itertools
import math
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from cupy._arrays import on_host, traffic, uninitialised, wrapped

C_TYPES = {"float": "f4", "double": "f8", "long long": "i8", "int": "i4", "unsigned": "u4", "bool": "?"}
C_NAMES = {np.dtype(code): name for name, code in C_TYPES.items()}
GUARD = 256  # bytes on each side of an array


def _built(source):
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "kernels.so")
        flags = ["-O1", "-shared", "-fPIC", "-std=c++17", "-U_FORTIFY_SOURCE", "-fno-strict-aliasing"]
        command = ["c++", *flags, "-include", Path(__file__).with_name("host_cuda.h"), "-o", library, "-x", "c++", "-"]
        done = subprocess.run(command, input=source, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(done.stderr)
        return ctypes.PyDLL(library)  # which keeps the GIL, as the kernels' state is static


def _signatures(source):
    return re.findall(r'extern "C" __global__ void (\w+)\(([^)]*)\)', source)


@functools.cache
def _module(source):
    launchers = []
    for name, parameters in _signatures(source):
        names = ", ".join(re.findall(r"(\w+)\s*(?:,|$)", parameters))
        launchers.append(f"""extern "C" int launch_{name}(int blocks_, int threads_, int backwards_, {parameters}) {{
            return host::launch(blocks_, threads_, backwards_, [&] {{ {name}({names}); }});
        }}""")
    return _built("\n".join([source, *launchers]))


class RawKernel:
    """Real CuPy checks no argument. Here a wrong type, or a write just outside an array, is an error.

    A read just outside one gives NaN or -1.
    """

    def __init__(self, code, name):
        self.name = name
        self.launch = getattr(_module(code), f"launch_{name}")
        aliases = {alias: meaning for meaning, alias in re.findall(r"typedef ([\w ]+) (\w+);", code)}
        found = re.findall(r"(const )?(\w+)(\*?) (\w+)", dict(_signatures(code))[name])
        self.parameters = [(bool(c), np.dtype(C_TYPES[aliases.get(t, t)]), bool(p), n) for c, t, p, n in found]
        self.backwards = itertools.cycle([0, 1, 1])  # an odd period, so that no pair of calls keeps its directions

    def __call__(self, grid, block, arguments):
        if not (type(grid[0]) is type(block[0]) is int and grid[0] > 0 and 0 < block[0] <= 1024):
            raise RuntimeError(f"{self.name}: CUDA_ERROR_INVALID_VALUE")
        traffic["launches"] += 1
        values, written, arrays = [], [], []
        for (is_const, dtype, is_pointer, name), given in zip(self.parameters, on_host(arguments), strict=True):
            is_array = isinstance(given, np.ndarray)
            if is_array != is_pointer or np.asarray(given).dtype != dtype or not np.asarray(given).flags.c_contiguous:
                raise TypeError(f"{self.name}: {name} does not fit {given!r}")
            if not is_array:
                values.append(np.ctypeslib.as_ctypes_type(dtype)(given))
                continue
            guarded = np.full(given.nbytes + 2 * GUARD, 255, np.uint8)
            guarded[GUARD:-GUARD].view(dtype)[:] = given.ravel()
            values.append(guarded[GUARD:].ctypes.data_as(ctypes.c_void_p))
            arrays.append(given)
            written += [] if is_const else [(name, given, guarded)]
        if not self.launch(grid[0], block[0], next(self.backwards), *values):
            raise RuntimeError(f"{self.name}: some threads wait at a barrier that others never reach")
        for name, given, guarded in written:
            if min(guarded[:GUARD].min(), guarded[-GUARD:].min()) != 255:
                raise IndexError(f"{self.name} wrote outside {name}")
            if sum(np.may_share_memory(given, other) for other in arrays) > 1:
                raise ValueError(f"{self.name}: {name} overlaps another argument")
            given[...] = guarded[GUARD:-GUARD].view(given.dtype).reshape(given.shape)


# The other two kinds serve Chainer's own functions.

_PRELUDE = """
typedef long ptrdiff_t;
template <class T> T max(T a, T b) { return a > b ? a : b; }
template <class T> T pow(T a, int b) { return __builtin_pow(a, b); }
template <class T> struct Raw {
    T* data;
    long width;
    T& operator[](long i) const { return data[i]; }
    T& operator[](const ptrdiff_t (&i)[2]) const { return data[i[0] * width + i[1]]; }
};
"""
_compiled = functools.cache(_built)


class _Parameters:
    """A call's arguments, typed and broadcast as CuPy does it."""

    def __init__(self, inputs, outputs, arguments):
        declared = [part.split() for part in f"{inputs},{outputs}".split(",") if part.strip()]
        self.is_raw = [words[0] == "raw" for words in declared]
        self.kinds, self.names = zip(*(words[-2:] for words in declared), strict=True)
        self.outputs = range(len(declared) - outputs.count(",") - bool(outputs), len(declared))
        given = on_host(arguments)
        self.types = {kind: np.dtype(kind) for kind in self.kinds if len(kind) > 1}
        arrays = [(kind, x) for kind, x in zip(self.kinds, given, strict=False) if isinstance(x, np.ndarray)]
        for kind, array in arrays:
            if self.types.setdefault(kind, array.dtype) != array.dtype:
                raise TypeError(f"Type is mismatched: {kind} {array.dtype}")
        for kind, value in zip(self.kinds, given, strict=False):
            self.types.setdefault(kind, np.asarray(value).dtype)
        self.arrays = [np.asarray(x, self.types[kind]) for kind, x in zip(self.kinds, given, strict=False)]
        self.shape = np.broadcast_shapes(*(x.shape for x, raw in zip(self.arrays, self.is_raw) if not raw))  # noqa: B905

    def allocate(self, shape):
        self.arrays += [uninitialised(shape, self.types[kind]) for kind in self.kinds[len(self.arrays) :]]

    def declared(self, numbers, index):
        """C++ that gives these parameters their names, at an index into the broadcast arrays."""
        return "".join(
            f"Raw<{kind}> {self.names[n]} = {{({kind}*)data[{n}], widths[{n}]}};"
            if self.is_raw[n]
            else f"{kind}& {self.names[n]} = (({kind}*)data[{n}])[{index}];"
            for n in numbers
            for kind in [C_NAMES[self.types[self.kinds[n]]]]
        )

    def run(self, preamble, body, outer, inner=1):
        traffic["launches"] += 1
        typedefs = "".join(f"typedef {C_NAMES[dtype]} {kind};" for kind, dtype in self.types.items() if len(kind) == 1)
        head = 'extern "C" void run(void** data, long* widths, long outer, long inner)'
        laid_out = [
            np.array(x if raw or n in self.outputs else np.broadcast_to(x, self.shape), order="C")
            for n, (x, raw) in enumerate(zip(self.arrays, self.is_raw, strict=True))
        ]
        data = (ctypes.c_void_p * len(laid_out))(*[x.ctypes.data for x in laid_out])
        widths = (ctypes.c_long * len(laid_out))(*[x.shape[-1] if x.ndim else 1 for x in laid_out])
        library = _compiled(f"{_PRELUDE}{typedefs}{preamble}\n{head} {{ {body} }}")
        library.run(data, widths, ctypes.c_long(outer), ctypes.c_long(inner))
        for n in self.outputs:
            self.arrays[n][...] = laid_out[n]
        results = [wrapped(self.arrays[n]) for n in self.outputs]
        return results[0] if len(results) == 1 else tuple(results)


class ElementwiseKernel:
    def __init__(self, inputs, outputs, operation, name, preamble="", **_):
        self.inputs, self.outputs, self.operation, self.preamble = inputs, outputs, operation, preamble

    def __call__(self, *arguments):
        parameters = _Parameters(self.inputs, self.outputs, arguments)
        parameters.allocate(parameters.shape)
        names = parameters.declared(range(len(parameters.names)), "i")
        body = f"for (long i = 0; i < outer; i++) {{ {names} {self.operation}; }}"
        return parameters.run(self.preamble, body, math.prod(parameters.shape))


class ReductionKernel:
    """Over all axes, or the last."""

    def __init__(self, inputs, outputs, mapping, reduction, finish, identity, name, **_):
        self.inputs, self.outputs = inputs, outputs
        self.steps = mapping, reduction, finish, identity

    def __call__(self, *arguments, axis=None, keepdims=False):
        mapping, reduction, finish, identity = self.steps
        parameters = _Parameters(self.inputs, self.outputs, arguments)
        shape = parameters.shape
        assert axis in (None, len(shape) - 1)
        inner = math.prod(shape) if axis is None else shape[-1]
        parameters.allocate(() if axis is None else shape[:-1] + (1,) * keepdims)
        inputs, (output,) = range(parameters.outputs.start), parameters.outputs
        body = f"""for (long i = 0; i < outer; i++) {{
            {parameters.declared([output], "i")}
            {parameters.kinds[output]} a = {identity};
            for (long _j = i * inner; _j < (i + 1) * inner; _j++) {{
                {parameters.declared(inputs, "_j")}
                decltype(a) b = {mapping};
                a = {reduction};
            }}
            {parameters.declared([n for n in inputs if parameters.is_raw[n]], "")}
            {finish};
        }}"""
        return parameters.run("", body, math.prod(shape) // inner, inner)
