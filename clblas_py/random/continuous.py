"""The distributions of one real number that `Generator` and `RandomState` share.

Shared parameters
-----------------
df, dfnum, dfden : float or array_like
    The degrees of freedom, which are positive.
nonc : float or array_like
    The noncentrality, which is not negative.
a, b : float or array_like
    The shape of the distribution. It is positive.
"""

import math
from typing import Any

import numpy as np

from clblas_py.core.array_scalar import scalar_if_0d
from clblas_py.core.manual import documented
from clblas_py.core.methods import package as xp
from clblas_py.random.draw import NOT_NEGATIVE, POSITIVE, Draw, Size, Source


def uniform(draw: Draw, low: Any, high: Any, may_fall: bool) -> Any:
    low, high = draw.real("low", low), draw.real("high", high)
    width, largest = high - low, float(np.finfo(draw.dtype).max)
    draw.require(abs(width) <= largest, f"high - low must be a finite {draw.dtype}", OverflowError)
    if not may_fall:
        draw.require(width >= 0, "high must not be less than low")
    return draw.uniform() * width + low


def standard_gamma(draw: Draw, shape: Any) -> Any:
    return draw.result(draw.sample("gamma", draw.real("shape", shape, NOT_NEGATIVE)))


def _log_chisquare(draw: Draw, df: Any) -> Any:
    """The logarithm of a chi-squared number over its mean. A small `df` makes that underflow."""
    return draw.sample("log_gamma", df / 2, 1.0) - xp.log(draw.on_device(df / 2))


@documented
class Continuous(Source):
    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Size = None) -> Any:
        """Normal numbers, whose mean is `loc` and whose standard deviation is `scale`.

        Examples
        --------
        >>> x = clb.random.default_rng(0).normal([0, 10], 2, (10_000, 2))
        >>> print(abs(x.mean(axis=0)).round(), x.std(axis=0).round())
        [ 0. 10.] [2. 2.]
        """
        draw = self._draw("normal", size)
        loc, scale = draw.real("loc", loc), draw.real("scale", scale, NOT_NEGATIVE)
        return draw.normal() * scale + loc

    def lognormal(self, mean: Any = 0.0, sigma: Any = 1.0, size: Size = None) -> Any:
        """Numbers whose logarithms are normal.

        Parameters
        ----------
        mean, sigma : float or array_like
            The mean and the standard deviation of the logarithms.
        """
        draw = self._draw("lognormal", size)
        mean, sigma = draw.real("mean", mean), draw.real("sigma", sigma, NOT_NEGATIVE)
        return xp.exp(draw.normal() * sigma + mean)

    def exponential(self, scale: Any = 1.0, size: Size = None) -> Any:
        """Exponential numbers, whose mean is `scale`.

        Examples
        --------
        >>> print(clb.random.default_rng(0).exponential(3, 10_000).mean().round())
        3.0
        """
        draw = self._draw("exponential", size)
        scale = draw.real("scale", scale, NOT_NEGATIVE)
        return draw.exponential() * scale

    def laplace(self, loc: Any = 0.0, scale: Any = 1.0, size: Size = None) -> Any:
        """Exponential numbers on either side of `loc`."""
        draw = self._draw("laplace", size)
        loc, scale = draw.real("loc", loc), draw.real("scale", scale, NOT_NEGATIVE)
        u = draw.symmetric()
        return xp.copysign(xp.log1p(-abs(u)), u) * scale + loc

    def logistic(self, loc: Any = 0.0, scale: Any = 1.0, size: Size = None) -> Any:
        """Numbers whose distribution function is the logistic curve."""
        draw = self._draw("logistic", size)
        loc, scale = draw.real("loc", loc), draw.real("scale", scale, NOT_NEGATIVE)
        return 2 * xp.arctanh(draw.symmetric()) * scale + loc

    def gumbel(self, loc: Any = 0.0, scale: Any = 1.0, size: Size = None) -> Any:
        """Numbers from Gumbel's distribution of maxima, whose mode is `loc`."""
        draw = self._draw("gumbel", size)
        loc, scale = draw.real("loc", loc), draw.real("scale", scale, NOT_NEGATIVE)
        return loc - xp.log(draw.exponential()) * scale

    def rayleigh(self, scale: Any = 1.0, size: Size = None) -> Any:
        """The lengths of pairs of normal numbers, whose standard deviation is `scale`."""
        draw = self._draw("rayleigh", size)
        scale = draw.real("scale", scale, NOT_NEGATIVE)
        return xp.sqrt(2 * draw.exponential()) * scale

    def standard_cauchy(self, size: Size = None) -> Any:
        """Numbers from Cauchy's distribution, whose quartiles are -1 and 1."""
        return xp.tan(self._draw("standard_cauchy", size).symmetric() * (math.pi / 2))

    def pareto(self, a: Any, size: Size = None) -> Any:
        """Numbers from Pareto's second distribution: 1 less than those from the classical one."""
        draw = self._draw("pareto", size)
        a = draw.real("a", a, POSITIVE)
        return xp.expm1(draw.exponential() / a)

    def power(self, a: Any, size: Size = None) -> Any:
        """Numbers from 0 to 1 with the density `a * x ** (a - 1)`."""
        draw = self._draw("power", size)
        a = draw.real("a", a, POSITIVE)
        return xp.exp(draw.exponential() / -a)

    def weibull(self, a: Any, size: Size = None) -> Any:
        """Exponential numbers to the power `1 / a`. As in NumPy, an `a` of 0 gives 0."""
        draw = self._draw("weibull", size)
        a = draw.on_device(draw.real("a", a, NOT_NEGATIVE))
        return scalar_if_0d(xp.where(a == 0, 0.0, draw.exponential() ** (1 / a)))

    def triangular(self, left: Any, mode: Any, right: Any, size: Size = None) -> Any:
        """Numbers whose density is a triangle.

        Parameters
        ----------
        left, mode, right : float or array_like
            The places of its corners, in rising order.
        """
        draw = self._draw("triangular", size)
        left, mode = draw.real("left", left), draw.real("mode", mode)
        right = draw.real("right", right)
        is_wrong = (left > mode) | (mode > right) | (left == right)
        draw.require(is_wrong ^ True, "left must be less than right, with mode between them")
        u, width = draw.uniform(), right - left
        rise, fall = (mode - left) / width, (right - mode) / width
        is_rising = u < rise
        distance = xp.sqrt(xp.where(is_rising, u * rise, (1 - u) * fall)) * width
        return scalar_if_0d(xp.where(is_rising, left + distance, right - distance))

    def wald(self, mean: Any, scale: Any, size: Size = None) -> Any:
        """Inverse Gaussian numbers, whose variance is `mean ** 3 / scale`.

        Parameters
        ----------
        mean, scale : float or array_like
            Both are positive.
        """
        draw = self._draw("wald", size)
        mean, scale = draw.real("mean", mean, POSITIVE), draw.real("scale", scale, POSITIVE)
        # Michael, Schucany and Haas choose between two roots, which are the mean times and over
        # this factor.
        y = xp.square(draw.normal()) * (mean / scale / 2)
        factor = 1 + y + xp.sqrt(y) * xp.sqrt(y + 2)
        return mean * xp.where(draw.uniform() * (1 + factor) < 1, factor, 1 / factor)

    def gamma(self, shape: Any, scale: Any = 1.0, size: Size = None) -> Any:
        """Gamma numbers, whose mean is `shape * scale`.

        Examples
        --------
        >>> print(clb.random.default_rng(0).gamma([1, 4], 2, (10_000, 2)).mean(axis=0).round())
        [2. 8.]
        """
        draw = self._draw("gamma", size)
        shape = draw.real("shape", shape, NOT_NEGATIVE)
        scale = draw.real("scale", scale, NOT_NEGATIVE)
        return draw.sample("gamma", shape) * scale

    def beta(self, a: Any, b: Any, size: Size = None) -> Any:
        """Beta numbers from 0 to 1, whose mean is `a / (a + b)`.

        Examples
        --------
        >>> print(clb.random.default_rng(0).beta(1, 4, 10_000).mean().round(1))
        0.2
        """
        draw = self._draw("beta", size)
        return draw.sample("beta", draw.real("a", a, POSITIVE), draw.real("b", b, POSITIVE))

    def chisquare(self, df: Any, size: Size = None) -> Any:
        """Sums of the squares of `df` normal numbers."""
        draw = self._draw("chisquare", size)
        return 2 * draw.sample("gamma", draw.real("df", df, POSITIVE) / 2)

    def noncentral_chisquare(self, df: Any, nonc: Any, size: Size = None) -> Any:
        """Sums of the squares of `df` normal numbers, whose squared means add up to `nonc`."""
        draw = self._draw("noncentral_chisquare", size)
        df, nonc = draw.real("df", df, POSITIVE), draw.real("nonc", nonc, NOT_NEGATIVE)
        return draw.sample("noncentral_chisquare", df, nonc)

    def f(self, dfnum: Any, dfden: Any, size: Size = None) -> Any:
        """Ratios of two chi-squared numbers, each over its degrees of freedom."""
        draw = self._draw("f", size)
        dfnum, dfden = draw.real("dfnum", dfnum, POSITIVE), draw.real("dfden", dfden, POSITIVE)
        return xp.exp(_log_chisquare(draw, dfnum) - _log_chisquare(draw, dfden))

    def noncentral_f(self, dfnum: Any, dfden: Any, nonc: Any, size: Size = None) -> Any:
        """As `f`, with a noncentral numerator."""
        draw = self._draw("noncentral_f", size)
        dfnum, dfden = draw.real("dfnum", dfnum, POSITIVE), draw.real("dfden", dfden, POSITIVE)
        nonc = draw.real("nonc", nonc, NOT_NEGATIVE)
        numerator = draw.sample("noncentral_chisquare", dfnum, nonc) / dfnum
        return xp.exp(xp.log(numerator) - _log_chisquare(draw, dfden))

    def standard_t(self, df: Any, size: Size = None) -> Any:
        """Numbers from Student's t distribution."""
        draw = self._draw("standard_t", size)
        df = draw.real("df", df, POSITIVE)
        return draw.normal() * xp.exp(_log_chisquare(draw, df) * -0.5)

    def vonmises(self, mu: Any, kappa: Any, size: Size = None) -> Any:
        """Angles from -pi to pi, with a density proportional to `exp(kappa * cos(x - mu))`.

        Parameters
        ----------
        mu, kappa : float or array_like
            The mode, and the concentration, which is not negative.
        """
        draw = self._draw("vonmises", size)
        return draw.sample("vonmises", draw.real("mu", mu), draw.real("kappa", kappa, NOT_NEGATIVE))
