import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from chainer_nlp.kernels.nn import linear, softmax_loss
from chainer_nlp.kernels.products.packing import Products, pack_quantized
from chainer_nlp.kernels.products.precisions import BFLOAT16, INT8, INT16
from chainer_nlp.kernels.products.quantized import Quantized, quantize

ERRORS = {INT16: 1e-3, BFLOAT16: 1e-2, INT8: 4e-2}  # of a product, as a share of the two vectors' lengths
in_16_bits = pytest.mark.parametrize("precision", [INT16, BFLOAT16], ids=["int16", "bfloat16"])
in_each = pytest.mark.parametrize("precision", ERRORS, ids=["int16", "bfloat16", "int8"])
sizes = st.integers(1, 70)


def times(x, W, precision):
    products = Products(packed=pack_quantized(quantize(W))) if precision == INT8 else Products(precision)
    return linear.forward(x, W, np.zeros(len(W), np.float32), False, products)


def assert_is_product(found, left, right, error):
    lengths = np.outer(np.linalg.norm(left.astype(float), axis=1), np.linalg.norm(right.astype(float), axis=0))
    assert (np.abs(found - left.astype(float) @ right) <= error * lengths).all()


def uneven(rng, rows, columns):
    """Its rows differ by factors of up to a million."""
    return (rng.normal(size=(rows, columns)) * 10 ** rng.uniform(-4, 2, (rows, 1))).astype(np.float32)


@in_each
@given(rows=st.integers(0, 40), inputs=sizes, outputs=sizes)
@example(rows=131, inputs=2100, outputs=75)  # crosses every block boundary
def test_a_forward_product_is_close_to_numpys(rows, inputs, outputs, precision, form, rng):
    x, W = uneven(rng, rows, inputs), uneven(rng, outputs, inputs)
    assert_is_product(times(x, W, precision), x, W.T, ERRORS[precision])


@in_16_bits
@given(rows=st.integers(0, 40), inputs=sizes, outputs=sizes)
@example(rows=1031, inputs=35, outputs=523)
def test_the_backward_products_are_close_to_numpys(rows, inputs, outputs, precision, form, rng):
    x, W, dy = uneven(rng, rows, inputs), uneven(rng, outputs, inputs), uneven(rng, rows, outputs)
    dx, dW, _ = linear.backward(x, W, dy, None, Products(precision))
    assert_is_product(dx, dy, W, ERRORS[precision])
    assert_is_product(dW, dy.T, x, ERRORS[precision])


@in_each
@pytest.mark.parametrize("width", [1, 2, 64, 511, 1024, 3000])
def test_sums_at_their_largest_do_not_overflow(width, precision, rng):
    """Each row meets itself and its negative, which makes Cauchy-Schwarz exact."""
    places = np.arange(width)
    patterns = [
        places >= 0,
        places == 0,
        places % 4 < 2,
        places % 64 < 8,
        rng.choice([-1, 1], width),
        rng.random(width),
    ]
    x = np.array(patterns, np.float32)
    W = np.concatenate([x, -x])
    assert_is_product(times(x, W, precision), x, W.T, ERRORS[precision])


@in_each
def test_a_row_does_not_depend_on_its_batch(precision, form, rng):
    x, W = uneven(rng, 15, 600), uneven(rng, 100, 600)
    if form != "plain":
        np.testing.assert_array_equal(times(x, W, precision), [times(row[None], W, precision)[0] for row in x])
    assert not times(0 * x, W, precision).any()


@in_16_bits
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_number_that_is_not_finite_is_not_hidden(bad, precision, rng):
    x, W = uneven(rng, 3, 20), uneven(rng, 4, 20)
    x[1, 7] = W[2, 3] = bad
    assert np.isfinite(times(x, W, precision)).tolist() == [[i != 1 and j != 2 for j in range(4)] for i in range(3)]


@in_16_bits
def test_rare_words_gradients_are_as_exact_as_common_ones(precision, form, rng):
    """Adam divides each by its own size, so an error that is small only beside the others would matter."""
    x, W = rng.normal(size=(600, 24)).astype(np.float32), rng.normal(scale=0.1, size=(700, 24)).astype(np.float32)
    arguments = x, W, -np.linspace(0, 15, 700, dtype=np.float32), rng.integers(9, size=600), np.arange(601), True
    losses, gradients = softmax_loss.softmax_loss(*arguments, 0, Products(precision))
    exact_losses, exact = softmax_loss.softmax_loss.plain(*arguments)
    np.testing.assert_allclose(losses, exact_losses, atol=ERRORS[precision])
    for found, expected in zip(gradients[:2], exact[:2], strict=True):
        assert (
            np.linalg.norm(found - expected, axis=1) < 3 * ERRORS[precision] * np.linalg.norm(expected, axis=1)
        ).all()


def test_restored_weights_quantise_to_the_same_bytes(rng):
    first = quantize(np.r_[uneven(rng, 50, 130), np.zeros((1, 130), np.float32)])
    again = quantize(first.restored(), first.scales)
    assert [array.tobytes() for array in again] == [array.tobytes() for array in first]


def test_bytes_that_could_overflow_are_rounded_anew():
    hostile = Quantized(np.full((1, 64), 127, np.int8), np.ones(1, np.float32))
    safe = quantize(hostile.restored(), hostile.scales)
    assert safe.values.max() < 127
    np.testing.assert_allclose(safe.restored(), hostile.restored(), rtol=0.02)
