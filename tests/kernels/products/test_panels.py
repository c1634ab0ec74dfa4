import numpy as np
import pytest

from chainer_nlp.kernels.nn import linear


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("width", [1, 8, 9, 17, 33])
def test_every_mix_of_tiles_gives_numpys_products(dtype, width):
    rng = np.random.default_rng(0)
    for rows in range(1, 26):
        x, W, dy = (rng.standard_normal(shape, dtype) for shape in [(rows, width), (rows, width), (rows, rows)])
        ours = linear.forward(x, W, np.zeros(rows, dtype), False), *linear.backward(x, W, dy, None)[:2]
        for found, expected in zip(ours, (x @ W.T, dy @ W, dy.T @ x), strict=True):
            np.testing.assert_allclose(found, expected, atol=1e-4)
