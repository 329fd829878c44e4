"""Users' host data as NumPy arrays."""

from numbers import Real
from typing import Any

import numpy as np

from clblas_py.runtime.dtypes import C_NAMES, DType, require_conversion
from clblas_py.runtime.memory.view import HostArray

# Test `value.__class__` against these. Unlike `type`, it sees through a recording's Variable.
PYTHON_NUMBERS = frozenset({bool, int, float, complex})
NUMBERS = PYTHON_NUMBERS | {dtype.type for dtype in C_NAMES}


def as_host_array(routine: str, name: str, value: Any, dtype: DType | None = None) -> HostArray:
    """`value` as a plain NumPy array of numbers, with no copy if it is one.

    If it is to become `dtype`, Python's numbers go straight there: they lose no bits on the way,
    and an integer that doesn't fit raises `OverflowError`.
    """
    if type(value) is not np.ndarray and np.ma.is_masked(value):
        raise TypeError(f"{routine}: {name} has masked elements; replace them with filled() first")
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{routine}: {name} is not a rectangular array: {error}") from None
    if dtype is not None:
        require_conversion(array.dtype, dtype, routine, name)
        has_large_integers = array.dtype == object and all(isinstance(x, Real) for x in array.flat)
        if not has_own_dtype(value) and (array.dtype.kind in "iuf" or has_large_integers):
            return np.array(value, dtype)
    if array.dtype.kind not in "biufc":
        raise TypeError(
            f"{routine}: {name} must hold numbers, got {type(value).__name__} of {array.dtype}"
        )
    return array


def converted(array: HostArray, dtype: DType) -> HostArray:
    """`array` in `dtype`. An axis that only repeats an element is not written out."""
    if array.dtype == dtype:
        return array
    return np.broadcast_to(distinct(array).astype(dtype), array.shape)


def distinct(array: HostArray) -> HostArray:
    """With length 1 along each axis that only repeats an element."""
    return array[(*(slice(None) if step else slice(1) for step in array.strides), ...)]


def has_own_dtype(value: Any) -> bool:
    """False for Python's numbers and sequences, whose precision is only a default."""
    return value.__class__ not in PYTHON_NUMBERS and not isinstance(value, list | tuple | range)


def repeats_elements(array: HostArray) -> bool:
    """Whether two indices may mean the same memory, as after broadcasting."""
    axes = sorted(
        (abs(step), n) for step, n in zip(array.strides, array.shape, strict=True) if n > 1
    )
    reach = array.itemsize
    for step, n in axes:
        if step < reach:
            return array.size > 0
        reach += step * (n - 1)
    return False
