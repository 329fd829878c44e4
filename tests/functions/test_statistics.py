"""Averages, quantiles, histograms, sorts and sets, against NumPy."""

import numpy as np
import pytest

import clblas_py as clb
from tests.conftest import disguised
from tests.support.checks import assert_equal
from tests.support.programs import assert_as_numpy, assert_same, evaluate, lines

PROGRAMS = """
    xp.average(m, 1, [1, 3], True), xp.average(m, returned=True), xp.average(m, 0, m, keepdims=True)
    xp.average(A([[1, 2, 3], [4, 5, 6]]), (1, 0), A([[1, 0], [2, 1], [0, 4]]))
    xp.average(m, weights=[1, 2])
    xp.average(m, 0, [1, 2, 3])
    xp.cov(m), xp.cov(x), xp.cov(m, m, rowvar=False, bias=True), xp.cov(x, x[::-1], dtype="f4")
    xp.cov(m, fweights=[1, 3], ddof=0), xp.cov(m, aweights=[2, 2]), xp.cov(m[:0])
    xp.cov(m, fweights=[1, 0.5])
    xp.cov(m, aweights=[1, -1])
    xp.corrcoef(x), xp.corrcoef(x, x[::-1])
    xp.median(m, 0, None, True, True), xp.nanmedian(A([[1, nan, 4], [3, 1, 2]], "f4"), 1)
    xp.nanquantile(A([[1, nan, 4], [3, 1, 2]], "f4"), [[0.25], [1]], 1, keepdims=True)
    a = A([[nan, nan], [1, nan]], "f4"); xp.nanmedian(a, 1), xp.nanquantile(a, [0.5], 0)
    xp.percentile(x, 50, out=xp.zeros(1, "f4")), xp.nanmedian(m[:0], 0)
    xp.nanpercentile(A([1, nan, 4], "f4"), 30), xp.quantile(x, 0.3), xp.nanquantile(x, [0, 1])
    xp.quantile(x, [0, 0.25, 0.26, 1], method="inverted_cdf", weights=[0, 1, 3])
    xp.nanquantile(A([[1, nan, 4]], "f4"), 0.5, 1, method="inverted_cdf", weights=[1, 9, 2])
    xp.quantile(x, 0.5, method="inverted_cdf", weights=[0, 0, 0])
    xp.quantile(x, 0.5, weights=[1, 1, 1])
    xp.histogram(x, 2, (x.min(), x.max() + 1)), xp.histogram_bin_edges(x, "sturges")
    xp.histogram(x, "auto", weights=x)
    xp.histogram2d(x, x[::-1], (2, [0, 1, 3])), xp.histogramdd(m, 2, density=True)
    xp.histogramdd([A([0, inf, nan], "f4"), x], [[-inf, 1, inf], 1], [None, (0, 4)])
    xp.histogramdd(m, [1, 2, 3])
    xp.digitize(m, x), xp.digitize(m, x[::-1], True), xp.digitize(x[0], x[:0])
    xp.digitize(x, [1, 3, 2])
    xp.lexsort([x, x > 9]), xp.lexsort(m[:, ::-1]), xp.lexsort((m, -m), 0), xp.sort_complex(-x)
    xp.sort(a=x, kind="stable", order=None), xp.unique(ar=x, sorted=True)
    xp.sort(x, order="name")
    xp.sort(x, kind="bubble")
    xp.partition(x, 1, kind="quick")
    xp.isin(m, x), xp.isin(x, x[:0], invert=True), xp.isin(A([nan, -0.0], "f4"), A([0, nan], "f4"))
    xp.intersect1d(m, x[::-1], return_indices=True), xp.union1d(m, -x), xp.setxor1d(m, x - 1)
    xp.setdiff1d(m, x), xp.setdiff1d(x[::-1], x[:1], True), xp.setxor1d(x[:0], x[:0])
"""

SLOW_PROGRAMS = """
    xp.isin(A([2**63 - 1, -1]), A([2**63, 2**64 - 1], "u8")), xp.isin(A([1j, 2]), [2, nan])
    xp.histogram(x, 2, weights=x * 1j), xp.histogram2d(x, x, 2, weights=[1, 2, 3])
    xp.histogramdd(A([[0], [255]], "u1"), [[-5, 0, 300, 400]]), xp.histogramdd([1, 2, 2], 2)
    xp.cov(A([[1j, -1j], [2, 0]])), xp.nanmedian(A([1j, nan, 3])), xp.nanmedian(A([6e4] * 2, "f2"))
"""

METHODS = """linear lower higher nearest midpoint inverted_cdf averaged_inverted_cdf hazen weibull
    closest_observation interpolated_inverted_cdf median_unbiased normal_unbiased"""


@pytest.mark.filterwarnings("ignore:(All-NaN|Mean of empty) slice")
@pytest.mark.parametrize(
    "code",
    lines(PROGRAMS) + [pytest.param(x, marks=pytest.mark.slow) for x in lines(SLOW_PROGRAMS)],
)
def test_as_numpy(code):
    assert_as_numpy(code)


@pytest.mark.parametrize("method", METHODS.split())
def test_each_method_of_quantiles(method):
    data = np.random.default_rng(0).random((10, 10), "float32")
    gaps = np.where(np.tri(10, k=-1, dtype=bool), np.nan, data)
    for q in (np.arange(41) / 40, 0.3, [0, 1]):
        for function, a in ((np.quantile, data), (np.nanquantile, gaps)):
            with clb.transfer_guard():
                actual = function(clb.asarray(a), q, 1, method=method)
            assert_same(actual, function(a, q, 1, method=method))


@pytest.mark.parametrize("bins", ["auto", "fd", "doane", "scott", "stone", "rice", "sqrt"])
def test_each_estimator_of_bins(bins):
    data = np.random.default_rng(0).gamma(2, size=500).astype("float32")
    for limits in (None, (1, 4)):
        with clb.transfer_guard():
            actual = clb.histogram(clb.asarray(data), bins, limits)
        assert_same(actual, np.histogram(data, bins, limits))


def test_weights_that_sum_to_zero():
    with pytest.raises(ZeroDivisionError):
        evaluate("xp.average(x, weights=[1, 0, -1])", clb)


def test_membership(device):
    values = np.arange(300, dtype="float32")
    assert_equal(clb.isin(clb.asarray(values), values[:200:7]), np.isin(values, values[:200:7]))


@pytest.mark.slow
def test_integers_are_not_rounded_without_float64():
    with clb.use_device(disguised(fp64=False)):
        found = clb.isin(clb.asarray([2**24, 2**24 + 1]), np.float32([2**24, 0.5]))
    assert found.tolist() == [True, False]
