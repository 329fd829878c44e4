"""Functions that turn complex if any argument lies outside their real domain, as `numpy.emath`.

The dtype of a result depends on the data, so a call on real numbers waits for the device.
"""

from typing import Any

from clblas_py.core import promotion
from clblas_py.core.array import Array
from clblas_py.core.routine import routine
from clblas_py.functions import ufunc_names as xp
from clblas_py.runtime.dtypes import COMPLEX64, COMPLEX128

__all__ = ["arccos", "arcsin", "arctanh", "log", "log2", "log10", "logn", "power", "sqrt"]


def _as_complex(x: Array) -> Array:
    is_single = x.dtype.name in ("float32", "int8", "uint8", "int16", "uint16")
    return x.astype(promotion.common(x.device, COMPLEX64 if is_single else COMPLEX128))


def _complex_if_negative(x: Array) -> Array:
    return _as_complex(x) if x.dtype.kind in "if" and (x < 0).any() else x


def _complex_if_beyond_one(x: Array) -> Array:
    return _as_complex(x) if x.dtype.kind in "iuf" and (abs(x) > 1).any() else x


@routine
def sqrt(x: Array) -> Any:
    """The square root, which is complex if any number is negative.

    Examples
    --------
    >>> print(clb.emath.sqrt(clb.asarray([-4, 9])))
    [0.+2.j 3.+0.j]
    """
    return xp.sqrt(_complex_if_negative(x))


@routine
def log(x: Array) -> Any:
    """The natural logarithm, which is complex if any number is negative."""
    return xp.log(_complex_if_negative(x))


@routine
def log2(x: Array) -> Any:
    """The logarithm to the base 2, which is complex if any number is negative."""
    return xp.log2(_complex_if_negative(x))


@routine
def log10(x: Array) -> Any:
    """The logarithm to the base 10, which is complex if any number is negative."""
    return xp.log10(_complex_if_negative(x))


@routine
def logn(n: Array, x: Array) -> Any:
    """The logarithm to any base, which is complex if any number is negative.

    Parameters
    ----------
    n : array_like
        The base.
    """
    return log(x) / log(n)


@routine
def power(x: Array, p: Array) -> Any:
    """`x ** p`, which is complex if any base is negative.

    Parameters
    ----------
    p : array_like
        The exponent. Integers count as floats if any is negative.
    """
    return xp.power(
        _complex_if_negative(x), p * 1.0 if p.dtype.kind == "i" and (p < 0).any() else p
    )


@routine
def arccos(x: Array) -> Any:
    """The inverse cosine, which is complex if any number lies beyond -1 or 1."""
    return xp.arccos(_complex_if_beyond_one(x))


@routine
def arcsin(x: Array) -> Any:
    """The inverse sine, which is complex if any number lies beyond -1 or 1."""
    return xp.arcsin(_complex_if_beyond_one(x))


@routine
def arctanh(x: Array) -> Any:
    """The inverse hyperbolic tangent, which is complex if any number lies beyond -1 or 1."""
    return xp.arctanh(_complex_if_beyond_one(x))
