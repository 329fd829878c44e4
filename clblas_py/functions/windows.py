"""Window functions.

Shared parameters
-----------------
M : int
    The number of points.

Returns
-------
(M,) Array
    In float64, or float32 on a device without it.
"""

import math
from collections.abc import Callable
from typing import Any

from clblas_py.core.array import Array
from clblas_py.core.manual import documented
from clblas_py.core.selection import DeviceLike
from clblas_py.functions import ufunc_names as xp
from clblas_py.functions.creation import arange, as_values, ones
from clblas_py.functions.elementwise import i0

__all__ = ["bartlett", "blackman", "hamming", "hanning", "kaiser"]


def _window(M: float, device: DeviceLike | None, formula: Callable[[Any, float], Any]) -> Any:
    """The formula takes places that run from `-end` to `end`, and `end`."""
    if (end := float(M) - 1) <= 0:
        return ones(int(end == 0), device=device)
    return formula(arange(-end, end + 1, 2, device=device), end)


def _cosine(places: Any, end: float, turns: int = 1) -> Any:
    return xp.cos(turns * math.pi * places / end)


@documented
def hanning(M: int, *, device: DeviceLike | None = None) -> Any:
    """Hann's window, a cosine that ends at zero."""
    return _window(M, device, lambda *at: 0.5 + 0.5 * _cosine(*at))


@documented
def hamming(M: int, *, device: DeviceLike | None = None) -> Any:
    """Hamming's window, a cosine that ends at 0.08."""
    return _window(M, device, lambda *at: 0.54 + 0.46 * _cosine(*at))


@documented
def blackman(M: int, *, device: DeviceLike | None = None) -> Any:
    """Blackman's window, a sum of two cosines."""
    return _window(
        M, device, lambda n, end: 0.42 + 0.5 * _cosine(n, end) + 0.08 * _cosine(n, end, 2)
    )


@documented
def bartlett(M: int, *, device: DeviceLike | None = None) -> Any:
    """Bartlett's window, a triangle that ends at zero."""
    return _window(M, device, lambda n, end: 1 - abs(n) / end)


@documented
def kaiser(M: int, beta: float, *, device: DeviceLike | None = None) -> Any:
    """Kaiser's window, made of a Bessel function.

    Parameters
    ----------
    beta : float
        A larger one gives a narrower window, and 0 a flat one.
    """

    def formula(places: Array, end: float) -> Any:
        peak = as_values("kaiser", beta, places)
        return i0(peak * xp.sqrt(1 - (places / end) ** 2)) / i0(peak)

    return _window(M, device, formula)
