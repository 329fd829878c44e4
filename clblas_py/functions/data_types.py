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
from clblas_py.functions.composing import Order
from clblas_py.functions.creation import array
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
def can_cast(from_: Any, to: DTypeLike, casting: Any = "safe") -> bool:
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
def result_type(*arrays_and_dtypes: Any) -> DType:
    """The dtype that operands promote to, as `numpy.result_type`.

    Parameters
    ----------
    arrays_and_dtypes : dtypes, arrays or numbers
        At least one. Python's numbers have no precision of their own.

    Returns
    -------
    dtype
        NumPy's.
    """
    return np.result_type(*map(_plain, arrays_and_dtypes))


class FloatInfo(NamedTuple):
    bits: int
    eps: float
    min: float
    max: float
    smallest_normal: float
    tiny: float
    dtype: DType
    epsneg: float
    resolution: float
    smallest_subnormal: float
    precision: int
    nmant: int
    nexp: int
    iexp: int
    machep: int
    negep: int
    minexp: int
    maxexp: int


@documented
def finfo(dtype: Any) -> FloatInfo:
    """The limits of a float or complex dtype, as Python's numbers.

    Parameters
    ----------
    dtype : <type>

    Returns
    -------
    named tuple
        It has the attributes of `numpy.finfo`, such as `eps`, `max`, `tiny` and the real `dtype`.
    """
    info = np.finfo(np.result_type(_plain(dtype)))
    values = (getattr(info, name) for name in FloatInfo._fields)
    return FloatInfo._make(x.item() if isinstance(x, np.generic) else x for x in values)


@documented
def iinfo(int_type: Any) -> "np.iinfo[Any]":
    """The limits of an integer dtype.

    Parameters
    ----------
    int_type : <type>

    Returns
    -------
    numpy.iinfo
        It has `bits`, `min` and `max`.
    """
    return np.iinfo(np.result_type(_plain(int_type)))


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
def copy(a: Array, order: Order = "K", subok: bool = False) -> Array:
    """A copy, by default with the same order of axes in memory.

    Parameters
    ----------
    order : {"K", "A", "C", "F"}
        The order in memory. "A" is "F" if `a` is contiguous in only that order, and else "C".
    subok : bool
        It has no effect.
    """
    return array(a, order=order)


converted = replayed(lambda x, dtype: Array(elementwise.duplicate(x._view, dtype)), operands=())
in_c_order = replayed(lambda x: Array(elementwise.in_c_order(x._view)), operands=())
