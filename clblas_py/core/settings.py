"""What users can say about memory and long work."""

import contextlib
from collections.abc import Iterator

import numpy as np
from numpy.typing import DTypeLike

from clblas_py.core.manual import documented
from clblas_py.core.out_of_core import pipeline
from clblas_py.core.selection import DeviceLike, find_device
from clblas_py.core.shapes import ShapeLike, as_integer, as_integers
from clblas_py.runtime import profiling
from clblas_py.runtime.devices.discovery import flush, synchronize
from clblas_py.runtime.memory import pool, transfers
from clblas_py.runtime.memory.view import HostArray


@documented
def set_memory_limit(nbytes: int | None) -> None:
    """Cap the memory that the library holds on each device.

    Work on host operands then goes through in smaller blocks. Arrays that exist stay, and count.

    Parameters
    ----------
    nbytes : int or None
        The cap in bytes, for Arrays, scratch memory and cached tables together. None lifts it.
    """
    if isinstance(nbytes, float) and nbytes.is_integer():  # such as 1e9
        nbytes = int(nbytes)
    limit = None if nbytes is None else as_integer("set_memory_limit", "nbytes", nbytes)
    if limit is not None and limit <= 0:
        raise ValueError(f"set_memory_limit: nbytes must be positive or None, got {nbytes}")
    pool.set_limit(limit)


@documented
def show_progress(enabled: bool = True) -> None:
    """Show a bar on standard error for each call whose operands go through in blocks.

    Parameters
    ----------
    enabled : bool
        False hides the bars again.
    """
    pipeline.shows_progress = bool(enabled)


@documented
def pinned_empty(
    shape: ShapeLike, dtype: DTypeLike = float, device: DeviceLike | None = None
) -> HostArray:
    """A NumPy array of arbitrary values that a GPU copies directly, with no staging.

    Parameters
    ----------
    dtype : dtype
        Any dtype of numbers, or bool.

    Returns
    -------
    ndarray
        Its memory can't be swapped out, so use it for a buffer that is filled many times.
    """
    extents, wanted = as_integers("pinned_empty", "shape", shape), np.dtype(dtype)
    if min(extents, default=0) < 0:
        raise ValueError(f"pinned_empty: shape must not be negative, got {extents}")
    if wanted.kind not in "biufc":
        raise TypeError(f"pinned_empty: dtype must be one of numbers, got {wanted}")
    return transfers.pinned_empty(find_device(device), extents, wanted)


@documented
@contextlib.contextmanager
def profile() -> Iterator[profiling.Profile]:
    """Measure what each line in a `with` block costs, in all threads.

    Each launch is waited for, and work is fused only within a line. So the block runs slower.

    Returns
    -------
    context manager
        `print` of its `as` target gives the device's time, launches, builds, copies and waits for
        each line of your code, largest first.

    Examples
    --------
    >>> x = clb.ones(1000, "float32")
    >>> with clb.profile() as p:
    ...     on_host = np.asarray(x * 2)
    >>> [cost.downloaded_bytes for cost in p.lines.values()]  # or print(p)
    [4000]
    """
    synchronize()
    outer, profiling.active = profiling.active, (inner := profiling.Profile())
    try:
        yield inner
        flush()
    finally:
        profiling.active = outer
