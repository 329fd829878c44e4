"""The distributions of one integer that `Generator` and `RandomState` share.

Shared parameters
-----------------
p : float or array_like
    The probability of success in each trial.

Returns
-------
Array
    Of int64, on the generator's device. The module's own functions use the current device.
"""

import math
from typing import Any

import numpy as np

from clblas_py.core.array import Array, first_array
from clblas_py.core.array_scalar import scalar_if_0d
from clblas_py.core.host import NUMBERS, require_plain_data
from clblas_py.core.manual import documented
from clblas_py.core.methods import package as xp
from clblas_py.random.draw import PROBABILITY, Draw, Rule, Size, Source
from clblas_py.runtime.dtypes import INT64, DType
from clblas_py.runtime.programs.variables import sample

_LARGEST = 2**63 - 1
_LARGEST_MEAN = _LARGEST - 10 * math.sqrt(_LARGEST)  # Poisson's numbers then fit int64.
_POSSIBLE = Rule("be above 0, and at most 1", lambda p: (p > 0) & (p <= 1))


def integers(draw: Draw, low: Any, high: Any, dtype: Any, endpoint: bool) -> Any:
    dtype, past = np.dtype(dtype), int(not endpoint)
    if dtype.kind not in "biu":
        raise TypeError(f"{draw.name}: dtype must be an integer, got {dtype}")
    if not dtype.isnative:
        raise ValueError(f"{draw.name}: dtype must have the machine's byte order, got {dtype}")
    low, high = (_exact(draw, x) for x in ((0, low) if high is None else (low, high)))
    if 0 in draw.shape:
        return xp.empty(draw.shape, dtype, device=draw.device)
    least, most = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    message = f"the range must not be empty, and must fit {dtype}"
    if isinstance(low, int) and isinstance(high, int):
        span = range(low, high + 1 - past)
        draw.require(least <= low < span.stop <= most + 1, f"{message}, got {span}")
        return scalar_if_0d(draw.stream.generate("integer", draw.shape, dtype, span))
    for bound, shift in ((low, 0), (high, past)):
        draw.include(np.shape(bound))
        draw.require((bound >= least + shift) & (bound <= most + shift), message)
    wide = dtype if dtype == np.uint64 else INT64
    first, last = _less(draw, low, 0, wide), _less(draw, high, past, wide)
    draw.require(first <= last, message)
    return draw.sample("integer", first, last).astype(dtype, copy=False)


def _exact(draw: Draw, bound: Any) -> Any:
    """A bound as integers, which on the host may be too large for any dtype."""
    if type(sample(bound)) in NUMBERS:
        return int(bound)
    if first_array([bound]) is not None or np.asarray(bound).dtype.kind in "biu":
        bound = draw.data("a bound", bound)
        return bound if bound.dtype.kind in "iu" else bound.astype(INT64)
    require_plain_data(draw.name, "a bound", bound)
    return np.frompyfunc(math.trunc, 1, 1)(np.array(bound, object))


def _less(draw: Draw, bound: Any, amount: int, dtype: DType) -> Any:
    """`bound - amount` as an Array. Only the difference is sure to fit the dtype."""
    if isinstance(bound, Array) or (isinstance(bound, np.ndarray) and bound.dtype != object):
        return xp.asarray(bound, device=draw.device).astype(dtype) - amount
    return xp.asarray(np.array(bound - amount, dtype), device=draw.device)


def hypergeometric(draw: Draw, ngood: Any, nbad: Any, nsample: Any, fewest: int, most: int) -> Any:
    """The sample has at least `fewest` items, and each kind at most `most`."""
    limit = Rule(f"be at most {most}", lambda n: n <= most)
    ngood, nbad = draw.count("ngood", ngood, limit), draw.count("nbad", nbad, limit)
    nsample = draw.count("nsample", nsample)
    is_possible = (nsample >= fewest) & (nsample <= ngood + nbad)
    draw.require(is_possible, f"nsample must be from {fewest} to ngood + nbad")
    return draw.sample("hypergeometric", ngood, nbad, nsample)


@documented
class Discrete(Source):
    def binomial(self, n: Any, p: Any, size: Size = None) -> Any:
        """The counts of successes in `n` trials.

        Parameters
        ----------
        n : int or array_like
            The count of trials.

        Examples
        --------
        >>> print(clb.random.default_rng(0).binomial(10, [0, 0.3, 1], (999, 3)).mean(0).round())
        [ 0.  3. 10.]
        """
        draw = self._draw("binomial", size)
        n, p = draw.count("n", n), draw.real("p", p, PROBABILITY)
        return draw.sample("binomial", n, p, 1 - p)

    def negative_binomial(self, n: Any, p: Any, size: Size = None) -> Any:
        """The counts of failures before `n` successes.

        Parameters
        ----------
        n : float or array_like
            The count of successes, which is positive and need not be whole.
        """
        draw = self._draw("negative_binomial", size)
        n, p = draw.real("n", n, Rule("be positive", lambda n: n > 0)), draw.real("p", p, _POSSIBLE)
        odds = (1 - p) / p
        is_too_large = odds * (n + 10 * n**0.5) > _LARGEST_MEAN
        draw.require(is_too_large ^ True, "n is too large or p too small for the counts to fit")
        return draw.sample("poisson", draw.sample("gamma", n) * odds)

    def poisson(self, lam: Any = 1.0, size: Size = None) -> Any:
        """The counts of independent events.

        Parameters
        ----------
        lam : float or array_like
            The mean.

        Examples
        --------
        >>> print(clb.random.default_rng(0).poisson([2, 50], (10_000, 2)).mean(axis=0).round())
        [ 2. 50.]
        """
        draw = self._draw("poisson", size)
        fits = Rule("be from 0 to 9.2e18", lambda lam: (lam >= 0) & (lam <= _LARGEST_MEAN))
        return draw.sample("poisson", draw.real("lam", lam, fits))

    def geometric(self, p: Any, size: Size = None) -> Any:
        """The counts of trials up to the first success, or the largest int64 if that is less."""
        draw = self._draw("geometric", size)
        rate = -xp.log1p(draw.on_device(-draw.real("p", p, _POSSIBLE)))
        failures = draw.exponential() / rate
        return scalar_if_0d(xp.where(failures < 2.0**63, failures.astype(INT64) + 1, _LARGEST))

    def logseries(self, p: Any, size: Size = None) -> Any:
        """Positive integers k, with probabilities proportional to `p ** k / k`.

        Parameters
        ----------
        p : float or array_like
            It is at least 0, and below 1.
        """
        draw = self._draw("logseries", size)
        p = draw.real("p", p, Rule("be at least 0, and below 1", lambda p: (p >= 0) & (p < 1)))
        return draw.sample("logseries", p, 1 - p)

    def zipf(self, a: Any, size: Size = None) -> Any:
        """Positive integers k that fit int64, with probabilities proportional to `k ** -a`.

        Parameters
        ----------
        a : float or array_like
            The exponent, which is above 1.
        """
        draw = self._draw("zipf", size)
        return draw.sample("zipf", draw.real("a", a, Rule("be above 1", lambda a: a > 1)) - 1)
