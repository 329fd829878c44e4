"""`fft.convolve` beside `scipy.signal.fftconvolve`, at sizes that pad to a few lengths."""

import numpy as np
import pytest
from scipy.signal import fftconvolve

import clblas_py as clb
from clblas_py import fft
from tests.support.checks import assert_equal, random, roundoff, wide

each_mode = pytest.mark.parametrize("mode", ["full", "same", "valid"])


def reference(a, b, mode, axes):
    """SciPy's "same" crops even the axes that broadcast, unless `a` has their full extent."""
    if axes is not None:
        shape = np.maximum(a.shape, b.shape)
        shape[np.atleast_1d(axes)] = np.take(a.shape, axes)
        a = np.broadcast_to(a, shape)
    return fftconvolve(a, b, mode, axes)


def check(a, b, mode="full", axes=None, put=np.array):
    """A transform's error is spread evenly, so it scales with the full result in every mode."""
    first, second = put(a), put(b)
    result, expected = fft.convolve(first, second, mode, axes), reference(a, b, mode, axes)
    assert isinstance(result, type(first))
    assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
    full = fftconvolve(wide(a), wide(b), "full", axes)
    error = np.linalg.norm(wide(result) - reference(wide(a), wide(b), mode, axes))
    assert error <= 4 * roundoff(result.dtype) * np.log2(2 * full.size) ** 0.5 * np.linalg.norm(
        full
    )
    assert_equal(first, a)
    assert_equal(second, b)


def check_both_orders(shapes, dtype="float32", **options):
    a, b = (random(shape, dtype, seed) for seed, shape in enumerate(shapes))
    check(a, b, **options)
    check(b, a, **options)


@each_mode
@pytest.mark.parametrize("dtype", ["float32", "complex64"])
@pytest.mark.parametrize(
    ("shapes", "axes"),
    [
        (((7,), (2,)), None),
        (((3, 7), (1, 2)), -1),
        (((7, 7), (2, 2)), None),
        (((7, 2, 7), (2, 2, 2)), (2, 0)),
        (((1, 7, 7), (3, 2, 2)), None),
    ],
)
def test_modes_and_broadcasting(put, shapes, axes, dtype, mode):
    check_both_orders(shapes, dtype, mode=mode, axes=axes, put=put)


@each_mode
def test_what_wraps_around_misses_the_result(mode):
    for n in range(2, 5):
        for m in range(2, 10 - n):
            check_both_orders([(n,), (m,)], mode=mode)


def test_three_axes_of_a_transposed_view():
    check(random((3, 3, 3)).T, random((2, 2, 2), seed=1))


def test_scratch_with_gaps_between_its_rows():
    check(random((3, 1000)), random((2, 25), seed=1))


def test_neither_operand_need_be_the_larger_on_all_axes():
    check_both_orders([(7, 2), (2, 7)])


def test_under_the_simulator(simulator):
    check(random((3, 3)), random((2, 2), seed=1), "same")


@each_mode
def test_axes_of_one_element_are_plain_products(put, mode):
    check_both_orders([(4, 1), (1, 3)], mode=mode, put=put)


def test_scalars_and_empty_operands(put):
    assert float(fft.convolve(put(2.0), put(3.0))) == 6
    assert fft.convolve(put([[]]), put([[1, 2]])).shape == (0,)


@pytest.mark.parametrize(
    "dtypes", [("float16", "float32"), ("float32", "complex64"), ("int64", "float32")]
)
def test_dtypes_are_scipys(dtypes):
    check(random(7).astype(dtypes[0]), random(2, dtypes[1], seed=1))


def test_a_replay_sees_its_own_operands():
    for seed in range(4):
        check(random((7, 7), seed=seed), random((2, 2), seed=seed + 9), put=clb.asarray)


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ((3,), {}, "same rank"),
        ((2, 5), {"mode": "wrap"}, "mode must be"),
        ((3, 2), {"mode": "valid"}, "at least as large"),
        ((3, 2), {"axes": 1}, "must broadcast"),
        ((2, 5), {"axes": ()}, "must not be empty"),
        ((2, 5), {"axes": 2}, "exceeds"),
        ((2, 5), {"axes": (1, -1)}, "unique"),
    ],
)
def test_bad_arguments(shape, options, message):
    with pytest.raises(ValueError, match=f"convolve: .*{message}"):
        fft.convolve(np.ones((2, 5)), np.ones(shape), **options)
