import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from chainer_nlp.kernels.nn import linear, softmax_loss

sizes = st.integers(1, 70)


@given(rows=st.integers(0, 40), inputs=sizes, outputs=sizes, dtype=st.sampled_from([np.float32, np.float64]))
@example(rows=601, inputs=1030, outputs=523, dtype=np.float32)  # crosses every block boundary
def test_linear_products_match_blas(rows, inputs, outputs, dtype, form, rng):
    x, W, b, dy = (
        rng.normal(size=s).astype(dtype) for s in ((rows, inputs), (outputs, inputs), outputs, (rows, outputs))
    )
    found = linear.forward(x, W, b, False), *linear.backward(x, W, dy, None)
    for ours, expected in zip(found, (x @ W.T + b, dy @ W, dy.T @ x, dy.sum(0)), strict=True):
        np.testing.assert_allclose(ours, expected, atol=1e4 * np.finfo(dtype).eps)


def test_a_row_does_not_depend_on_its_batch(rng):
    x, W, b = (rng.normal(size=shape).astype(np.float32) for shape in ((15, 600), (100, 600), 100))
    alone = [linear.forward(row[None], W, b, False)[0] for row in x]
    np.testing.assert_array_equal(linear.forward(x, W, b, False), alone)


@pytest.mark.parametrize("scale", [1, 1000])
def test_softmax_loss_in_blocks_matches_the_formula(scale, form, rng, monkeypatch):
    monkeypatch.setattr(softmax_loss, "_BLOCK_LOGITS", 3000)
    x, W, b, targets = (
        rng.normal(size=(150, 9)) * scale,
        rng.normal(size=(37, 9)),
        rng.normal(size=37),
        rng.integers(37, size=150),
    )
    log_p = (logits := x @ W.T + b) - np.logaddexp.reduce(logits, axis=1, keepdims=True)
    d_logits = np.exp(log_p) - np.eye(37)[targets]
    losses, gradients = softmax_loss.softmax_loss(x, W, b, targets, np.arange(151), True)
    np.testing.assert_allclose(losses, -log_p[np.arange(150), targets], atol=1e-9)
    for ours, expected in zip(gradients, (d_logits @ W, d_logits.T @ x, d_logits.sum(0)), strict=True):
        np.testing.assert_allclose(ours, expected, atol=1e-7)
