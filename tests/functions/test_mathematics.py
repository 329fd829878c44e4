"""Reductions with `where` and `initial`, those that skip NaN, and the functions of mathematics."""

import doctest

import numpy as np
import pytest

import clblas_py as clb
from tests.conftest import disguised
from tests.support.checks import roundoff
from tests.support.programs import assert_as_numpy, evaluate, lines

N = "n = A([[1, nan, 3], [nan, nan, nan], [2, 6, 4]], 'f4')"
PROGRAMS = f"""
    xp.mean(A([[2, nan], [4, 1]]), where=[True, False])
    m.sum(1, where=m > 1, initial=10), m.prod(where=[True, False], initial=2), m.sum(where=False)
    m.max(0, initial=3.5), m.min(1, where=m > 2, initial=9, keepdims=True), m[:0].max(initial=1)
    m.max(where=m > 1)
    m.sum(where=x > 1)
    m.sum(where=A([1, 0]))
    A([1, 2]).max(initial=-inf)
    A([1, 2]).sum(initial=0.5), A([100, 100], "i1").sum(initial=1000), A([2**62 + 1]).max(initial=0)
    xp.sum(m, 0, out=xp.zeros(2, "i2"), where=m > 1), xp.sum(np.ones(3), where=x > 1)
    (m > 1).all(1, where=[False, True]), m.any(where=False), m.sum(dtype=bool), m.prod(dtype=bool)
    m.mean(0, where=m > 3), m.mean(dtype=int), A([1, 2]).mean(where=True), x[0].mean(where=False)
    xp.full(4, 60000, "f2").mean(where=[True, True, True, False])
    m.var(1, where=m > 1), m.std(0, where=m > 0), m.var(1, ddof=1, where=m > 1, keepdims=True)
    m.var(1, mean=A([[0], [1]], "f4")), A([1, 3]).std(mean=2), m.var(0, ddof=2, mean=0)
    xp.var(m, ddof=1, correction=1)
    xp.ptp(m, 0), xp.ptp(A([-100, 100], "i1")), xp.ptp(m, keepdims=True, out=xp.zeros((1, 1)))
    xp.cumulative_sum(x, out=xp.zeros(4), include_initial=True), xp.cumsum(a=x, out=A([0] * 3))
    {N}; xp.nansum(n, 1), xp.nanprod(n, 0, initial=2), xp.nansum(n, where=n != 3)
    {N}; xp.nanmean(n, 1), xp.nanmean(n, where=n > 2.5, dtype="f8"), xp.nanmean(A([1, 2]))
    {N}; xp.nanvar(n[:2], 1), xp.nanstd(n[:, :2], 0, ddof=1), xp.nanvar(n[0], mean=1)
    xp.nansum([1, 2]), xp.nanvar([1, 3])
    {N}; xp.nanmin(n, 1), xp.nanmin(n, 1, initial=1.5), xp.nanmin(n, where=n > 1, initial=9)
    {N}; xp.nanargmax(n), xp.nanargmin(n, 0, keepdims=True), xp.nanmax(A([1, 2]))
    {N}; xp.nanargmax(n, 1)
    xp.nanargmax(A([nan, -inf])), xp.nanargmin(x[0]), xp.nanargmax(m, -1, A([0, 0]))
    {N}; xp.nanmean(n, dtype=int)
    {N}; xp.nancumsum(n, 1)
    xp.argwhere(m > 1), xp.argwhere(x), xp.argwhere(x[0]), xp.argwhere(m > 9)
    xp.extract(m - 1, m.T), xp.extract([0, 1], x)
    xp.extract([0, 0, 0, 1], x)
    xp.where(x > 1, x)
    xp.array_equal(x, [1, 2, 3]), xp.array_equal(x, m), xp.array_equal(x, None)
    xp.array_equal(x * nan, x * nan), xp.array_equal(x * nan, x * nan, equal_nan=True)
    xp.array_equiv(m * 0, [0, 0]), xp.array_equiv(m, x), xp.array_equal([x, x], [x, x])
    xp.iscomplex(x), xp.isreal(x[0]), xp.isposinf(A([inf, -inf, nan])), xp.isneginf(A([1]))
    xp.fix(A([-1.5, 2.7])), xp.fix(A([3])), xp.sinc(x[0] * 0), xp.real_if_close(x)
    xp.unwrap(A([0, 1, 2, -1, 0]), period=4), xp.unwrap(A([0, 3, 1, 9]), period=5)
    xp.unwrap(m * 100, 250, 0, period=64.0), xp.unwrap(x[:0])
    xp.ediff1d(m, to_begin=9, to_end=[7, 8]), xp.ediff1d(x[:0]), xp.diff(x[0], 0)
    xp.ediff1d(A([1, 2]), to_end=0.5)
    xp.trapezoid(m, [1, 3], axis=0), xp.trapezoid(m, m), xp.trapezoid(A([1, 2]), dx=3)
    xp.clip(a=x, a_min=2, a_max=None), xp.clip(x, max=2), xp.clip(m, 2, 3, order="F").strides
    xp.clip(x, 2, 2.5, out=xp.zeros(3, int), casting="unsafe", where=x > 1)
    x.clip(0, 2, dtype="f8")
    xp.clip(x, 1, 2, out=xp.zeros(3, int))
    xp.clip(x, 1, 2, min=1)
    xp.emath.sqrt(x * x), xp.emath.power(A([2, 4]), -1), xp.emath.power(x, 2)
"""
WITH_BUILDS = """
    z = A([1j, 2, nan], "c8"); xp.iscomplex(z), xp.nansum(z), xp.nanvar(z), xp.nanmean(z)
    xp.real_if_close(A([1 + 1e-15j])), xp.real_if_close(A([1 + 1e-13j]))
    xp.isposinf(A([1j]))
    [xp.signbit(xp.sum(-0.0 * x, initial=k, where=x > 1)) for k in (0.0, -0.0, -0.0, 0.0)]
    xp.nancumprod(A([2, nan, 3])), xp.nanmax(A([nan, -1], "f2")), xp.var(m, dtype="c8")
    xp.emath.sqrt(A([-4, 9], "i1")), xp.emath.log(-x).dtype, xp.emath.arccos(A([2])).dtype
"""


@pytest.mark.parametrize(
    "code",
    [*lines(PROGRAMS), *(pytest.param(x, marks=pytest.mark.slow) for x in lines(WITH_BUILDS))],
)
def test_as_numpy(code):
    assert_as_numpy(code)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_i0_and_sinc(dtype):
    x = np.linspace(-80, 80, 641, dtype=dtype)
    # OpenCL allows exp 3 ulp and sqrt 3, and a series rounds its argument and each of its terms.
    np.testing.assert_allclose(clb.i0(x), np.i0(x.astype(float)), 32 * roundoff(dtype))
    np.testing.assert_allclose(clb.sinc(x), np.sinc(x), 16 * roundoff(dtype))


@pytest.mark.parametrize(
    "code",
    [
        "xp.nanstd(m, where=m > 1, ddof=1)",
        "xp.mean(m.astype(int), 0, where=m > 1)",
        "xp.unwrap(x * 4)",
        "xp.trapezoid(m, m[0])",
        "xp.nanargmin(m, 1)",
    ],
)
def test_on_the_device_without_fp64(code):
    with clb.use_device(disguised(fp64=False)), clb.transfer_guard():
        actual = evaluate(code, clb)
    np.testing.assert_allclose(actual.get(), evaluate(code, np), 8 * roundoff("float32"))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["reduce", "accumulate", "reduceat", "outer", "at"])
def test_examples_of_the_methods(name):
    text = getattr(clb.add, name).__doc__
    examples = doctest.DocTestParser().get_doctest(text, {}, name, None, 0)
    assert doctest.DocTestRunner().run(examples).failed == 0


def test_nan_moments_in_each_schedule(device):
    x = np.arange(6000, dtype="float32").reshape(2, -1) % 7
    x[x == 6] = np.nan
    np.testing.assert_allclose(clb.nanmean(x, 1), np.nanmean(x, 1), 4 * roundoff("float32"))
    expected = np.nanvar(x, 1, float, ddof=1)
    np.testing.assert_allclose(
        clb.nanvar(x, 1, ddof=1), expected, x.shape[1] ** 0.5 * roundoff(x.dtype)
    )
