"""An n-dimensional array in a device's memory."""

import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from clblas_py.array.indexing import ShapeLike, as_axes, as_integers, resolve_shape, select
from clblas_py.ops import elementwise
from clblas_py.runtime import memory, sharing
from clblas_py.runtime.device import Device
from clblas_py.runtime.dtypes import DType, require_conversion
from clblas_py.runtime.memory import HostArray
from clblas_py.runtime.view import Shape, View

# Ours for NumPy's functions. The modules that define them build on this one, and enter them here.
COUNTERPARTS: dict[Callable[..., Any], Callable[..., Any]] = {}


class Array:
    """An array on a device. Make one with `asarray`, `empty`, `zeros`, `ones` or `full`.

    Work on Arrays is queued. Only `get`, `numpy.asarray` and conversions to a scalar wait for it.
    """

    __slots__ = ("__weakref__", "_view")
    __array_ufunc__ = None  # NumPy's arithmetic would silently move the data to the host

    def __init__(self, view: View) -> None:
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
        view = memory.empty(self.device, self.shape, self.dtype)
        elementwise.copy(self._view, view)
        return Array(view)

    def astype(self, dtype: DTypeLike) -> "Array":
        """A converted copy. Complex never becomes real."""
        wanted = np.dtype(dtype).newbyteorder("=")
        self.device.require_dtype(wanted, "astype")
        require_conversion(self.dtype, wanted, "astype", "the array")
        return Array(elementwise.duplicate(self._view, wanted))

    def get(self) -> HostArray:
        """Copy to a new NumPy array."""
        view = self._view
        return memory.download(view if view.is_dense else elementwise.duplicate(view))

    def to_pyopencl(self) -> "sharing.PyOpenCLArray":
        """A `pyopencl.array.Array` on the same memory and the same queue."""
        return sharing.export(self._view)

    def item(self) -> Any:
        if self.size != 1:
            raise ValueError(f"item: expected an Array of one element, got shape {self.shape}")
        return self.get().item()

    def __getitem__(self, key: Any) -> "Array":
        key = key if isinstance(key, tuple) else (key,)
        picked = Array(select(self._view, key))
        is_element = picked.ndim == 0 and not any(item is Ellipsis for item in key)
        return picked.copy() if is_element else picked

    def __setitem__(self, key: Any, value: Any) -> None:
        raise TypeError("an Array can't be assigned to; use blas.copy(source, array[key])")

    def __matmul__(self, other: Any) -> Any:
        return COUNTERPARTS[np.matmul](self, other)

    def __rmatmul__(self, other: Any) -> Any:
        return COUNTERPARTS[np.matmul](other, self)

    def __imatmul__(self, other: Any) -> Any:
        return COUNTERPARTS[np.matmul](self, other, self)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a 0-d Array has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator["Array"]:
        return map(self.__getitem__, range(len(self)))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> HostArray:
        if copy is False:
            raise ValueError("an Array can't become a NumPy array without a copy")
        return np.asarray(self.get(), dtype)

    def __copy__(self) -> "Array":
        return self.copy()

    def __deepcopy__(self, memo: object) -> "Array":
        return self.copy()

    def __eq__(self, other: object) -> bool:
        # Python's default, identity, would make `iamax(x) == 0` silently false.
        raise TypeError("Arrays can't be compared; convert with get(), float() or int() first")

    def __bool__(self) -> bool:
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
