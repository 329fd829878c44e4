"""Conversions, and questions about dtypes. Those take an Array in a dtype's place.

Shared parameters
-----------------
type : dtype or Array
    The dtype, or an array that has it.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from clblas_py.core.array import Array
from clblas_py.core.manual import documented
from clblas_py.core.replay import replayed
from clblas_py.core.routine import routine
from clblas_py.core.selection import DeviceLike
from clblas_py.functions.creation import asarray
from clblas_py.ops import elementwise
from clblas_py.runtime.dtypes import DType
from clblas_py.runtime.programs.variables import sample

__all__ = ["astype", "can_cast", "copy", "finfo", "iinfo", "isdtype", "result_type"]


def _plain(value: Any) -> Any:
    return value.dtype if isinstance(value, Array) else sample(value)


@routine
def astype(
    x: Array, dtype: DTypeLike, /, *, copy: bool = True, device: DeviceLike | None = None
) -> Array:
    """The elements converted to a dtype, as `Array.astype`.

    Parameters
    ----------
    dtype : dtype
        That of the result. Complex never becomes real.
    copy : bool
        If False, an Array that already has the dtype and the device is returned itself.
    """
    converted = x.astype(dtype, copy=copy)
    return converted if device is None else converted.to_device(device)


@documented
def can_cast(from_: Any, to: DTypeLike, /, casting: Any = "safe") -> bool:
    """Whether one dtype can be converted to another, as `numpy.can_cast`.

    Parameters
    ----------
    from_, to : <type>
    casting : {"no", "equiv", "safe", "same_kind", "unsafe"}
        Which conversions count.

    Returns
    -------
    bool
        True if the rule allows it.
    """
    return np.can_cast(_plain(from_), to, casting)


@documented
def result_type(*values: Any) -> DType:
    """The dtype that operands promote to, as `numpy.result_type`.

    Parameters
    ----------
    values : dtypes, arrays or numbers
        At least one. Python's numbers have no precision of their own.

    Returns
    -------
    dtype
        NumPy's.
    """
    return np.result_type(*map(_plain, values))


class FloatInfo(NamedTuple):
    bits: int
    eps: float
    min: float
    max: float
    smallest_normal: float
    tiny: float
    dtype: DType


@documented
def finfo(type: Any, /) -> FloatInfo:
    """The limits of a float or complex dtype, as Python's numbers.

    Returns
    -------
    named tuple
        It has `bits`, `eps`, `min`, `max`, `smallest_normal` or `tiny`, and the real `dtype`.
    """
    info = np.finfo(np.result_type(_plain(type)))
    limits = (info.eps, info.min, info.max, info.tiny, info.tiny)
    return FloatInfo._make((info.bits, *map(float, limits), info.dtype))


@documented
def iinfo(type: Any, /) -> "np.iinfo[Any]":
    """The limits of an integer dtype.

    Returns
    -------
    numpy.iinfo
        It has `bits`, `min` and `max`.
    """
    return np.iinfo(np.result_type(_plain(type)))


@documented
def isdtype(dtype: DTypeLike, kind: Any) -> bool:
    """Whether a dtype is of a kind, as `numpy.isdtype`.

    Parameters
    ----------
    dtype : dtype
        The one to test.
    kind : dtype, str or tuple of them
        A dtype, or "bool", "signed integer", "unsigned integer", "integral", "real floating",
        "complex floating" or "numeric".

    Returns
    -------
    bool
        True if it is of any of them.
    """
    return np.isdtype(np.dtype(dtype), kind)


@routine
def copy(x: Array, /) -> Array:
    """A copy with the same order of axes in memory."""
    return asarray(x, copy=True)


converted = replayed(lambda x, dtype: Array(elementwise.duplicate(x._view, dtype)), operands=())
in_c_order = replayed(lambda x: Array(elementwise.in_c_order(x._view)), operands=())
