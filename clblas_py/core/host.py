"""Users' host data as NumPy arrays."""

from collections.abc import Iterator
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
    if type(value) is not np.ndarray and any(map(np.ma.is_masked, array_likes(value))):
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


def array_likes(value: Any) -> Iterator[Any]:
    """The value itself, or whatever a nested list holds besides numbers."""
    if not isinstance(value, list | tuple):
        yield value
    elif not {*map(type, value)} <= NUMBERS:
        for item in value:
            yield from array_likes(item)


def require_plain_data(routine: str, name: str, value: Any, *, takes_labels: bool = False) -> None:
    """Refuse a class that gives its numbers a meaning, such as units, a mask or labels.

    With `takes_labels`, NumPy's function takes the bare numbers of a class that only overrides
    ufuncs, as pandas's do.
    """
    for each in () if type(value) is np.ndarray else array_likes(value):
        kind = type(each)
        if kind.__module__.startswith("clblas_py.") or kind in NUMBERS:
            continue
        minds_ufuncs = _overrides(kind, "__array_ufunc__") and each is value
        if (
            isinstance(each, np.matrix | np.ma.MaskedArray)
            or _overrides(kind, "__array_function__")
            or (minds_ufuncs and not takes_labels)
            or is_sparse(each)
        ):
            raise TypeError(
                f"{routine}: {name} is or holds a {kind.__name__}, whose own rules would be lost; "
                "if its bare numbers are meant, pass those as an ndarray or an Array"
            )


def _overrides(kind: type, protocol: str) -> bool:
    return getattr(kind, protocol, None) not in (None, getattr(np.ndarray, protocol))


def is_sparse(value: Any) -> bool:
    """Whether it is one of SciPy's sparse arrays, which copy the other operand to the host."""
    return type(value).__module__.startswith("scipy.sparse._")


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


def is_python_data(value: Any) -> bool:
    """Whether it is a number, or holds nothing but numbers. What is made of it is an Array."""
    return all(x.__class__ in NUMBERS or type(x) is range for x in array_likes(value))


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
