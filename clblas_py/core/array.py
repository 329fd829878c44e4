"""An n-dimensional array in a device's memory.

Returns
-------
Array
    On the same device.
"""

from collections.abc import Callable, Collection, Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from clblas_py.core import methods
from clblas_py.core.host import array_likes
from clblas_py.core.manual import documented
from clblas_py.core.methods import Function, package
from clblas_py.core.missing import LeftOut
from clblas_py.core.on_device import OnDevice
from clblas_py.core.shapes import ShapeLike, as_axes, as_integers, resolve_shape, select_if_basic
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.dtypes import DType, real_of, require_conversion
from clblas_py.runtime.memory.layout import Shape
from clblas_py.runtime.memory.view import View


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

    __slots__ = ("_was_writable",)  # `setflags` sets it.
    _was_writable: bool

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

    @shape.setter
    def shape(self, shape: ShapeLike) -> None:
        package.functions.memory_layout.set_shape(self, shape)

    @property
    def flags(self) -> Any:
        """Whether it is `c_contiguous`, `f_contiguous` and `writeable`."""
        return package.functions.memory_layout.Flags(self)

    @property
    def flat(self) -> Any:
        """The elements as one vector in C order, to iterate over, index and assign to."""
        return package.flatiter(self)

    @flat.setter
    def flat(self, values: Any) -> None:
        self.flat[:] = values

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

    def reshape(self, *shape: ShapeLike, order: str = "C", copy: bool | None = None) -> "Array":
        """The same elements, in another shape.

        Parameters
        ----------
        shape : ints, or one tuple of ints
            The new extents. One may be -1, which stands for whatever makes the sizes equal.
        order : {"C", "F"}
            Whether the last axis or the first counts fastest.
        copy : bool, optional
            True always copies. False raises a `ValueError` where a copy is needed.

        Returns
        -------
        Array
            A view where the strides allow one, else a copy.
        """
        wanted = as_integers("reshape", "shape", shape[0] if len(shape) == 1 else shape)
        if order != "C" or copy is not None:
            return _call("reshape", self, wanted, order, copy=copy)
        view = self._view.reshaped(resolve_shape(wanted, self.size))
        return self.copy().reshape(wanted) if view is None else Array(view)

    def copy(self, order: str = "C") -> "Array":
        """A copy.

        Parameters
        ----------
        order : {"C", "F", "A", "K"}
            That of its axes in memory. "K" keeps this Array's.

        Returns
        -------
        Array
            In new memory on the same device.
        """
        if order != "C":
            return _call("copy", self, order)
        return package.functions.data_types.in_c_order(self)  # type: ignore[no-any-return]

    def astype(
        self,
        dtype: DTypeLike,
        order: str = "K",
        casting: Any = "unsafe",
        subok: bool = True,
        copy: bool = True,
    ) -> "Array":
        """The elements converted to a dtype.

        Parameters
        ----------
        dtype : dtype
            The dtype of the result. Complex never becomes real: take `real` or `abs` first.
        order : {"K", "C", "F", "A"}
            That of its axes in memory. "K" keeps this Array's.
        casting : {"unsafe", "same_kind", "safe", "equiv", "no"}
            Which conversions are allowed.
        subok : bool
            It has no effect.
        copy : bool
            If False, an Array that already has the dtype is returned itself.

        Returns
        -------
        Array
            On the same device.
        """
        wanted = np.dtype(dtype).newbyteorder("=")
        if casting != "unsafe" and not np.can_cast(self.dtype, wanted, casting):
            raise TypeError(f"astype: can't cast {self.dtype} to {wanted} by the rule {casting!r}")
        if order != "K":
            return _call("array", self, wanted, copy=copy or None, order=order)
        if not copy and wanted == self.dtype:
            return self
        self.device.require_dtype(wanted, "astype")
        require_conversion(self.dtype, wanted, "astype", "the array")
        return package.functions.data_types.converted(self, wanted)  # type: ignore[no-any-return]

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
        return _call("asarray", self, device=device)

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
    choose, put = Function(), Function()
    compress, dump, dumps, tobytes, tofile = (Function("array_methods") for _ in range(5))
    byteswap, getfield, resize, setfield = (Function("memory_layout") for _ in range(4))
    setflags, view = Function("memory_layout"), Function("memory_layout")
    base, ctypes, data = LeftOut(), LeftOut(), LeftOut()

    def __array_namespace__(self, *, api_version: str | None = None) -> Any:
        if api_version not in (None, "2021.12", "2022.12", "2023.12", "2024.12"):
            raise ValueError(f"the array API standard is met up to 2024.12, got {api_version!r}")
        return package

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

    def __copy__(self) -> "Array":
        return self.astype(self.dtype)

    def __deepcopy__(self, memo: object) -> "Array":
        return self.__copy__()

    def __reduce__(self) -> tuple[Callable[..., "Array"], tuple[Any, ...]]:
        """By value: the elements alone, which go to the current device of whoever loads them."""
        return package.asarray, (self.get(),)


def _call(name: str, *arguments: Any, **options: Any) -> Array:
    return getattr(package, name)(*arguments, **options)  # type: ignore[no-any-return]


def first_array(value: Any) -> Array | None:
    """The value if it is an Array, or else the first Array in a nested list or tuple."""
    return next((each for each in array_likes(value) if isinstance(each, Array)), None)
