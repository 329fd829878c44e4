"""Ufuncs as objects, and their keywords, against NumPy."""

import numpy as np
import pytest

import clblas_py as clb
from clblas_py.ops.ufuncs import ASSOCIATIVE
from tests.conftest import disguised
from tests.support.checks import assert_equal
from tests.support.programs import assert_as_numpy, lines

PROGRAMS = """
    xp.add.nin, xp.add.nout, xp.divmod.nargs, xp.add.identity, xp.add.signature, xp.maximum.identity
    xp.add.resolve_dtypes((np.dtype("i1"), float, None)), "ff->f" in xp.add.types
    type(xp.sqrt(2.0)), type(xp.add(1, np.int8(2))), xp.divmod(7, 2), xp.add(1, 2, dtype="f4")
    xp.add(x, 1, out=xp.zeros(3, "f4"), where=[True, False, True])
    xp.add(x, 1, out=A([2**53 + 1, 0, 0]), where=x > 1, casting="unsafe")
    xp.add(x, 1, out=xp.zeros(3, int), where=x > 1)
    xp.add(x, 1, out=xp.zeros(3, "f4"), where=A([1, 0, 1]))
    xp.add(x, 1, out=xp.zeros(3, "f4"), where=m > 1)
    h = np.full(3, 7, "f4"); xp.negative(x, out=(h,), where=x > 1); h
    np.divide(1, x - 1, out=xp.zeros((2, 3), "f4"), where=x != 1)
    xp.sqrt(x, out=x, where=False), xp.add(1, 2, out=x, where=x > 2)
    xp.power(A([2, 3]), A([-1, 2]), out=A([0, 0]), where=[False, True])
    xp.add(x, x, out=(x, x))
    [xp.add(y, 1, order=k).strides for y in (m, m.T) for k in "KCFA"]
    xp.add(x, 1, order="X")
    xp.add(A([100], "i1"), A([100], "i1"), signature="hh->h", subok=False), xp.add(x[0], 1, out=...)
    xp.add(x, x, signature=(None, None, "f4"), dtype="f4")
    xp.gcd(A([12, -128, 0, -9], "i1"), A([18, 0, 0, 6], "i1")), xp.lcm(A([4, 0, -6]), A([6, 0, 4]))
    xp.bitwise_count(A([-128, -1, 127], "i1")), xp.bitwise_count(A([2**64 - 1], "u8"))
    xp.logaddexp2(A([1, -inf, inf, nan], "f4"), A([1, -inf, 3, 1], "f4"))
    xp.spacing(A([0, -0.0, 1, -1, inf, -inf, nan, 3.4028235e38, 1e-7], "f4"))
    xp.multiply.outer(x, m), np.subtract.outer(x, [1, 2]), xp.add.outer(x[0], x[1])
    xp.less.outer(x, x, out=xp.zeros((3, 3), bool)), xp.add.outer(A([1], "i1"), 1)
    xp.negative.outer(x, x)
    xp.negative.reduce(x)
    xp.add.reduce(m), np.multiply.reduce(m, 1), xp.maximum.reduce(m, None, keepdims=True)
    xp.add.reduce(m, (0, 1), "i1", initial=3), xp.logical_and.reduce(m - 1), xp.add.reduce(x[0])
    xp.maximum.reduce(m[:0], initial=2), xp.bitwise_and.reduce(xp.zeros(0, "u1"))
    xp.maximum.reduce(m[:0], dtype="f4")
    xp.subtract.reduce(m, None)
    xp.less.reduce(x)
    xp.add.accumulate(m, 1), np.multiply.accumulate(m), xp.add.accumulate(A([100, 100], "i1"))
    xp.add.accumulate(m, None)
    xp.add.accumulate(x[0])
    xp.add.reduceat(x, [0, 3])
    xp.add.reduceat(x, [-1])
    xp.add.reduceat(m, [], 1)
    a = xp.zeros(3); xp.subtract.at(a, [-1, 2, 0, 2], [1.0, 2, 4, 8]); a
    np.add.at(m, ([0, 0, 1], [1, 1, -2]), 2); xp.add.at(m, (slice(None), [0, 0]), m); m
    xp.add.at(m, 0, 1); xp.negative.at(m, (1, ...)); m
    xp.add.at(x, x > 1, 5); xp.add.at(x, [], 1); xp.add.at(m, (1, [0, 0]), 1); m, x
    a = A([-0.0, 1]); xp.add.at(a, [1, 1], inf); xp.add.at(a, [1, 1], [1.0, 2]); a, xp.signbit(a)
    h = np.zeros(2); xp.add.at(h, A([1, 1]), 1); h
    xp.add.at(x, [3], 1)
    xp.add.at(x, [0])
    xp.negative.at(x, [0], 1)
    xp.add.at(x, [0, 1], [1, 2, 3])
"""
WITH_BUILDS = """
    xp.divmod(A([7, -7, 1]), A([2, 2, 0])), np.divmod(x, -2), xp.divmod(x[0], 2)
    y = x + 5; xp.divmod(y, x, y, x); x, y
    xp.divmod(x, 2, out=(None, x + 0)), xp.divmod(x, 2, out=(x * 0, x * 0), where=x > 1)
    xp.divmod(x, 2, out=x)
    xp.divmod(np.float32([5, 6]), 4), xp.divmod.outer(x, x)
    y = xp.modf(A([-2.5, -3, inf, -inf, nan, -0.0])); y, xp.signbit(y[0][:4])
    xp.frexp(A([0, 3, -1e-30, inf, nan], "f4")), xp.frexp(A([6e-8, 5], "f2"))
    xp.ldexp(A([1, 1, 3, 0, 1e300]), A([2**40, -(2**40), 2, 2**40, -2000])), xp.ldexp(x, 2)
    xp.ldexp(x, x)
    xp.spacing(A([0, 1, -1, -2, -3, inf, -inf, 65504, -65504], "f2"))
    xp.subtract.reduce(m), xp.subtract.reduce(m, 1, initial=9, where=m > 1)
    xp.subtract.reduce(m, ()), xp.subtract.reduce(x[0])
    xp.divide.reduce(A([8, 2, 2])), xp.power.reduce(A([2, 3, 2])), xp.equal.reduce(x > 1)
    xp.power.reduce(A([2, -1]))
    xp.subtract.accumulate(m, 1), xp.subtract.accumulate(A([2048, -1, -1], "f2"))
    xp.hypot.accumulate(A([-3, 4], "f4")), xp.hypot.reduce(A([-3], "f4")), xp.lcm.reduce([4, 6])
    xp.fmax.reduce(A([[nan, nan], [1, nan]], "c8"), 1), xp.logical_xor.accumulate(x)
    xp.maximum.accumulate(A([-inf, 1, 0, nan, 2], "f4"))
    xp.multiply.reduceat(A([2, 3, 5, 7]), [2, 2, 0, 3]), np.add.reduceat(m, A([1, 0], "u1"), 1)
    xp.negative.at(x, [0, 0, 1]); xp.multiply.at(x, [2, -1], [2, 3]); x
    a = A([0, 0]); xp.add.at(a, [0, 0, 1], 0.75); xp.add.at(a, [1, 1], 1.5); a
    a = A([250], "u1"); xp.add.at(a, [0, 0], [300, 7]); xp.maximum.at(a, [0, 0], [300, 50]); a
    a = xp.zeros(2, bool); xp.add.at(a, [1, 1], True); a
    a = xp.zeros(2, "c8"); xp.add.at(a, [1, 1], [1j, 2]); xp.subtract.at(a, [0], 1); a
    a = A([0, 1, nan, 5]); xp.maximum.at(a, [0, 1, 1, 2], [-1, nan, 3, 1]); a
    a = A([0, 1, nan, nan]); xp.fmin.at(a, [0, 1, 1, 2], [-1, nan, 3, 1]); a
    xp.multiply.at(x, [1, 2, 0], x); xp.multiply.at(m, (1, [-1, 1]), 2); x, m
"""


@pytest.mark.parametrize(
    "code",
    [*lines(PROGRAMS), *(pytest.param(x, marks=pytest.mark.slow) for x in lines(WITH_BUILDS))],
)
def test_as_numpy(code):
    assert_as_numpy(code)


@pytest.mark.slow
@pytest.mark.parametrize("code", [x for x in lines(PROGRAMS) + lines(WITH_BUILDS) if ".at(" in x])
def test_at_in_gpu_kernels(simulator, code):
    assert_as_numpy(code)


@pytest.mark.parametrize("name", ["logical_and", "logical_or", "logical_xor"])
def test_the_truth_of_complex_numbers_is_one(simulator, name):
    operands = 'z = A([0, 1j, 2, 0], "c8"); w = A([1j, 0, 1, 0], "c8")'
    assert_as_numpy(f"{operands}; xp.{name}.at(z, [0, 1, 2], w[:3]); z")


def whole_numbers(shape, dtype, seed=0):
    return np.random.default_rng(seed).integers(-99, 99, shape).astype(dtype)


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(ASSOCIATIVE - {"add", "multiply", "maximum"}))
def test_every_associative_ufunc(name):
    ours, theirs = getattr(clb, name), getattr(np, name)
    x = whole_numbers((2, 5000), "int16" if "hh->h" in theirs.types else "float32")
    rtol = x.shape[1] * np.finfo("float32").eps if x.dtype.kind == "f" else 0
    for method in ("reduce", "accumulate"):
        actual, expected = getattr(ours, method)(clb.asarray(x), 1), getattr(theirs, method)(x, 1)
        np.testing.assert_allclose(actual.get(), expected, rtol, strict=True)


@pytest.mark.parametrize(("shape", "axis"), [((700,), 0), ((300, 3), 0), ((3, 300), 1)])
def test_reduceat(device, shape, axis):
    x, starts = whole_numbers(shape, "float32"), [0, 1, 290, 7, 7, 16, 48, 299, 0]
    assert_equal(clb.add.reduceat(clb.asarray(x), starts, axis), np.add.reduceat(x, starts, axis))


@pytest.mark.parametrize(
    ("name", "dtype"),
    [("add", "float32"), ("minimum", "float64"), ("maximum", "int8"), ("bitwise_xor", "int8")],
)
def test_at_with_many_repeats(device, name, dtype):
    a, values = whole_numbers((2, 9), dtype), whole_numbers((2, 600), dtype, 1)
    key = (slice(None), np.random.default_rng(2).geometric(0.6, 600).clip(0, 7) - 3)
    getattr(np, name).at(d := clb.asarray(a), key, values)
    getattr(np, name).at(a, key, values)
    assert_equal(d, a)


def test_folds_in_order_and_scans_in_gpu_kernels(simulator):
    x = whole_numbers((3, 2000), "int32")
    d, options = clb.asarray(x), {"initial": 1, "where": x > 0}
    assert_equal(clb.subtract.reduce(d, **options), np.subtract.reduce(x, **options))
    assert_equal(clb.subtract.accumulate(d[:, :9], 1), np.subtract.accumulate(x[:, :9], 1))
    assert_equal(clb.minimum.accumulate(d.ravel()), np.minimum.accumulate(x.ravel()))
    assert_equal(clb.bitwise_xor.reduce(d, None), np.bitwise_xor.reduce(x, None))


@pytest.mark.slow
@pytest.mark.parametrize(("shape", "count"), [((10**5,), 50), ((7, 40), 5000)])
def test_add_at_by_sorting(gpu_shaped, shape, count):
    a, values = whole_numbers(shape, "float32"), whole_numbers((count, *shape[1:]), "float32", 1)
    indices = np.random.default_rng(2).integers(-3, 3, count)
    with clb.transfer_guard():
        np.add.at(d := clb.asarray(a), clb.asarray(indices), clb.asarray(values))
    np.add.at(a, indices, values)
    assert_equal(d, a)


def test_at_refuses_a_host_array_under_the_guard():
    with clb.transfer_guard(), pytest.raises(TypeError, match="transfer_guard"):
        np.add.at(np.zeros(2), clb.asarray([0]), 1)


def test_methods_without_fp64(device):
    with clb.use_device(disguised(fp64=False)):
        a = clb.zeros(2)
        clb.add.at(a, [1, 1], 0.5)
        assert_equal(clb.add.reduce(a, initial=1, where=a > 0), np.float32(2))


@pytest.mark.slow
@pytest.mark.parametrize("size", [40, 10**5])
def test_methods_under_compile(size):
    def step(a, x, i, start):
        clb.add.at(a, i, x)
        clb.multiply.at(a, i[:3], -1)
        folds = clb.fmax.reduce(clb.fmax(x, 1)), clb.fmin.reduce(x * 2), clb.nanmean(x * 0)
        parts = clb.divmod(x + 1, 4), clb.add.reduceat(x, i[:9]), clb.maximum.accumulate(x)
        return *folds, *parts[0], *parts[1:], clb.sum(x, where=x > 0, initial=start), a

    x, i = clb.asarray(whole_numbers(size, "float32")), clb.arange(size) % 7
    compiled = clb.compile(step)
    for start in (1.0, 2.0, 3.0):
        results = [f(clb.zeros(7, "float32"), x, i, start) for f in (compiled, step)]
        for actual, expected in zip(*results, strict=True):
            assert_equal(actual, expected.get())
    assert compiled._histories.recordings
