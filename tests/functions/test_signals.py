"""Convolution, interpolation and polynomials, against NumPy."""

import numpy as np
import pytest

import clblas_py as clb
from tests.support.checks import assert_equal
from tests.support.programs import assert_as_numpy, evaluate, lines

PROGRAMS = """
    xp.interp([10, 15, nan], [0, 10, 20], [1, 7, inf])
    xp.interp(A([-1, 0.3, 1, 2.5, 9]), [0, 1, 1, 3], [5, 6, 1, 0], left=-1, right=x[0])
    xp.interp(A([[nan, 0], [1, 2.0]]).T, [1], [5], -1, 7), xp.interp(1.5, x, x[::-1])
    xp.interp(A([0.5]), [-inf, 1], [2, 2]), xp.interp(A([0.5]), [0, 1], [inf, 1])
    xp.interp(x, [], [])
    xp.interp(x, [], [])
    xp.interp(x, [1, 2], [1])
    xp.interp(x, [1, 2], [1, 2], period=0)
    [xp.convolve(x, v, mode) for v in (x[:2], x[:1]) for mode in ("full", "same", "valid")]
    [xp.correlate(x[:k], x[::-1], mode) for k in (2, 3) for mode in ("full", "same", "valid")]
    xp.convolve(A([1, 2, nan, 4, 5, 6], "f4"), x[:2]), xp.convolve(x, A([inf, 1], "f4"))
    xp.convolve(A([2**60 + 1, -3]), [3, 17]), xp.convolve(A(2), 3)
    a = xp.arange(99) * 2**40; xp.correlate(a, a[3:] + 1), xp.correlate(a[1:] > 0, a > 0)
    xp.convolve(x, [])
    xp.convolve(m, x)
    xp.convolve(x, x, "middle")
    xp.polyval([1, 0, -1], m), xp.polyval(x, 2), xp.polyval(x[:0], x), xp.polyval(m, x[:2])
    xp.polyadd(x, [1]), xp.polysub(2, x), xp.polyder(x), xp.polyder(x, 3), xp.polyder(x, 0)
    xp.polyint(x), xp.polyint(x, 2, k=3), xp.polyint(x, 2, [1, 2]), xp.polyint(x, 0)
    xp.polyint(x, 3, [1, 2])
    xp.polyder(x, -1)
    xp.polymul(A([0, 0, 1, 2], "f4"), x), xp.polymul(x * 0, x)
    xp.polydiv(A([3.0, 5, 2]), [2, 1]), xp.polydiv(A([1, 0, -1]), [1, 1]), xp.polydiv(x[:1], x)
    xp.poly(x), xp.poly(A([1, -1])), xp.poly(A([]))
    xp.poly(xp.ones((2, 3)))
    xp.polyfit(x, x[:2], 1)
    xp.polyfit(x, x, -1)
    xp.fft.fftfreq(5, x[1]), xp.fft.rfftfreq(6, 0.1), xp.fft.fftshift([1, 2, 3])
"""

SLOW_PROGRAMS = """
    xp.correlate([1, 1j], [1.0, 2, 3, 4], "same")
    xp.convolve(A([100, 100], "i1"), A([2, 1], "i1")), xp.convolve(x > 1, x > 2)
    xp.convolve(x.astype("f2"), x.astype("f2")), xp.convolve(A([2**63], "u8"), A([1, 3], "u8"))
    xp.interp(A([-1, 0.5, nan, 3]), [0, 2], [1j, 4], right=2j)
    xp.interp(A([-180, -170, 185, 365]), [190, -190, 350, -350], [5, 10, 3, 4], period=-360)
    xp.poly(A([1j, -1j])), xp.poly(A([1j, 2])), xp.poly(A([[2.0, 0], [0, 4]]))
    xp.poly(A([[1, 2], [0, 4]])), xp.sort(xp.roots([0, 1, -3, 2, 0])).round(12)
    xp.roots([5]), xp.roots(A([2, 1j])), xp.sort(xp.roots(A([1, 0, 4], "f4"))), xp.roots(A([]))
    xp.roots([0, 0])
    xp.roots(m)
    out = xp.zeros(2, "c8"); xp.fft.fft(x[:2], None, -1, None, out); out, xp.fft.ifft2(a=m)
"""


@pytest.mark.parametrize(
    "code",
    lines(PROGRAMS) + [pytest.param(x, marks=pytest.mark.slow) for x in lines(SLOW_PROGRAMS)],
)
def test_as_numpy(code):
    assert_as_numpy(code)


@pytest.mark.parametrize(
    ("n", "m"),
    [(4000, 17), (9, 250), (1100, 1097), pytest.param(2200, 2100, marks=pytest.mark.slow)],
)
def test_convolution_across_tiles_and_chunks(device, n, m):
    rng = np.random.default_rng(n)
    a, v = (rng.integers(-3, 4, size).astype("float32") for size in (2 * n, m))
    mode = "valid" if m > 1000 else "full"
    if m < 1000:
        v[0] = np.inf
    with np.errstate(invalid="ignore"):
        expected = np.convolve(a[::2], v, mode)
    np.testing.assert_array_equal(clb.convolve(clb.asarray(a)[::2], v, mode).get(), expected)


def test_interpolation_in_a_long_table(device):
    knots = np.arange(37.0) * 2
    values, x = knots**2, np.arange(-3, 80, 0.25)
    assert_equal(clb.interp(clb.asarray(x)[::-1], knots, values), np.interp(x[::-1], knots, values))


@pytest.mark.slow
@pytest.mark.parametrize("options", ["", "full=True", "w=t + 1, cov=True", "cov='unscaled'"])
@pytest.mark.parametrize("y", ["xp.cos(t)", "xp.stack([xp.cos(t), t**4], 1)"])
def test_fit(y, options):
    code = f"t = xp.arange(20) / 10; xp.polyfit(t, {y}, 2, {options})"
    results = [evaluate(code, xp) if options else [evaluate(code, xp)] for xp in (clb, np)]
    for actual, expected in zip(*results, strict=True):
        # The design's condition number is below 20, and the covariances take its square.
        tolerance = 20**2 * np.finfo(float).eps * np.abs(expected).max()
        np.testing.assert_allclose(np.asarray(actual), expected, 0, tolerance, strict=True)


def test_nothing_is_interpolated_in_an_empty_table():
    """NumPy does so from 2.5, and raised before."""
    assert clb.interp(clb.empty((0, 2)), [], []).shape == (0, 2)
