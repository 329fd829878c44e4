"""Arrays that stand for a neighbour's: pyopencl's, NumPy's, and any that has DLPack."""

import contextlib
import zlib
from collections.abc import Iterator
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np

from clblas_py.core.array import Array
from clblas_py.core.host import as_host_array, repeats_elements
from clblas_py.core.manual import documented
from clblas_py.core.on_device import DLPACK_CPU, is_guarded
from clblas_py.core.selection import DeviceLike, find_device
from clblas_py.ops import elementwise
from clblas_py.runtime.memory import sharing, transfers, zero_copy
from clblas_py.runtime.memory.view import HostArray

__all__ = ["from_dlpack", "resident", "transfer_guard"]


def from_pyopencl(x: "sharing.PyOpenCLArray", device: DeviceLike | None) -> Array:
    view = sharing.view_of(x, find_device(device if x.queue is None else x.queue))
    layout: Any = SimpleNamespace(shape=view.shape, strides=view.strides, itemsize=1, size=x.size)
    if repeats_elements(layout):  # any Array may be written to
        raise ValueError(
            f"asarray: strides {x.strides} of x repeat elements; pass the array that it repeats"
        )
    return Array(view)


@documented
@contextlib.contextmanager
def resident(x: HostArray, device: DeviceLike | None = None) -> Iterator[Array]:
    """Keep a NumPy array on a device for a `with` block, and write it back at the end.

    If the block raises, nothing is written back: `x` never holds half a computation.

    Parameters
    ----------
    x : ndarray
        A writable array, which must not change during the block.

    Returns
    -------
    context manager
        Its `as` target is the Array that stands for `x`.

    Raises
    ------
    RuntimeError
        At the end of the block, if `x` has changed. Both it and the Array then keep their values.

    Examples
    --------
    >>> x = np.zeros(2, "float32")
    >>> with clb.resident(x) as d:
    ...     d[...] = 5
    >>> print(x)
    [5. 5.]
    """
    if not isinstance(x, np.ndarray):
        raise TypeError(f"resident: x must be a NumPy array, got {type(x).__name__}")
    host = as_host_array("resident", "x", x)
    if not host.flags.writeable:
        raise ValueError("resident: x is written back, but is read-only; use asarray(x)")
    if repeats_elements(host):
        raise ValueError(f"resident: x is written back, but strides {x.strides} repeat elements")
    target, dtype = find_device(device), host.dtype.newbyteorder("=")
    target.require_dtype(dtype, "resident")
    view, before = transfers.upload(target, host, dtype), _checksum(host)
    yield Array(view)
    if _checksum(host) != before:
        raise RuntimeError(
            "resident: x was changed on the host during the block, so the Array was not written "
            "back over it; make such changes through the Array"
        )
    transfers.download(view, host)


def _checksum(host: HostArray) -> int:
    return zlib.crc32(host.ravel("K").data)


@documented
def from_dlpack(x: Any, /, *, device: DeviceLike | None = None, copy: bool | None = None) -> Array:
    """An Array from any array that has DLPack. A CPU device shares the memory of a CPU array.

    A call on shared memory is done with it when it returns, so both sides may use it at any time.

    Parameters
    ----------
    x : object
        It has the methods `__dlpack__` and `__dlpack_device__`.
    copy : bool, optional
        True always copies. False raises a `BufferError` where a copy is needed.

    Returns
    -------
    Array
        It is read-only if it shares the memory of a read-only array.
    """
    is_ours = isinstance(x, Array)
    target = x.device if is_ours and device is None else find_device(device)
    if is_ours and target is x.device:
        return Array(elementwise.duplicate(x._view) if copy else replace(x._view))
    host = np.from_dlpack(x, device=None if x.__dlpack_device__()[0] == DLPACK_CPU else "cpu")
    target.require_dtype(host.dtype, "from_dlpack")
    if not copy and not is_ours and zero_copy.can_map(target, host):
        is_writable = host.flags.writeable and not repeats_elements(host)
        return Array(replace(zero_copy.adopted(target, host), is_writable=is_writable))
    if copy is False and host.size:
        raise BufferError(f"from_dlpack: copy is False, but {target.name} can't share that memory")
    return Array(transfers.upload(target, host, host.dtype))


@documented
@contextlib.contextmanager
def transfer_guard() -> Iterator[None]:
    """Within a `with` block, make each implicit copy of an Array to the host raise a `TypeError`.

    That is what `numpy.asarray`, `host += array` and libraries that don't know Arrays do. `get`,
    `tolist`, `float` and printing still work.

    Returns
    -------
    context manager
        It holds for the calling thread.
    """
    token = is_guarded.set(True)
    try:
        yield
    finally:
        is_guarded.reset(token)
