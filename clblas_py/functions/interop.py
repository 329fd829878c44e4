"""Arrays that stand for a neighbour's: pyopencl's with no copy, and NumPy's for a block."""

import contextlib
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np

from clblas_py.core.array import Array
from clblas_py.core.host import as_host_array, repeats_elements
from clblas_py.core.manual import documented
from clblas_py.core.selection import DeviceLike, find_device
from clblas_py.runtime.memory import sharing, transfers
from clblas_py.runtime.memory.view import HostArray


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
        A writable array. Any change made to it during the block is overwritten.

    Returns
    -------
    context manager
        Its `as` target is the Array that stands for `x`.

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
    view = transfers.upload(target, host, dtype)
    yield Array(view)
    transfers.download(view, host)
