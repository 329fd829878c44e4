"""Convolution, correlation and interpolation of vectors.

Shared parameters
-----------------
a, v : array_like
    Two vectors that are not empty.
mode : {"full", "same", "valid"}
    Whether the result has every shift at which the vectors overlap, the length of the longer one,
    or only the shifts at which they overlap wholly.
"""

from typing import Any, Literal

import numpy as np

from clblas_py.core import promotion
from clblas_py.core.array import Array
from clblas_py.core.array_scalar import scalar_if_0d
from clblas_py.core.routine import routine
from clblas_py.functions.creation import asarray, empty
from clblas_py.functions.indexing import take_unchecked
from clblas_py.functions.manipulation import concatenate
from clblas_py.functions.searching import where
from clblas_py.functions.sorting import sorted_with_order
from clblas_py.functions.views import sliding_window_view
from clblas_py.ops import signal
from clblas_py.runtime.dtypes import INT64, complex_of, require_conversion, working

__all__ = ["convolve", "correlate", "interp"]

Mode = Literal["full", "same", "valid"]
_MODES = ("valid", "same", "full")  # NumPy also takes their places here.
_FEW_OUTPUTS = 64  # So few would leave most of the kernel's tile idle, so they are dot products.


@routine
def convolve(a: Array, v: Array, mode: Mode = "full") -> Array:
    """The convolution of two vectors, by direct sums. Integers are exact, and a NaN stays local.

    For two long vectors of floats, `fft.convolve` is faster.

    Examples
    --------
    >>> print(clb.convolve(clb.asarray([1, 2, 3]), [1, 10]))
    [ 1 12 23 30]
    """
    return _convolved(*_vectors("convolve", a, v), mode, leans_right=False)


@routine
def correlate(a: Array, v: Array, mode: Mode = "valid") -> Array:
    """The sums of ``a[n + k] * conj(v[n])`` over n, for each shift k. They are direct sums.

    Examples
    --------
    >>> print(clb.correlate(clb.asarray([1, 2, 3]), [1, 10]))
    [21 32]
    """
    a, v = _vectors("correlate", a, v)
    mirrored = (v.conj() if v.dtype.kind == "c" else v)[::-1]
    return _convolved(a, mirrored, mode, leans_right=len(v) > len(a))


def _vectors(routine: str, a: Array, v: Array) -> tuple[Array, Array]:
    least_rank = int(routine == "correlate")
    if not all(x.size and least_rank <= x.ndim <= 1 for x in (a, v)):
        raise ValueError(
            f"{routine}: a and v must be vectors that are not empty, got {a.shape} and {v.shape}"
        )
    return a.reshape(-1), v.reshape(-1)


def _convolved(a: Array, v: Array, mode: Any, leans_right: bool) -> Array:
    """`leans_right` decides where "same" can't be centred exactly."""
    if mode not in (*_MODES, 0, 1, 2):
        error = ValueError if isinstance(mode, str | int) else TypeError
        raise error(f"mode must be 'full', 'same' or 'valid', got {mode!r}")
    dtype = promotion.common(a.device, a.dtype, v.dtype)
    work = np.dtype(np.int32) if dtype.kind in "biu" and dtype.itemsize < 4 else working(dtype)
    long, short = (x.astype(work, copy=False) for x in ((a, v) if len(a) >= len(v) else (v, a)))
    n, m = len(long), len(short)
    stretches = (m - 1, n - m + 1), ((m - 1 + leans_right) // 2, n), (0, n + m - 1)
    start, count = stretches[_MODES.index(mode) if mode in _MODES else mode]
    if count == n - m + 1 <= _FEW_OUTPUTS < m:
        return (sliding_window_view(long, m) @ short[::-1]).astype(dtype, copy=False)
    rows = Array(signal.convolve(long._view, short._view, start, count))
    return (rows[0] if len(rows) == 1 else rows.sum(0)).astype(dtype, copy=False)


@routine
def interp(
    x: Array,
    xp: Array,
    fp: Array,
    left: Array | None = None,
    right: Array | None = None,
    period: Any = None,
) -> Array:
    """The values at `x` of the straight lines between the points (`xp`, `fp`).

    Parameters
    ----------
    xp : (n,) array_like
        The abscissas. Without a period they must rise, which is not checked.
    fp : (n,) array_like
        The ordinates, real or complex. The result has their kind, in double precision.
    left, right : scalar, optional
        The values before the first point and after the last, by default those of the two points.
    period : float, optional
        The period of the abscissas. With it, `left` and `right` are ignored.

    Examples
    --------
    >>> print(clb.interp(clb.asarray([-1, 1, 3]), [0, 2, 4], [0, 10, 0]))
    [0. 5. 5.]
    """
    if xp.ndim != 1 or xp.shape != fp.shape or (x.size and not xp.size):
        raise ValueError(
            f"interp: xp and fp must be vectors of one length, at least 1, got {xp.shape} and "
            f"{fp.shape}"
        )
    real = x.device.default_float
    dtype = complex_of(real) if fp.dtype.kind == "c" else real
    require_conversion(x.dtype, real, "interp", "x")
    if not x.size:
        return empty(x.shape, dtype, device=x.device)
    if not x.device.specs.fp64 and period is None and {x.dtype.kind, xp.dtype.kind} <= {*"iu"}:
        origin = xp[0].astype(INT64)  # float32 would round timestamps, but not their distances.
        x, xp = asarray(x.astype(INT64) - origin), xp.astype(INT64) - origin
    xp, fp = xp.astype(real, copy=False), fp.astype(dtype, copy=False)
    if period is not None:
        if period == 0:
            raise ValueError("interp: period must not be zero")
        period, left, right = abs(period), None, None
        x = x.astype(real, copy=False) % period
        xp, order = sorted_with_order(xp % period, 0)
        fp = take_unchecked(fp, 0, order)
        xp, fp = concatenate([xp[-1:] - period, xp, xp[:1] + period]), _wrapped(fp)
    if any(end is not None and end.size != 1 for end in (left, right)):
        raise TypeError("interp: left and right must be scalars")
    table = (
        fp,
        fp[:1] if left is None else asarray(left, dtype),
        fp[-1:] if right is None else asarray(right, dtype),
    )

    def of_part(part: str) -> Array:
        views = (getattr(each, part)._view for each in table)
        return Array(signal.interpolate(x.reshape(-1)._view, xp._view, *views)).reshape(x.shape)

    if dtype == real:
        return scalar_if_0d(of_part("real"))
    result = empty(x.shape, dtype, device=x.device)
    result.real = of_part("real")
    result.imag = where(x == x, of_part("imag"), 0) if len(xp) > 1 else of_part("imag")
    return scalar_if_0d(result)


def _wrapped(x: Array) -> Array:
    return concatenate([x[-1:], x, x[:1]])
