import numba
import numpy as np
import pytest

from chainer_nlp.kernels.runtime.vectors import exp, lanes, load, sigmoid, store, tanh


@numba.njit
def apply_all(x, exps, tanhs, sigmoids):
    for j in range(0, len(x), lanes(x)):
        store(exps, j, exp(load(x, j)))
        store(tanhs, j, tanh(load(x, j)))
        store(sigmoids, j, sigmoid(load(x, j)))


@pytest.mark.parametrize(("dtype", "reach"), [(np.float32, 86), (np.float64, 700)])
def test_functions_are_exact_to_rounding(dtype, reach):
    x = np.concatenate([np.linspace(-reach, reach, 5001), np.linspace(-2, 2, 5000)]).astype(dtype)
    out, exact, epsilon = np.empty((3, len(x)), dtype), x.astype(np.float64), np.finfo(dtype).eps
    apply_all(x, *out)
    np.testing.assert_allclose(out[0], np.exp(exact), rtol=2 * epsilon)
    np.testing.assert_allclose(out[1], np.tanh(exact), rtol=0, atol=3 * epsilon)
    np.testing.assert_allclose(out[2], 1 / (1 + np.exp(-exact)), rtol=3 * epsilon)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_extremes_saturate_nan_spreads_and_stores_stop_at_the_end(dtype):
    out = np.full((3, 20), 7, dtype)
    apply_all(np.array([-np.inf, -1e30, 1e30, np.inf, np.nan], dtype), *[row[:5] for row in out])
    np.testing.assert_array_equal(out[0, [0, 1, 4]], [0, 0, np.nan])
    np.testing.assert_array_equal(out[1, :5], [-1, -1, 1, 1, np.nan])
    assert (out[:, 5:] == 7).all()
