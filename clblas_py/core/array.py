"""An n-dimensional array in a device's memory.

Shared parameters
-----------------
dtype : <accumulator>

Returns
-------
Array
    On the same device. Where an `out` is passed, that is returned.
"""

import inspect
import operator
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from contextvars import ContextVar
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from clblas_py.core import printing
from clblas_py.core.host import is_sparse
from clblas_py.core.manual import documented
from clblas_py.core.missing import not_offered
from clblas_py.core.shapes import ShapeLike, as_axes, as_integers, resolve_shape
from clblas_py.ops import elementwise
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.dtypes import DType, real_of, require_conversion
from clblas_py.runtime.memory import sharing, transfers, zero_copy
from clblas_py.runtime.memory.layout import Shape
from clblas_py.runtime.memory.view import HostArray, View
from clblas_py.runtime.programs.variables import Variable

_Operator = Callable[["Array", Any], "Array"]


is_guarded: ContextVar[bool] = ContextVar("is_guarded", default=False)  # see `transfer_guard`

DLPACK_CPU, _DLPACK_OPENCL = 1, 4
_TAKE_LIKE = {np.arange, np.array, np.asarray, np.empty, np.eye, np.full, np.ones, np.zeros}


def _refuse_if_guarded() -> None:
    if is_guarded.get():
        raise TypeError(
            "an Array would be copied to the host within transfer_guard; "
            "use a function of clblas_py, or copy it yourself with get()"
        )


class _Method:
    """A method that is a function of the package, with the Array as its first argument."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, array: "Array | None", owner: type["Array"]) -> Callable[..., Any]:
        return owner._functions[self._name].__get__(array, owner)  # type: ignore[no-any-return]


def _operators(key: Callable[..., Any]) -> tuple[_Operator, _Operator, _Operator]:
    """Any other type of operand gets its own turn, but a sparse array is refused."""

    def forward(self: "Array", other: Any) -> "Array":
        if not isinstance(other, _OPERAND_TYPES) and not is_sparse(other):
            return NotImplemented  # type: ignore[no-any-return]
        return self._functions[key](self, other)

    def reflected(self: "Array", other: Any) -> "Array":
        if not isinstance(other, _OPERAND_TYPES) and not is_sparse(other):
            return NotImplemented  # type: ignore[no-any-return]
        return self._functions[key](other, self)

    def in_place(self: "Array", other: Any) -> "Array":
        return self._functions[key](self, other, out=self)

    return forward, reflected, in_place


def _equality(ufunc: np.ufunc) -> _Operator:
    forward = _operators(ufunc)[0]

    def compare(self: "Array", other: Any) -> "Array":
        if other is None or isinstance(other, str | bytes):  # No number equals those.
            answers = self._functions[np.full_like](self, ufunc is np.not_equal, bool)
            return answers if answers.shape else answers[()]
        return forward(self, other)

    return compare


def _unary(ufunc: np.ufunc) -> Callable[["Array"], "Array"]:
    return lambda self: self._functions[ufunc](self)


@documented
class Array:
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

    # The functions are built on this class, so the package hands it the table in `dispatch`.
    _functions: ClassVar[Mapping[Any, Callable[..., "Array"]]]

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
        return type(self)(self._functions[np.zeros_like](self)._view.read_only())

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
        function = np.conjugate if self.dtype.kind == "c" else np.copy
        return self._functions[function](self)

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
            return self._functions[np.reshape](self, wanted, order)
        view = self._view.reshaped(resolve_shape(wanted, self.size))
        return self.copy().reshape(wanted) if view is None else Array(view)

    def copy(self) -> "Array":
        """A copy in C order.

        Returns
        -------
        Array
            In new memory on the same device.
        """
        return self._functions[elementwise.in_c_order](self)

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
        return self._functions[elementwise.duplicate](self, wanted)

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
        return self._functions[np.asarray](self, device=device)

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
        return self._functions[operator.getitem](self, key)

    def __setitem__(self, key: Any, value: Any) -> None:
        self._functions[operator.setitem](self, key, value)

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
    __eq__ = _equality(np.equal)  # type: ignore[assignment]
    __ne__ = _equality(np.not_equal)  # type: ignore[assignment]
    __lt__ = _operators(np.less)[0]
    __le__ = _operators(np.less_equal)[0]
    __gt__ = _operators(np.greater)[0]
    __ge__ = _operators(np.greater_equal)[0]
    __hash__ = None  # type: ignore[assignment]

    def __divmod__(self, other: Any) -> tuple["Array", "Array"]:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> tuple["Array", "Array"]:
        return other // self, other % self

    __neg__ = _unary(np.negative)
    __pos__ = _unary(np.positive)
    __abs__ = _unary(np.absolute)
    __invert__ = _unary(np.invert)

    def sum(
        self,
        axis: ShapeLike | None = None,
        dtype: DTypeLike | None = None,
        out: Any = None,
        keepdims: bool = False,
    ) -> "Array":
        """The sum over all elements or along axes, as `clblas_py.sum`."""
        return self._functions[np.sum](self, axis, dtype, out, keepdims)

    def mean(
        self,
        axis: ShapeLike | None = None,
        dtype: DTypeLike | None = None,
        out: Any = None,
        keepdims: bool = False,
    ) -> "Array":
        """The mean over all elements or along axes, as `clblas_py.mean`."""
        return self._functions[np.mean](self, axis, dtype, out, keepdims)

    def min(
        self, axis: ShapeLike | None = None, out: Any = None, keepdims: bool = False
    ) -> "Array":
        """The least element, or NaN if there is one, as `clblas_py.min`."""
        return self._functions[np.min](self, axis, out, keepdims)

    def max(
        self, axis: ShapeLike | None = None, out: Any = None, keepdims: bool = False
    ) -> "Array":
        """The greatest element, or NaN if there is one, as `clblas_py.max`."""
        return self._functions[np.max](self, axis, out, keepdims)

    def argmin(
        self, axis: int | None = None, out: Any = None, *, keepdims: bool = False
    ) -> "Array":
        """The index of the first least element or the first NaN, as `clblas_py.argmin`.

        Parameters
        ----------
        axis : <one_axis>
        out : <indices_out>
        """
        return self._functions[np.argmin](self, axis, out, keepdims=keepdims)

    def argmax(
        self, axis: int | None = None, out: Any = None, *, keepdims: bool = False
    ) -> "Array":
        """The index of the first greatest element or the first NaN, as `clblas_py.argmax`.

        Parameters
        ----------
        axis : <one_axis>
        out : <indices_out>
        """
        return self._functions[np.argmax](self, axis, out, keepdims=keepdims)

    def any(
        self, axis: ShapeLike | None = None, out: Any = None, keepdims: bool = False
    ) -> "Array":
        """Whether any element is nonzero, as `clblas_py.any`."""
        return self._functions[np.any](self, axis, out, keepdims)

    def all(
        self, axis: ShapeLike | None = None, out: Any = None, keepdims: bool = False
    ) -> "Array":
        """Whether every element is nonzero, as `clblas_py.all`."""
        return self._functions[np.all](self, axis, out, keepdims)

    def clip(
        self,
        min: ArrayLike | None = None,
        max: ArrayLike | None = None,
        out: Any = None,
        **bounds: ArrayLike | None,
    ) -> "Array":
        """The elements held between two bounds, as `clblas_py.clip`.

        Parameters
        ----------
        min, max : <bound>
        bounds : array_like
            `a_min` and `a_max`, which are NumPy's other names for the two.
        """
        return self._functions[np.clip](self, **{"a_min": min, "a_max": max, **bounds}, out=out)

    def round(self, decimals: int = 0, out: Any = None) -> "Array":
        """The elements rounded to a number of decimal places. A half goes to the even neighbour.

        Parameters
        ----------
        decimals : int
            The places to keep after the point. -1 rounds to tens, -2 to hundreds, and so on.
        """
        return self._functions[np.round](self, decimals, out)

    argpartition, argsort, cumprod, cumsum = _Method(), _Method(), _Method(), _Method()
    diagonal, dot, flatten, nonzero = _Method(), _Method(), _Method(), _Method()
    partition, prod, ravel, repeat = _Method(), _Method(), _Method(), _Method()
    searchsorted, sort, squeeze, std = _Method(), _Method(), _Method(), _Method()
    swapaxes, take, trace, var = _Method(), _Method(), _Method(), _Method()

    def __array_namespace__(self, *, api_version: str | None = None) -> Any:
        if api_version not in (None, "2021.12", "2022.12", "2023.12", "2024.12"):
            raise ValueError(f"the array API standard is met up to 2024.12, got {api_version!r}")
        return sys.modules["clblas_py"]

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
        for operand in inputs:
            if not isinstance(operand, _OPERAND_TYPES):
                return NotImplemented
        if method != "__call__" or ufunc not in self._functions:
            name = ufunc.__name__ + ("" if method == "__call__" else f".{method}")
            raise TypeError(not_offered(name))
        if "out" in kwargs:
            (kwargs["out"],) = kwargs["out"]
            if not isinstance(kwargs["out"], Array):  # as in `host += array`
                _refuse_if_guarded()
        return self._functions[ufunc](*inputs, **kwargs)

    def __array_function__(
        self, function: Callable[..., Any], types: Collection[type], args: Any, kwargs: Any
    ) -> Any:
        if not all(issubclass(each, Array | np.ndarray | Variable) for each in types):
            return NotImplemented
        if function not in self._functions:
            raise TypeError(not_offered(function.__name__))
        if isinstance(kwargs.get("out"), np.ndarray):
            _refuse_if_guarded()
        if function in _TAKE_LIKE:
            kwargs = {**kwargs, "device": self.device}
            if kwargs.get("order") == "C":  # NumPy passes its own default on.
                del kwargs["order"]
        if not args:  # NumPy's name for the first parameter may differ from ours.
            first = next(iter(inspect.signature(function).parameters))
            args = (kwargs.pop(first),) if first in kwargs else ()
        return self._functions[function](*args, **kwargs)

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
        _refuse_if_guarded()
        return np.asarray(self.get(), dtype)

    def __copy__(self) -> "Array":
        return self.astype(self.dtype)

    def __deepcopy__(self, memo: object) -> "Array":
        return self.__copy__()

    def __reduce__(self) -> tuple[Callable[..., "Array"], tuple[Any, ...]]:
        """By value: the elements alone, which go to the current device of whoever loads them."""
        return self._functions[np.asarray], (self.get(),)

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


_OPERAND_TYPES = (Array, int, float, complex, np.ndarray, np.number, np.bool_, list, tuple, range)
