import itertools

import numpy as np
import pytest

import clblas_py as clb
from tests.support.checks import DTYPES, assert_equal, assert_rounded, integers, random, wide

CHOOSERS = ["min", "max", "argmin", "argmax"]


@pytest.mark.parametrize("dtype", DTYPES)
def test_matches_numpy(device, put, dtype):
    x = random((37, 45), dtype)
    for axis in (None, 0, 1):
        count = x.size if axis is None else x.shape[axis]
        total, magnitude = wide(x).sum(axis), abs(wide(x)).sum(axis)
        assert clb.sum(put(x), axis).dtype == clb.mean(put(x), axis).dtype == dtype
        assert_rounded(clb.sum(put(x), axis), total, magnitude, count)
        assert_rounded(clb.mean(put(x), axis), total / count, magnitude / count, count)
        for name in CHOOSERS:
            assert_equal(getattr(clb, name)(put(x), axis), getattr(np, name)(x, axis))


def test_every_set_of_axes_of_a_strided_view(device, put):
    x = integers((4, 7, 6))
    view, expected = put(x)[::-1, 1:, ::2].transpose(1, 0, 2), x[::-1, 1:, ::2].transpose(1, 0, 2)
    for count, keepdims in itertools.product(range(4), (False, True)):
        for axes in itertools.combinations((-1, 0, 1), count):
            assert_equal(
                clb.sum(view, axes, keepdims=keepdims), expected.sum(axes, keepdims=keepdims)
            )
    for axis in (None, 0, 1, 2):
        assert_equal(clb.argmax(view, axis, keepdims=True), expected.argmax(axis, keepdims=True))


SHAPES = [(1, 1), (3, 70_001), (70_001, 3), (300, 517), (2100, 130), (31, 9000)]


def check_schedules(shapes):
    for shape, axis in itertools.product(shapes, (None, 0, 1)):
        x = integers(shape)
        assert_equal(clb.sum(x, axis), x.sum(axis))
        assert_equal(clb.argmin(x, axis), x.argmin(axis))


def test_wide_and_tall_shapes():
    check_schedules(SHAPES)


def test_wide_and_tall_shapes_on_gpu_kernels(gpu_shaped):
    check_schedules(SHAPES)


@pytest.mark.slow
def test_split_reductions_have_no_races(simulator):
    check_schedules([(2, 9000), (3000, 5), (70, 140)])


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_nan_wins_and_infinity_counts(device, put, dtype):
    x = np.array([[1, np.nan, 3, np.nan], [np.inf] * 4, [-np.inf] * 4], dtype)
    for name, axis in itertools.product(CHOOSERS, (None, 0, 1)):
        assert_equal(getattr(clb, name)(put(x), axis), getattr(np, name)(x, axis))


def test_complex_numbers_are_ordered_by_real_then_imaginary_part(device):
    x = np.complex64([1 + 5j, 2 - 1j, 2 + 1j, 1 - 5j])
    assert (clb.max(x), clb.argmin(x)) == (2 + 1j, 3)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["bool", "uint8", "int32"])
def test_integers_keep_numpys_dtypes(device, put, dtype):
    x = (np.arange(600).reshape(20, 30) * 7919 - 1000).astype(dtype)
    for name in ("sum", "mean", "min", "argmax"):
        result, expected = getattr(clb, name)(put(x), 0), getattr(np, name)(x, 0)
        assert result.dtype == expected.dtype
        assert_equal(result, expected)


def test_int64_is_exact(device):
    assert clb.sum([2**60, 1]) == 2**60 + 1


def test_long_sums_do_not_stall():
    ones = np.broadcast_to(np.float32(1), (2**25 + 4096, 2))
    assert_equal(clb.sum(ones, axis=0), [2**25 + 4096] * 2)
    assert clb.mean(ones) == 1


def test_dtype_and_out(device, put):
    x = put(np.float32([[2**24, 1], [1, 1]]))
    assert_equal(clb.sum(x, 0, dtype="float64"), [2**24 + 1, 2])
    whole = put(np.full(5, -1.0))
    out = whole[3::-2]
    assert clb.sum(x, 0, out=out) is out
    assert_equal(whole, [-1, 2, -1, 2**24 + 1, -1])
    assert_equal(clb.max(x, 1, out=x[1]), [2**24, 1])


def test_a_narrow_out_is_rounded_once():
    assert clb.sum(np.array([1e8 + 1, -1e8]), out=np.zeros((), "float32")) == 1
    assert clb.mean(np.float32([1e5, 2 - 1e5]), out=np.zeros((), "float16")) == 1


def test_empty_arrays(device, put):
    x = put(np.ones((0, 3), "float32"))
    assert_equal(clb.sum(x, 0), [0, 0, 0])
    assert_equal(clb.mean(x), np.nan)
    assert clb.max(x, 1).shape == (0,)
    for name in CHOOSERS:
        with pytest.raises(ValueError, match=f"{name}: x has no elements"):
            getattr(clb, name)(x, 0)


def test_every_run_gives_the_same_bits():
    x = clb.asarray(random(1_000_003))
    assert len({float(clb.sum(x)) for _ in range(20)}) == 1


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: clb.sum(x, 2), np.exceptions.AxisError, "sum: axis 2 is out of bounds"),
        (lambda x: clb.sum(x, (0, -2)), ValueError, "must not repeat"),
        (lambda x: clb.sum(x, 0.5), TypeError, "axis must be an integer"),
        (lambda x: clb.argmax(x, (0, 1)), TypeError, "axis must be an integer or None"),
        (lambda x: clb.sum(x, 0, out=np.ones(2)), ValueError, r"out must have shape \(3,\)"),
        (lambda x: clb.argmin(x, 0, np.ones(3)), TypeError, "out must be int64"),
        (lambda x: clb.sum(x * 1j, dtype="float32"), TypeError, "imaginary part"),
        (lambda x: clb.max(x * 1j, 0, np.ones(3)), TypeError, "imaginary part"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call(np.ones((2, 3)))


@pytest.mark.parametrize("dtype", [f"{kind}{size}" for kind in "iu" for size in (1, 2, 4, 8)])
def test_extremes_of_every_integer_dtype(simulator, dtype):
    limits = np.iinfo(dtype)
    x = clb.asarray([[limits.min] * 2, [limits.max] * 2], dtype)
    assert x.max(1).get().tolist() == x.min(1).get().tolist() == [limits.min, limits.max]


@pytest.mark.parametrize("name", [*CHOOSERS, "sum", "prod", "any", "all", "count_nonzero"])
def test_a_0d_array_takes_its_first_or_last_axis(put, name):
    x = np.array(3, "float32")
    for axis, keepdims in itertools.product((0, -1), (False, True)):
        result = getattr(clb, name)(put(x), axis, keepdims=keepdims)
        assert result.shape == ()
        assert_equal(result, getattr(np, name)(x, axis, keepdims=keepdims))
    with pytest.raises(np.exceptions.AxisError):
        getattr(clb, name)(put(x), 1)


@pytest.mark.parametrize(("name", "axis"), [("mean", 0), ("var", -1), ("median", 0), ("sum", (0,))])
def test_axes_that_numpy_refuses_for_a_0d_array(put, name, axis):
    for xp, x in ((np, np.array(3, "float32")), (clb, put(np.array(3, "float32")))):
        with pytest.raises(np.exceptions.AxisError):
            getattr(xp, name)(x, axis)
