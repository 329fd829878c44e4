"""The classes by which programs tell NumPy's arrays and ufuncs. Each also covers ours."""

from types import GenericAlias
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from clblas_py.core.array import Array
from clblas_py.core.array_scalar import ArrayScalar
from clblas_py.core.manual import documented
from clblas_py.core.shapes import ShapeLike, as_integers
from clblas_py.functions.creation import asarray, empty
from clblas_py.functions.ufuncs import Ufunc

__all__ = ["common_type", "ndarray", "ufunc"]


class _Union(type):
    """The type of a class that stands for two: NumPy's and ours."""

    _members: tuple[type, type]

    def __subclasscheck__(cls, other: type) -> bool:
        return other is cls or (issubclass(other, cls._members) and other is not ArrayScalar)

    def __instancecheck__(cls, value: Any) -> bool:
        return issubclass(type(value), cls)

    def __getattr__(cls, name: str) -> Any:
        return getattr(cls._members[0], name)  # as in `ndarray.copy(a)`


@documented
class ndarray(metaclass=_Union):
    """For `isinstance`, an Array or a NumPy array, but no scalar. Calling it makes an Array.

    Parameters
    ----------
    shape : int or tuple of ints
        The extent of each axis.
    dtype : dtype, optional
        By default float64, or float32 on a device without it.
    buffer, offset, strides : optional
        Memory whose elements are copied, and their layout in bytes. The Array is then read-only.
        Without a buffer the values are arbitrary.
    order : {"C", "F"}, optional
        Whether the last axis or the first counts fastest.

    Examples
    --------
    >>> isinstance(clb.ones(2), clb.ndarray), isinstance(np.ones(2), clb.ndarray)
    (True, True)
    """

    _members = (Array, np.ndarray)
    __class_getitem__: Any = classmethod(GenericAlias)

    def __new__(  # type: ignore[misc]
        cls,
        shape: ShapeLike,
        dtype: DTypeLike | None = None,
        buffer: Any = None,
        offset: int = 0,
        strides: ShapeLike | None = None,
        order: Any = None,
    ) -> Array:
        extents = as_integers("ndarray", "shape", shape)
        if buffer is None:
            return empty(extents[::-1], dtype).T if order == "F" else empty(extents, dtype)
        result = asarray(np.ndarray(extents, dtype, buffer, offset, strides, order))  # type: ignore[arg-type]
        return Array(result._view.read_only())

    def __init_subclass__(cls) -> None:
        raise TypeError("an Array has no subclasses; hold one in an attribute of your class")


@documented
class ufunc(metaclass=_Union):
    """For `isinstance`, one of this package's ufuncs or of NumPy's."""

    _members = (Ufunc, np.ufunc)


@documented
def common_type(*arrays: Any) -> Any:
    """The float or complex scalar type that holds all the arrays' elements.

    Returns
    -------
    type
        Integers count as float64.
    """
    return np.common_type(*(np.empty(0, each.dtype) for each in arrays))
