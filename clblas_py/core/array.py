"""An n-dimensional array in a device's memory."""

import inspect
import operator
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from typing import Any, cast

import numpy as np
from numpy.typing import DTypeLike

from clblas_py.core.shapes import ShapeLike, as_axes, as_integers, resolve_shape
from clblas_py.ops import elementwise
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.dtypes import DType, real_of, require_conversion
from clblas_py.runtime.memory import pool, sharing
from clblas_py.runtime.memory.pool import HostArray
from clblas_py.runtime.memory.view import Shape, View

# Ours for NumPy's functions and for subscripts. The modules that define them build on this one, and
# enter them here.
COUNTERPARTS: dict[Callable[..., Any], Callable[..., Any]] = {}

_HOST_TYPES = (int, float, complex, np.ndarray, np.number, np.bool_, list, tuple, range)
_Operator = Callable[["Array", Any], Any]


def _is_operand(value: object) -> bool:
    """Any other type gets its own turn at an operation."""
    return isinstance(value, (Array, _HOST_TYPES))


def _not_offered(name: str) -> TypeError:
    return TypeError(f"{name} is not offered for Arrays; copy the data to the host with get()")


def _operators(ufunc: Callable[..., Any]) -> tuple[_Operator, _Operator, _Operator]:
    def forward(self: "Array", other: Any) -> Any:
        return COUNTERPARTS[ufunc](self, other) if _is_operand(other) else NotImplemented

    def reflected(self: "Array", other: Any) -> Any:
        return COUNTERPARTS[ufunc](other, self) if _is_operand(other) else NotImplemented

    def in_place(self: "Array", other: Any) -> Any:
        return COUNTERPARTS[ufunc](self, other, out=self)

    return forward, reflected, in_place


def _equality(ufunc: np.ufunc) -> _Operator:
    def compare(self: "Array", other: Any) -> Any:
        if other is None or isinstance(other, str | bytes):  # no number equals those
            return COUNTERPARTS[np.full_like](self, ufunc is np.not_equal, bool)
        return COUNTERPARTS[ufunc](self, other) if _is_operand(other) else NotImplemented

    return compare


def _method(function: Callable[..., Any]) -> Callable[..., Any]:
    def method(self: "Array", *args: Any, **kwargs: Any) -> Any:
        return COUNTERPARTS[function](self, *args, **kwargs)

    method.__name__ = function.__name__
    method.__doc__ = f"As `numpy.{function.__name__}`, on the device."
    return method


class Array:
    """An array on a device. Make one with `asarray`, `empty`, `zeros`, `ones` or `full`.

    Work on Arrays is queued. Only `get`, `numpy.asarray` and conversions to a scalar wait for it.
    """

    __slots__ = ("__weakref__", "_view")

    def __init__(self, view: View) -> None:
        if type(view) is not View:
            raise TypeError(f"to make an Array from a {type(view).__name__}, call asarray")
        self._view = view

    @property
    def device(self) -> Device:
        return self._view.device

    @property
    def dtype(self) -> DType:
        return self._view.dtype

    @property
    def shape(self) -> Shape:
        return self._view.shape

    @property
    def strides(self) -> tuple[int, ...]:
        """In bytes, as in NumPy."""
        return tuple(stride * self.dtype.itemsize for stride in self._view.strides)

    @property
    def ndim(self) -> int:
        return len(self._view.shape)

    @property
    def size(self) -> int:
        return self._view.size

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def T(self) -> "Array":
        return Array(self._view.transposed())

    @property
    def real(self) -> "Array":
        """A view of the real parts."""
        return self._part(0) if self.dtype.kind == "c" else self

    @real.setter
    def real(self, value: Any) -> None:
        self.real[...] = value

    @property
    def imag(self) -> "Array":
        """A view of the imaginary parts, or read-only zeros if the dtype has none."""
        if self.dtype.kind == "c":
            return self._part(1)
        return Array(replace(COUNTERPARTS[np.zeros_like](self)._view, is_writable=False))

    @imag.setter
    def imag(self, value: Any) -> None:
        if self.dtype.kind != "c":
            raise TypeError(f"an Array of {self.dtype} has no imaginary part to set")
        self.imag[...] = value

    def _part(self, which: int) -> "Array":
        view = self._view
        layout = (2 * view.offset + which, view.shape, tuple(2 * step for step in view.strides))
        return Array(View(view.device, view.buffer, real_of(view.dtype), *layout, view.is_writable))

    def conj(self) -> "Array":
        """The complex conjugate, as a new Array."""
        function = np.conjugate if self.dtype.kind == "c" else np.copy
        return cast("Array", COUNTERPARTS[function](self))

    conjugate = conj

    def transpose(self, *axes: ShapeLike | None) -> "Array":
        given = axes[0] if len(axes) == 1 else axes or None
        if given is None:
            return self.T
        order = as_axes("transpose", given, self.ndim)
        if len(order) != self.ndim:
            raise ValueError(f"transpose: expected {self.ndim} axes, got {given}")
        return Array(self._view.transposed(order))

    def reshape(self, *shape: ShapeLike) -> "Array":
        """A view where the strides allow one, else a copy, as in NumPy."""
        wanted = as_integers("reshape", "shape", shape[0] if len(shape) == 1 else shape)
        view = self._view.reshaped(resolve_shape(wanted, self.size))
        return self.copy().reshape(wanted) if view is None else Array(view)

    def copy(self) -> "Array":
        """A copy in C order."""
        view = pool.empty(self.device, self.shape, self.dtype)
        elementwise.copy(self._view, view)
        return Array(view)

    def astype(self, dtype: DTypeLike, *, copy: bool = True) -> "Array":
        """A converted copy, or without `copy` the Array itself if it has that dtype.

        Complex never becomes real.
        """
        wanted = np.dtype(dtype).newbyteorder("=")
        if not copy and wanted == self.dtype:
            return self
        self.device.require_dtype(wanted, "astype")
        require_conversion(self.dtype, wanted, "astype", "the array")
        return Array(elementwise.duplicate(self._view, wanted))

    def get(self) -> HostArray:
        """Copy to a new NumPy array."""
        view = self._view
        return pool.download(view if view.is_dense else elementwise.duplicate(view))

    def to_pyopencl(self) -> "sharing.PyOpenCLArray":
        """A `pyopencl.array.Array` on the same memory and the same queue."""
        return sharing.export(self._view)

    def item(self) -> Any:
        if self.size != 1:
            raise ValueError(f"item: expected an Array of one element, got shape {self.shape}")
        return self.get().item()

    def __getitem__(self, key: Any) -> "Array":
        return cast("Array", COUNTERPARTS[operator.getitem](self, key))

    def __setitem__(self, key: Any, value: Any) -> None:
        COUNTERPARTS[operator.setitem](self, key, value)

    __add__, __radd__, __iadd__ = _operators(np.add)
    __sub__, __rsub__, __isub__ = _operators(np.subtract)
    __mul__, __rmul__, __imul__ = _operators(np.multiply)
    __truediv__, __rtruediv__, __itruediv__ = _operators(np.divide)
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators(np.floor_divide)
    __mod__, __rmod__, __imod__ = _operators(np.remainder)
    __pow__, __rpow__, __ipow__ = _operators(operator.pow)
    __and__, __rand__, __iand__ = _operators(np.bitwise_and)
    __or__, __ror__, __ior__ = _operators(np.bitwise_or)
    __xor__, __rxor__, __ixor__ = _operators(np.bitwise_xor)
    __lshift__, __rlshift__, __ilshift__ = _operators(np.left_shift)
    __rshift__, __rrshift__, __irshift__ = _operators(np.right_shift)
    __matmul__, __rmatmul__, __imatmul__ = _operators(np.matmul)
    __eq__ = _equality(np.equal)
    __ne__ = _equality(np.not_equal)
    __lt__ = _operators(np.less)[0]
    __le__ = _operators(np.less_equal)[0]
    __gt__ = _operators(np.greater)[0]
    __ge__ = _operators(np.greater_equal)[0]
    __hash__ = None  # type: ignore[assignment]

    __neg__ = _method(np.negative)
    __pos__ = _method(np.positive)
    __abs__ = _method(np.absolute)
    __invert__ = _method(np.invert)
    sum = _method(np.sum)
    mean = _method(np.mean)
    min = _method(np.min)
    max = _method(np.max)
    argmin = _method(np.argmin)
    argmax = _method(np.argmax)
    any = _method(np.any)
    all = _method(np.all)
    clip = _method(np.clip)
    round = _method(np.round)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        if not all(map(_is_operand, inputs)):
            return NotImplemented
        if method != "__call__" or ufunc not in COUNTERPARTS:
            raise _not_offered(ufunc.__name__ + ("" if method == "__call__" else f".{method}"))
        if "out" in kwargs:
            (kwargs["out"],) = kwargs["out"]
        return COUNTERPARTS[ufunc](*inputs, **kwargs)

    def __array_function__(
        self, function: Callable[..., Any], types: Collection[type], args: Any, kwargs: Any
    ) -> Any:
        if not all(issubclass(each, Array | np.ndarray) for each in types):
            return NotImplemented
        if function not in COUNTERPARTS:
            raise _not_offered(function.__name__)
        if not args:  # NumPy's name for the first parameter may differ from ours
            args = (kwargs.pop(next(iter(inspect.signature(function).parameters))),)
        return COUNTERPARTS[function](*args, **kwargs)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a 0-d Array has no length")
        return self.shape[0]

    def __contains__(self, value: Any) -> bool:
        matches = self == value
        return isinstance(matches, Array) and bool(matches.any())

    def __iter__(self) -> Iterator["Array"]:
        return map(self.__getitem__, range(len(self)))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> HostArray:
        if copy is False:
            raise ValueError("an Array can't become a NumPy array without a copy")
        return np.asarray(self.get(), dtype)

    def __copy__(self) -> "Array":
        return Array(elementwise.duplicate(self._view))

    def __deepcopy__(self, memo: object) -> "Array":
        return self.__copy__()

    def __reduce__(self) -> tuple[Callable[..., "Array"], tuple[HostArray]]:
        """By value: the elements alone, which go to the current device of whoever loads them."""
        from clblas_py.functions.creation import asarray  # which builds on this module

        return asarray, (self.get(),)

    def __bool__(self) -> bool:
        if self.size != 1:
            raise ValueError(
                f"the truth of an Array of shape {self.shape} is ambiguous; use any() or all()"
            )
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())

    def __index__(self) -> int:
        if self.shape or self.dtype.kind not in "iu":
            raise TypeError(f"only a 0-d integer Array can be an index, got {self!r}")
        return operator.index(self.item())

    def __format__(self, spec: str) -> str:
        return format(self.get()[()], spec)

    def __str__(self) -> str:
        return str(self.get())

    def __repr__(self) -> str:
        return f"<Array of shape {self.shape}, {self.dtype}, on {self.device.name}>"
