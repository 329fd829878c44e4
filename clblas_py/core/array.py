"""An n-dimensional array in a device's memory.

Returns
-------
Array
    On the same device.
"""

import operator
from collections.abc import Callable, Collection, Iterator
from contextvars import ContextVar
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from clblas_py.core import methods, printing
from clblas_py.core.host import array_likes
from clblas_py.core.manual import documented
from clblas_py.core.methods import Function, OnDevice, package
from clblas_py.core.shapes import ShapeLike, as_axes, as_integers, resolve_shape, select_if_basic
from clblas_py.ops import elementwise
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.dtypes import DType, real_of, require_conversion
from clblas_py.runtime.memory import sharing, transfers, zero_copy
from clblas_py.runtime.memory.layout import Shape
from clblas_py.runtime.memory.view import HostArray, View

is_guarded: ContextVar[bool] = ContextVar("is_guarded", default=False)  # see `transfer_guard`

DLPACK_CPU, _DLPACK_OPENCL = 1, 4


def refuse_if_guarded() -> None:
    if is_guarded.get():
        raise TypeError(
            "an Array would be copied to the host within transfer_guard; "
            "use a function of clblas_py, or copy it yourself with get()"
        )


@documented
class Array(OnDevice):
    """An array on a device. Make one with `asarray`, `empty`, `zeros`, `ones` or `full`.

    It holds bool, integers, float16, float32, float64, complex64 or complex128. Operators,
    indexing and NumPy's ufuncs work on it and give Arrays. A slice is a view. An element or a full
    reduction is a 0-d Array that is immutable and hashable, as NumPy's scalars are.

    Work on Arrays is queued. Only `get`, `numpy.asarray`, printing, conversions to a scalar,
    indexing by an Array and results whose shape depends on the data wait for it.

    Parameters
    ----------
    view : View
        Internal. Call `asarray` to make an Array from data.

    Examples
    --------
    >>> d = clb.asarray([[1, 2], [3, 4]], "float32")
    >>> d[0] *= 10  # in place, through a view
    >>> d.T.get().tolist()
    [[10.0, 3.0], [20.0, 4.0]]
    """

    __slots__ = ("__weakref__", "_view")

    def __init__(self, view: View) -> None:
        if type(view) is not View:
            raise TypeError(f"to make an Array from a {type(view).__name__}, call asarray")
        self._view = view

    @property
    def device(self) -> Device:
        """The `Device` whose memory holds the elements."""
        return self._view.device

    @property
    def dtype(self) -> DType:
        """The NumPy dtype of the elements."""
        return self._view.dtype

    @property
    def shape(self) -> Shape:
        """The extent of each axis, as a tuple."""
        return self._view.shape

    @property
    def strides(self) -> tuple[int, ...]:
        """The distance between neighbours along each axis, in bytes."""
        return tuple(stride * self.dtype.itemsize for stride in self._view.strides)

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self._view.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return self._view.size

    @property
    def nbytes(self) -> int:
        """The size of the elements in bytes, not counting gaps between them."""
        return self._view.nbytes

    @property
    def T(self) -> "Array":
        """A view with the axes in reverse order."""
        return Array(self._view.transposed())

    @property
    def mT(self) -> "Array":
        """A view with the last two axes exchanged."""
        if self.ndim < 2:
            raise ValueError(f"a matrix transpose needs two axes or more, got shape {self.shape}")
        return Array(self._view.swapped())

    @property
    def itemsize(self) -> int:
        """The size of one element in bytes."""
        return self._view.dtype.itemsize

    @property
    def real(self) -> "Array":
        """A view of the real parts, which can be assigned to."""
        return self._part(0) if self.dtype.kind == "c" else self

    @real.setter
    def real(self, value: Any) -> None:
        self.real[...] = value

    @property
    def imag(self) -> "Array":
        """A view of the imaginary parts, or read-only zeros if the dtype has none."""
        if self.dtype.kind == "c":
            return self._part(1)
        return type(self)(package.zeros_like(self)._view.read_only())

    @imag.setter
    def imag(self, value: Any) -> None:
        if self.dtype.kind != "c":
            raise TypeError(f"an Array of {self.dtype} has no imaginary part to set")
        self.imag[...] = value

    def _part(self, which: int) -> "Array":
        view = self._view
        layout = (2 * view.offset + which, view.shape, tuple(2 * step for step in view.strides))
        return Array(
            View(view.device, view.storage, real_of(view.dtype), *layout, view.is_writable)
        )

    def conj(self) -> "Array":
        """The complex conjugate, as a new Array.

        Returns
        -------
        Array
            A copy, even if the dtype is real.
        """
        return _call("conjugate" if self.dtype.kind == "c" else "copy", self)

    conjugate = conj

    def transpose(self, *axes: ShapeLike | None) -> "Array":
        """A view with the axes in another order.

        Parameters
        ----------
        axes : ints, or one tuple of ints, optional
            The old axis that goes to each place. By default the order is reversed.

        Returns
        -------
        Array
            It shares this Array's memory.
        """
        given = axes[0] if len(axes) == 1 else axes or None
        if given is None:
            return self.T
        order = as_axes("transpose", given, self.ndim)
        if len(order) != self.ndim:
            raise ValueError(f"transpose: expected {self.ndim} axes, got {given}")
        return Array(self._view.transposed(order))

    def reshape(self, *shape: ShapeLike, order: str = "C") -> "Array":
        """The same elements, in another shape.

        Parameters
        ----------
        shape : ints, or one tuple of ints
            The new extents. One may be -1, which stands for whatever makes the sizes equal.
        order : {"C", "F"}
            Whether the last axis or the first counts fastest.

        Returns
        -------
        Array
            A view where the strides allow one, else a copy.
        """
        wanted = as_integers("reshape", "shape", shape[0] if len(shape) == 1 else shape)
        if order != "C":
            return _call("reshape", self, wanted, order)
        view = self._view.reshaped(resolve_shape(wanted, self.size))
        return self.copy().reshape(wanted) if view is None else Array(view)

    def copy(self) -> "Array":
        """A copy in C order.

        Returns
        -------
        Array
            In new memory on the same device.
        """
        return package.functions.data_types.in_c_order(self)  # type: ignore[no-any-return]

    def astype(self, dtype: DTypeLike, *, copy: bool = True) -> "Array":
        """The elements converted to a dtype.

        Parameters
        ----------
        dtype : dtype
            The dtype of the result. Complex never becomes real: take `real` or `abs` first.
        copy : bool
            If False, an Array that already has the dtype is returned itself.

        Returns
        -------
        Array
            On the same device.
        """
        wanted = np.dtype(dtype).newbyteorder("=")
        if not copy and wanted == self.dtype:
            return self
        self.device.require_dtype(wanted, "astype")
        require_conversion(self.dtype, wanted, "astype", "the array")
        return package.functions.data_types.converted(self, wanted)  # type: ignore[no-any-return]

    def get(self) -> HostArray:
        """Wait for the device, and copy the elements to the host.

        Returns
        -------
        ndarray
            A new array of the same shape and dtype.
        """
        view = self._view
        return transfers.download(view if view.is_dense else elementwise.duplicate(view))

    def tolist(self) -> Any:
        """Wait for the device, and copy the elements to Python's lists.

        Returns
        -------
        list or number
            Nested once for each axis.
        """
        return self.get().tolist()

    def fill(self, value: complex) -> None:
        """Set every element.

        Parameters
        ----------
        value : number
            The new value.
        """
        self[...] = value

    def to_device(self, device: Any, /, *, stream: None = None) -> "Array":
        """The elements on a device.

        Parameters
        ----------
        stream : None
            A device has one queue.

        Returns
        -------
        Array
            This one if it is there already, else a copy.
        """
        if stream is not None:
            raise ValueError(f"to_device: stream must be None, got {stream!r}")
        return _call("asarray", self, None, device)

    def to_pyopencl(self) -> "sharing.PyOpenCLArray":
        """Share the elements with pyopencl, with no copy.

        Returns
        -------
        pyopencl.array.Array
            It has the same memory, offset, strides and queue.
        """
        return sharing.export(self._view)

    def item(self) -> Any:
        """Wait for the device, and fetch the only element.

        Returns
        -------
        bool, int, float or complex
            The element as Python's own number.

        Raises
        ------
        ValueError
            Unless there is exactly one element.
        """
        if self.size != 1:
            raise ValueError(f"item: expected an Array of one element, got shape {self.shape}")
        return transfers.read_element(self._view).item()

    def __getitem__(self, key: Any) -> "Array":
        key = key if isinstance(key, tuple) else (key,)
        view = select_if_basic(self._view, key)
        if view is not None and view.shape:
            return Array(view)
        return package.functions.indexing.get_item(self, key, view)  # type: ignore[no-any-return]

    def __setitem__(self, key: Any, value: Any) -> None:
        package.functions.indexing.set_item(self, key if isinstance(key, tuple) else (key,), value)

    __add__, __radd__, __iadd__ = methods.binary("add")
    __sub__, __rsub__, __isub__ = methods.binary("subtract")
    __mul__, __rmul__, __imul__ = methods.binary("multiply")
    __truediv__, __rtruediv__, __itruediv__ = methods.binary("divide")
    __floordiv__, __rfloordiv__, __ifloordiv__ = methods.binary("floor_divide")
    __mod__, __rmod__, __imod__ = methods.binary("remainder")
    __pow__, __rpow__, __ipow__ = methods.binary("power")
    __and__, __rand__, __iand__ = methods.binary("bitwise_and")
    __or__, __ror__, __ior__ = methods.binary("bitwise_or")
    __xor__, __rxor__, __ixor__ = methods.binary("bitwise_xor")
    __lshift__, __rlshift__, __ilshift__ = methods.binary("left_shift")
    __rshift__, __rrshift__, __irshift__ = methods.binary("right_shift")
    __matmul__, __rmatmul__, __imatmul__ = methods.binary("matmul")
    __eq__, __ne__ = methods.equality("equal"), methods.equality("not_equal")  # type: ignore[assignment]
    __lt__, __le__ = methods.binary("less")[0], methods.binary("less_equal")[0]
    __gt__, __ge__ = methods.binary("greater")[0], methods.binary("greater_equal")[0]
    __neg__, __pos__ = methods.unary("negative"), methods.unary("positive")
    __abs__, __invert__ = methods.unary("absolute"), methods.unary("invert")
    __hash__ = None  # type: ignore[assignment]

    def __divmod__(self, other: Any) -> tuple["Array", "Array"]:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> tuple["Array", "Array"]:
        return other // self, other % self

    all, any, argmax, argmin, argpartition, argsort = (Function() for _ in range(6))
    clip, cumprod, cumsum, diagonal, dot, max = (Function() for _ in range(6))
    mean, min, prod, ravel, repeat, round = (Function() for _ in range(6))
    searchsorted, squeeze, std, sum, swapaxes, take = (Function() for _ in range(6))
    trace, var = Function(), Function()
    nonzero: Any = Function()
    flatten = Function("views")
    partition = Function("partitioning", "partition_in_place")
    sort = Function("sorting", "sort_in_place")

    def __array_namespace__(self, *, api_version: str | None = None) -> Any:
        if api_version not in (None, "2021.12", "2022.12", "2023.12", "2024.12"):
            raise ValueError(f"the array API standard is met up to 2024.12, got {api_version!r}")
        return package

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_CPU if self.device.specs.is_cpu else _DLPACK_OPENCL, 0

    def __dlpack__(
        self,
        *,
        stream: None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """A CPU device's memory is shared. Any other's is copied, if the host's is asked for."""
        options: dict[str, Any] = {"stream": stream, "max_version": max_version}
        if self.device.specs.is_cpu:
            exposed = zero_copy.exposed(self._view)
            return exposed.__dlpack__(dl_device=dl_device, copy=copy, **options)
        if copy is False or (dl_device or self.__dlpack_device__())[0] != DLPACK_CPU:
            raise BufferError(
                f"the memory of {self.device.name} can only be copied to the host; ask for that, "
                "as numpy.from_dlpack(x, device='cpu') does"
            )
        return self.get().__dlpack__(copy=True, **options)  # That marks the capsule as a copy.

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        return package.functions.dispatch.call_ufunc(ufunc, method, inputs, kwargs)

    def __array_function__(
        self, function: Callable[..., Any], types: Collection[type], args: Any, kwargs: Any
    ) -> Any:
        return package.functions.dispatch.call_function(self, function, types, args, kwargs)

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
        refuse_if_guarded()
        return np.asarray(self.get(), dtype)

    def __copy__(self) -> "Array":
        return self.astype(self.dtype)

    def __deepcopy__(self, memo: object) -> "Array":
        return self.__copy__()

    def __reduce__(self) -> tuple[Callable[..., "Array"], tuple[Any, ...]]:
        """By value: the elements alone, which go to the current device of whoever loads them."""
        return package.asarray, (self.get(),)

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

    def __round__(self, digits: int | None = None) -> Any:
        return round(self.dtype.type(self.item()), digits)

    def __complex__(self) -> complex:
        return complex(self.item())

    def __index__(self) -> int:
        if self.shape or self.dtype.kind not in "iu":
            raise TypeError(
                f"only a 0-d integer Array can be an index, got {self.dtype} of shape {self.shape}"
            )
        return operator.index(self.item())

    def __format__(self, spec: str) -> str:
        return format(self.get()[()], spec)

    def __str__(self) -> str:
        return printing.to_str(self._view)

    def __repr__(self) -> str:
        return printing.to_repr(self._view)


def _call(name: str, *arguments: Any) -> Array:
    return getattr(package, name)(*arguments)  # type: ignore[no-any-return]


def first_array(value: Any) -> Array | None:
    """The value if it is an Array, or else the first Array in a nested list or tuple."""
    return next((each for each in array_likes(value) if isinstance(each, Array)), None)
