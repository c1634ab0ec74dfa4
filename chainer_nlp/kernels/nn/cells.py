"""One step of each recurrent cell, and its derivative, given the summed input z.

    RNN:   h = tanh(z)
    LSTM:  a, i, f, o = tanh(z[0::4]), sigmoid(z[1::4]), sigmoid(z[2::4]), sigmoid(z[3::4])
           c = a i + f c_old;   h = o tanh(c)

z is H wide for the RNN, which carries c along untouched, and 4H for the LSTM.
A step replaces z with its activations, which the derivative reads. The plain forms take a batch of rows,
and the CPU's compiled forms one row.
"""

from chainer_nlp.kernels.runtime.compiler import helper, inline
from chainer_nlp.kernels.runtime.dispatch import Array, array_module, overridable
from chainer_nlp.kernels.runtime.vectors import lanes, load, load_gates, repeating, sigmoid, store, store_gates, tanh

RNN, LSTM = range(2)
GATES = {RNN: 1, LSTM: 4}  # z's width, in multiples of H

_is_tanh = repeating(1, 0, 0, 0)


@overridable
def step_rows(z: Array, c_old: Array, cell: int) -> tuple[Array, Array]:
    """Return (c, h)."""
    xp = array_module(z)
    if cell == RNN:
        xp.tanh(z, out=z)
        return c_old, z
    a = xp.tanh(z[:, 0::4])
    z[...] = xp.tanh(z / 2) / 2 + 0.5
    z[:, 0::4] = a
    c = a * z[:, 1::4] + z[:, 2::4] * c_old
    return c, z[:, 3::4] * xp.tanh(c)


def step_rows_back(cell: int, gates: Array, c_old: Array, c: Array, dc: Array, dh: Array) -> tuple[Array, Array]:
    """Return (dc_old, dz)."""
    xp = array_module(gates)
    if cell == RNN:
        return dc, dh * (1 - gates * gates)
    a, i, f, o = (gates[:, gate::4] for gate in range(4))
    squashed = xp.tanh(c)
    dc = dc + dh * o * (1 - squashed * squashed)
    dz = [dc * i * (1 - a * a), dc * a * i * (1 - i), dc * c_old * f * (1 - f), dh * squashed * o * (1 - o)]
    return dc * f, xp.stack(dz, axis=2).reshape(gates.shape)


@inline
def add_up(inputs: Array, lateral: Array, b: Array, z: Array, j: int) -> None:
    """The vector of z at j. Training and search share it, so that their sums round alike."""
    store(z, j, load(inputs, j) + load(lateral, j) + load(b, j))


@helper
def step(cell: int, z: Array, c_old: Array, c: Array, h: Array) -> None:
    if cell == RNN:
        for j in range(0, len(h), lanes(h)):
            value = tanh(load(z, j))
            store(z, j, value)
            store(h, j, value)
        return
    is_tanh = _is_tanh(z)
    for j in range(0, len(z), lanes(z)):  # tanh(x) = 2 sigmoid(2 x) - 1
        store(z, j, (1 + is_tanh) * sigmoid((1 + is_tanh) * load(z, j)) - is_tanh)
    for j in range(0, len(h), lanes(h)):
        a, i, f, o = load_gates(z, j)
        store(c, j, a * i + f * load(c_old, j))
        store(h, j, o)
    for j in range(0, len(h), lanes(h)):  # apart, so that the processor can overlap its iterations
        store(h, j, load(h, j) * tanh(load(c, j)))


@helper
def step_back(cell: int, gates: Array, c_old: Array, c: Array, dc: Array, dh: Array, dz: Array) -> None:
    """Fill dz, and turn dc into dc_old."""
    if cell == RNN:
        for j in range(0, len(dh), lanes(dh)):
            value = load(gates, j)
            store(dz, j, load(dh, j) * (1 - value * value))
        return
    for j in range(0, len(dh), lanes(dh)):
        a, i, f, o = load_gates(gates, j)
        squashed = tanh(load(c, j))
        d_out = load(dh, j) * o
        d_cell = load(dc, j) + d_out * (1 - squashed * squashed)
        d_in = d_cell * i
        d_old = d_cell * f
        da = d_in * (1 - a * a)
        di = d_in * a * (1 - i)
        df = d_old * load(c_old, j) * (1 - f)
        store_gates(dz, j, (da, di, df, d_out * squashed * (1 - o)))
        store(dc, j, d_old)
