"""The ways in which an Array's values leave the library: to the host, DLPack and pyopencl."""

import operator
from contextvars import ContextVar
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from clblas_py.core import printing
from clblas_py.core.manual import documented
from clblas_py.ops import elementwise
from clblas_py.runtime.memory import sharing, transfers, zero_copy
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
class OnDevice:
    """The base of `Array`."""

    __slots__ = ("__weakref__", "_view")
    _view: View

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

    def item(self, *args: Any) -> Any:
        """Wait for the device, and fetch an element.

        Parameters
        ----------
        args : ints, or one tuple of ints
            Its place in C order, or its index along each axis. The only element needs none.

        Returns
        -------
        bool, int, float or complex
            The element as Python's own number.

        Raises
        ------
        ValueError
            If no place is given, unless there is exactly one element.
        """
        if args:
            array: Any = self
            place = args[0] if len(args) == 1 and isinstance(args[0], tuple) else args
            return (array.flat[place[0]] if len(place) == 1 else array[place]).item()
        if self._view.size != 1:
            raise ValueError(
                f"item: expected an Array of one element, got shape {self._view.shape}"
            )
        return transfers.read_element(self._view).item()

    def to_pyopencl(self) -> "sharing.PyOpenCLArray":
        """Share the elements with pyopencl, with no copy.

        Returns
        -------
        pyopencl.array.Array
            It has the same memory, offset, strides and queue.
        """
        return sharing.export(self._view)

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_CPU if self._view.device.specs.is_cpu else _DLPACK_OPENCL, 0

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
        if self._view.device.specs.is_cpu:
            exposed = zero_copy.exposed(self._view)
            return exposed.__dlpack__(dl_device=dl_device, copy=copy, **options)
        if copy is False or (dl_device or self.__dlpack_device__())[0] != DLPACK_CPU:
            raise BufferError(
                f"the memory of {self._view.device.name} can only be copied to the host; "
                "ask for that, as numpy.from_dlpack(x, device='cpu') does"
            )
        return self.get().__dlpack__(copy=True, **options)  # That marks the capsule as a copy.

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> HostArray:
        if copy is False:
            raise ValueError("an Array can't become a NumPy array without a copy")
        refuse_if_guarded()
        return np.asarray(self.get(), dtype)

    def __bool__(self) -> bool:
        if self._view.size != 1:
            raise ValueError(
                f"the truth of an Array of shape {self._view.shape} is ambiguous; "
                "use any() or all()"
            )
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __round__(self, digits: int | None = None) -> Any:
        return round(self._view.dtype.type(self.item()), digits)

    def __complex__(self) -> complex:
        return complex(self.item())

    def __index__(self) -> int:
        if self._view.shape or self._view.dtype.kind not in "iu":
            raise TypeError(
                "only a 0-d integer Array can be an index, "
                f"got {self._view.dtype} of shape {self._view.shape}"
            )
        return operator.index(self.item())

    def __format__(self, spec: str) -> str:
        return format(self.get()[()], spec)

    def __str__(self) -> str:
        return printing.to_str(self._view)

    def __repr__(self) -> str:
        return printing.to_repr(self._view)
