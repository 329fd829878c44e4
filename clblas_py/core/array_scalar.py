"""An element or a full reduction: a 0-d Array that is immutable, as NumPy's scalars are."""

import numbers
import operator
from collections.abc import Callable
from typing import Any

from numpy.typing import DTypeLike

from clblas_py.core.array import Array
from clblas_py.core.shapes import ShapeLike
from clblas_py.graph.elements import LARGE_BYTES, Elements
from clblas_py.ops import elementwise
from clblas_py.runtime import dry_run
from clblas_py.runtime.dtypes import DType
from clblas_py.runtime.memory import pool, sharing, transfers
from clblas_py.runtime.memory.layout import Shape
from clblas_py.runtime.memory.view import View


class ArrayScalar(Array):
    """A number on a device. No other Array shares its memory, so its value never changes.

    `s += 1` makes a new one. Whatever would be a view of another Array is a copy of this one.
    """

    __slots__ = ("_elements", "_source")

    def __init__(self, view: View, elements: Elements | None = None) -> None:
        """With `elements`, the view is one that they have borrowed."""
        self._source, self._elements = view, elements

    @property
    def _view(self) -> View:  # type: ignore[override]
        """The view of its own memory. Only code that is aware of borrowing takes `_source`."""
        if self._elements is not None:
            self._elements.copy()
            self._elements = None
        return self._source

    @property
    def dtype(self) -> DType:
        return self._source.dtype

    @property  # type: ignore[misc]
    def shape(self) -> Shape:
        return ()

    def item(self, *args: Any) -> Any:
        if args:
            return super().item(*args)
        view = self._source
        while True:  # Once it has been copied, its array may change.
            before = (self._view if view.storage.size > LARGE_BYTES else view).read_only()
            number = transfers.read_element(before)
            if before.storage is view.storage:
                return number.item()

    def __bool__(self) -> bool:
        return bool(self.item())

    def _mutable_copy(self) -> Array:
        return Array(elementwise.duplicate(self._view))

    @property
    def T(self) -> Array:
        return self

    def _part(self, which: int) -> Array:
        return scalar_if_0d(super()._part(which))

    def conj(self) -> Array:
        return super().conj() if self.dtype.kind == "c" else self

    conjugate = conj

    def transpose(self, *axes: ShapeLike | None) -> Array:
        return scalar_if_0d(super().transpose(*axes))

    def reshape(self, *shape: ShapeLike, order: str = "C", copy: bool | None = None) -> Array:
        return scalar_if_0d(self._mutable_copy().reshape(*shape, order=order))

    def copy(self, order: str = "C") -> Array:
        return self

    def astype(
        self,
        dtype: DTypeLike,
        order: str = "K",
        casting: Any = "unsafe",
        subok: bool = True,
        copy: bool = True,
    ) -> Array:
        return scalar_if_0d(super().astype(dtype, casting=casting, copy=False))

    def to_device(self, device: Any, /, *, stream: None = None) -> Array:
        return scalar_if_0d(super().to_device(device, stream=stream))

    def to_pyopencl(self) -> "sharing.PyOpenCLArray":
        return self._mutable_copy().to_pyopencl()

    def is_integer(self) -> bool:
        """Wait for the device, and tell whether the number is whole."""
        return bool(self.dtype.type(self.item()).is_integer())

    def __getitem__(self, key: Any) -> Array:
        return self if type(key) is tuple and not key else self._mutable_copy()[key]

    def __setitem__(self, key: Any, value: Any) -> None:
        raise TypeError(f"the Array {IS_IMMUTABLE}")

    def _repeats(self, other: Any) -> bool:
        """Beside a list or a tuple it is a count, by which Python then repeats that."""
        is_sequence = isinstance(other, list | tuple)
        if is_sequence and self.dtype.kind not in "iu":
            raise TypeError(f"can't repeat a sequence by a {self.dtype}; pass it to asarray first")
        return is_sequence

    def __mul__(self, other: Any) -> Array:
        return NotImplemented if self._repeats(other) else super().__mul__(other)

    def __rmul__(self, other: Any) -> Array:
        return NotImplemented if self._repeats(other) else super().__rmul__(other)

    __iadd__, __isub__, __imul__ = Array.__add__, Array.__sub__, Array.__mul__
    __itruediv__, __ifloordiv__ = Array.__truediv__, Array.__floordiv__
    __imod__, __ipow__ = Array.__mod__, Array.__pow__
    __iand__, __ixor__ = Array.__and__, Array.__xor__
    __ior__ = vars(Array)["__or__"]  # To a type checker, `Array.__or__` makes a union of types.
    __ilshift__, __irshift__ = Array.__lshift__, Array.__rshift__

    def __trunc__(self) -> int:
        return int(self)

    def __hash__(self) -> int:  # type: ignore[override]
        """Python hashes a NaN by its identity, and each `item` is a new object."""
        number = self.item()
        return hash(number) if number == number else id(self)

    def __dlpack__(self, *, copy: bool | None = None, **options: Any) -> Any:
        return super().__dlpack__(copy=copy is not False, **options)

    __copy__ = copy

    def __reduce__(self) -> tuple[Callable[..., Array], tuple[Any, ...]]:
        return operator.getitem, (Array(self._view), ())


numbers.Number.register(ArrayScalar)  # That is how `numpy.isscalar` knows one.

ARRAY_TYPES = frozenset({Array, ArrayScalar})
IS_IMMUTABLE = "is an element or a reduction, so it is immutable; asarray gives a copy to write to"


def element(view: View) -> Array:
    """The value that a 0-d view has now. The view is given up to the result."""
    if view.storage.is_visible or pool.limit is not None or dry_run.current.get() is not None:
        return ArrayScalar(elementwise.duplicate(view).read_only())
    view.is_writable = False
    elements = view.device.tape.elements  # type: ignore[union-attr]
    elements.borrow(view)
    return ArrayScalar(view, elements)


def scalar_if_0d(result: Array) -> Array:
    """A result as NumPy gives it. Nothing may write to the memory of a 0-d one from now on."""
    if type(result) is ArrayScalar or result._view.shape:
        return result
    return ArrayScalar(result._view.read_only())


def to_host(result: Array) -> Any:
    """A copy as NumPy's array, or as its scalar."""
    return result.get()[()] if type(result) is ArrayScalar else result.get()
