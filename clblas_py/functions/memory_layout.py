"""An Array's methods that concern its bytes, its flags and its shape in place.

Shared parameters
-----------------
dtype : dtype
    That in which the bytes are read.
offset : int
    Where the field starts in each element, in bytes. It is a multiple of the field's size.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from clblas_py.core import promotion
from clblas_py.core.array import Array
from clblas_py.core.array_scalar import IS_IMMUTABLE, ArrayScalar, scalar_if_0d
from clblas_py.core.manual import documented
from clblas_py.core.shapes import as_integers, resolve_shape
from clblas_py.functions.classes import ndarray
from clblas_py.functions.composing import is_contiguous, is_fortran
from clblas_py.functions.creation import asarray, zeros
from clblas_py.runtime import dry_run
from clblas_py.runtime.dtypes import DType, parts_of
from clblas_py.runtime.memory.view import View

_ARRAY_CLASSES = (ndarray, np.ndarray, Array)


class Flags:
    """What `Array.flags` gives, by attribute or by NumPy's keys. Only `writeable` can be set."""

    __slots__ = ("_array",)
    aligned, writebackifcopy = True, False

    def __init__(self, array: Array) -> None:
        self._array = array

    @property
    def c_contiguous(self) -> bool:
        return is_contiguous(self._array, "C")

    @property
    def f_contiguous(self) -> bool:
        return is_contiguous(self._array, "F")

    contiguous, fortran = c_contiguous, f_contiguous

    @property
    def forc(self) -> bool:
        return self.c_contiguous or self.f_contiguous

    @property
    def fnc(self) -> bool:
        return is_fortran(self._array)

    @property
    def writeable(self) -> bool:
        return self._array._view.is_writable

    @writeable.setter
    def writeable(self, value: bool) -> None:
        setflags(self._array, value)

    def __getitem__(self, key: str) -> Any:
        return getattr(self, _attribute_of(key))

    def __setitem__(self, key: str, value: bool) -> None:
        setattr(self, _attribute_of(key), value)

    def __repr__(self) -> str:
        keys = ("C_CONTIGUOUS", "F_CONTIGUOUS", "WRITEABLE", "ALIGNED")
        return "".join(f"  {key} : {self[key]}\n" for key in keys)


def _attribute_of(key: str) -> str:
    name = {"C": "c_contiguous", "F": "f_contiguous", "W": "writeable", "A": "aligned"}.get(
        key, key
    )
    if not hasattr(Flags, name.lower()):
        raise KeyError(f"an Array has no flag {key!r}")
    return name.lower()


def _become(array: Array, view: View) -> None:
    """Other Arrays on the same memory stay as they are."""
    if type(array) is ArrayScalar:
        raise TypeError(f"the Array {IS_IMMUTABLE}")
    dry_run.require_real()  # A replay would leave the caller's Array unchanged.
    array._view = view


@documented
def setflags(a: Array, /, write: bool | None = None, align: Any = None, uic: Any = None) -> None:
    """Forbid writes through this Array, or allow them again.

    Parameters
    ----------
    write : bool, optional
        True undoes an earlier False. What is read-only by nature, as a broadcast is, stays so.
    align, uic : optional
        They have no effect.
    """
    if write is None or bool(write) == a._view.is_writable:
        return
    if write and not hasattr(a, "_was_writable"):
        raise ValueError("setflags: this Array's memory can't be written to; take a copy")
    _become(a, replace(a._view, is_writable=bool(write)))
    a._was_writable = True


def set_shape(a: Array, shape: Any) -> None:
    if (view := a._view.reshaped(resolve_shape(as_integers("shape", "it", shape), a.size))) is None:
        raise AttributeError(f"the shape {shape} needs a copy; call reshape")
    _become(a, view)


@documented
def resize(a: Array, /, *new_shape: Any, refcheck: bool = True) -> None:
    """Change the shape in place. Elements are dropped at the end of memory, or zeros added there.

    Parameters
    ----------
    new_shape : ints, or one tuple of ints
        The new extents.
    refcheck : bool
        It has no effect. If the size changes, earlier views keep the old memory.
    """
    if not new_shape or new_shape[0] is None:
        return
    shape = as_integers("resize", "shape", new_shape[0] if len(new_shape) == 1 else new_shape)
    if not Flags(a).forc:
        raise ValueError("resize: the elements must be contiguous")
    turn = slice(None, None, -1 if is_fortran(a) else 1)
    elements = (a.T if is_fortran(a) else a).reshape(-1)
    if min(shape, default=0) < 0 or math.prod(shape) != a.size:
        kept, elements = elements, zeros(shape, a.dtype, device=a.device).reshape(-1)
        elements[: kept.size] = kept[: elements.size]
    result = elements.reshape(shape[turn])
    _become(a, (result.T if is_fortran(a) else result)._view)


@documented
def view(a: Array, /, dtype: Any = None, type: Any = None) -> Array:
    """The same memory, read as another dtype. If their sizes differ, the last extent changes.

    Parameters
    ----------
    type : type, optional
        `ndarray`. There are no subclasses.

    Examples
    --------
    >>> clb.ones(2, "float32").view("uint32").tolist()
    [1065353216, 1065353216]
    """
    if isinstance(a, ArrayScalar):
        return scalar_if_0d(view(asarray(a), dtype, type))
    if dtype is not None and any(dtype is each for each in _ARRAY_CLASSES):
        dtype = None
    if type is not None and type not in _ARRAY_CLASSES:
        raise TypeError(f"view: an Array has no subclasses, got {type!r}")
    source, wanted = a._view, a.dtype if dtype is None else _held(a, dtype, "view")
    if wanted.itemsize == a.itemsize:
        return Array(replace(source, dtype=wanted))
    if not a.ndim or (a.size and a.shape[-1] > 1 and source.strides[-1] != 1):
        raise ValueError("view: for a dtype of another size, the last axis must be contiguous")
    row = a.shape[-1] * a.itemsize
    if row % wanted.itemsize:
        raise ValueError(f"view: the last axis has {row} bytes, which don't divide into {wanted}")
    first = _in_bytes("view", source.restrided(a.shape[:-1], source.strides[:-1]), wanted, 0)
    return Array(first.restrided((*first.shape, row // wanted.itemsize), (*first.strides, 1)))


def _held(a: Array, dtype: DTypeLike, routine: str) -> DType:
    if not np.dtype(dtype).isnative:
        raise TypeError(f"{routine}: a device has one byte order; use byteswap")
    a.device.require_dtype(wanted := promotion.requested(dtype), routine)
    return wanted


def _in_bytes(routine: str, source: View, dtype: DType, shift: int) -> View:
    """Elements of another dtype, which start so many bytes after the source's."""
    size, axes = source.dtype.itemsize, zip(source.shape, source.strides, strict=True)
    places = [source.byte_offset + shift, *(step * size * (n > 1) for n, step in axes)]
    if any(place % dtype.itemsize for place in places):
        raise ValueError(f"{routine}: the elements would not be aligned for {dtype}; take a copy")
    offset, *strides = (place // dtype.itemsize for place in places)
    return replace(source, dtype=dtype, offset=offset, strides=tuple(strides))


@documented
def getfield(a: Array, /, dtype: DTypeLike, offset: int = 0) -> Array:
    """A view of some bytes of each element, as another dtype."""
    wanted = _held(a, dtype, "getfield")
    if not 0 <= offset <= a.itemsize - wanted.itemsize:
        raise ValueError(f"getfield: {wanted} at offset {offset} doesn't fit in {a.dtype}")
    return Array(_in_bytes("getfield", a._view, wanted, offset))


@documented
def setfield(a: Array, val: Any, /, dtype: DTypeLike, offset: int = 0) -> None:
    """Assign to what `getfield` gives."""
    getfield(a, dtype, offset)[...] = val


@documented
def byteswap(a: Array, /, inplace: bool = False) -> Array:
    """The elements with their bytes reversed, in each part of a complex number.

    Parameters
    ----------
    inplace : bool
        Whether this Array is changed and returned.
    """
    result = a if inplace else asarray(a, copy=True)
    octets = view(result[..., None], "uint8")
    parts = octets.reshape(*result.shape, parts_of(a.dtype), a.itemsize // parts_of(a.dtype))
    parts[...] = parts[..., ::-1]
    return result if inplace or type(a) is Array else scalar_if_0d(result)
