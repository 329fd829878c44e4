"""Grids and joined arrays that are written with slices, and their relatives."""

import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from clblas_py.core import promotion
from clblas_py.core.array import Array, first_array
from clblas_py.core.array_scalar import to_host
from clblas_py.core.manual import documented
from clblas_py.core.routine import routine
from clblas_py.core.selection import DeviceLike, find_device
from clblas_py.core.shapes import ShapeLike, as_integers
from clblas_py.core.uploads import ArrayOrNumber
from clblas_py.functions.choosing import common_dtype
from clblas_py.functions.creation import arange, asarray, empty, full
from clblas_py.functions.manipulation import concatenate
from clblas_py.functions.ranges import linspace
from clblas_py.functions.searching import flatnonzero
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.dtypes import BOOL, INT64
from clblas_py.runtime.programs.variables import sample

__all__ = ["c_", "indices", "ix_", "mgrid", "ndenumerate", "ogrid", "r_"]


def _open_grid(vectors: Sequence[Array]) -> tuple[Array, ...]:
    """Each vector along an axis of its own."""
    axes = range(len(vectors))
    return tuple(x.reshape([x.size if i == j else 1 for j in axes]) for i, x in enumerate(vectors))


def _dense_grid(vectors: Sequence[Array], dtype: DTypeLike, device: DeviceLike | None) -> Array:
    result = empty((len(vectors), *map(len, vectors)), dtype, device=device)
    for axis, coordinates in enumerate(_open_grid(vectors)):
        result[axis] = coordinates
    return result


@documented
def indices(
    dimensions: ShapeLike,
    dtype: DTypeLike = int,
    sparse: bool = False,
    *,
    device: DeviceLike | None = None,
) -> Any:
    """Each element's index along each axis of a grid.

    Parameters
    ----------
    dimensions : <shape>
    dtype : dtype
        That of the indices.
    sparse : bool
        Whether to give a tuple of Arrays, each with length 1 along the other axes.

    Returns
    -------
    Array or tuple of Arrays
        Item `i` has the indices along axis `i`.

    Examples
    --------
    >>> rows, columns = clb.indices((2, 3))
    >>> print(10 * rows + columns)
    [[ 0  1  2]
     [10 11 12]]
    """
    extents = as_integers("indices", "dimensions", dimensions)
    if min(extents, default=0) < 0:
        raise ValueError(f"indices: dimensions must not be negative, got {extents}")
    vectors = [arange(n, device=device).astype(dtype, copy=False) for n in extents]
    return _open_grid(vectors) if sparse else _dense_grid(vectors, dtype, device)


@documented
def ix_(*args: ArrayLike) -> Any:
    """Indices that pick every combination of some places along each axis.

    Parameters
    ----------
    args : array_like of ints or bools
        A vector for each axis. A mask makes the call wait.

    Returns
    -------
    tuple of arrays
        Each has length 1 along the other axes.

    Examples
    --------
    >>> print(clb.arange(9).reshape(3, 3)[clb.ix_([0, 2], [1, 2])])
    [[1 2]
     [7 8]]
    """
    device = getattr(first_array(args), "device", None)
    is_empty = [isinstance(x, list | tuple | range) and not x for x in args]
    return _ix_(
        *(empty(0, INT64, device=device) if e else x for x, e in zip(args, is_empty, strict=True))
    )


@routine
def _ix_(*vectors: Array) -> tuple[Array, ...]:
    if others := [x.shape for x in vectors if x.ndim != 1]:
        raise ValueError(f"ix_: each argument must be a vector, got shape {others[0]}")
    return _open_grid([flatnonzero(x) if x.dtype == BOOL else x for x in vectors])


def _numbers(item: slice) -> tuple[Any, Any, Any, bool]:
    """The start, stop and step; and whether the step, which was imaginary, is a count instead."""
    if not isinstance(item, slice):
        raise TypeError(f"a grid takes slices, got {type(item).__name__}")
    given = (item.start, item.stop, item.step)
    start, stop, step = (to_host(x[()]) if isinstance(x, Array) else x for x in given)
    is_count = isinstance(step, complex | np.complexfloating)
    step = 1 if step is None else abs(step) if is_count else step
    return 0 if start is None else start, stop, step, is_count


def _device_of(items: Sequence[Any]) -> Device:
    parts = [(x.start, x.stop, x.step) if isinstance(x, slice) else x for x in items]
    return find_device(getattr(first_array(parts), "device", None))


class _Grid:
    """`mgrid[a:b:step, ...]` is an Array with the coordinates of a grid's points along each axis.

    `ogrid` gives a tuple of Arrays, each with length 1 along the other axes. A step such as `5j`
    asks for 5 points, of which `b` is the last. An end that is on the device makes the call wait.
    """

    def __init__(self, *, sparse: bool) -> None:
        self.sparse = sparse

    def __getitem__(self, key: Any) -> Any:
        items = [key] if isinstance(key, slice) else key
        device, axes = _device_of(items), [*map(_numbers, items)]
        if isinstance(key, slice) and not axes[0][3]:
            return arange(*axes[0][:3], device=device)
        dtype = promotion.common(device, 0, *(sample(x) for axis in axes for x in axis[:3]))
        vectors = []
        for start, stop, step, is_count in axes:
            count = int(step) if is_count else math.ceil((stop - start) / step)
            if count < 0 and not self.sparse:
                raise ValueError(f"mgrid: the step {step} doesn't lead from {start} to {stop}")
            spacing = (stop - start) / float(max(count - 1, 1)) if is_count else step
            vectors.append(arange(count, device=device).astype(dtype) * spacing + start)
        if isinstance(key, slice):
            return vectors[0]
        return _open_grid(vectors) if self.sparse else _dense_grid(vectors, dtype, device)


class _Joiner:
    """`r_[...]` joins arrays, numbers and ranges along the first axis, and `c_[...]` as columns.

    A slice stands for `arange`, or with a step such as `5j` for `linspace`. A first item such as
    "1,2,0" gives the axis, the least number of axes, and where an item's own axes then start.
    """

    def __init__(self, axis: int, ndmin: int, start: int) -> None:
        self._options = axis, ndmin, start

    def __getitem__(self, key: Any) -> Any:
        items, options = [*key] if isinstance(key, tuple) else [key], self._options
        if items and isinstance(items[0], str):
            given = _directive(items.pop(0))
            options = (*given, *options[len(given) :])  # type: ignore[assignment]
        if any(isinstance(x, str) for x in items):
            raise ValueError("r_: only the first item may be a string")
        device = _device_of(items)
        operands = (_range(x, device) if isinstance(x, slice) else x for x in items)
        return _r_(*operands, options=options)

    def __len__(self) -> int:
        return 0


def _directive(text: str) -> list[int]:
    if text in ("r", "c"):
        raise ValueError(f"r_: {text!r} asks for a numpy.matrix, which is left out; use reshape")
    try:
        return [int(each) for each in text.split(",")[:3]]
    except ValueError:
        raise ValueError(f"r_: a string must hold up to three integers, got {text!r}") from None


def _range(item: slice, device: Device) -> Any:
    start, stop, step, is_count = _numbers(item)
    if is_count:
        return linspace(start, stop, int(step), device=device)
    return arange(start, stop, step, device=device)


@routine
def _r_(*items: ArrayOrNumber, options: tuple[int, int, int]) -> Array:
    axis, ndmin, start = options
    device = _device_of(items)
    dtype, parts = common_dtype(device, items), []
    for item in items:
        x = item if isinstance(item, Array) else full(1, item, dtype, device=device)
        if (new := ndmin - x.ndim) > 0:
            before = min(start + (new + 1) * (start < 0), new)
            x = x[(*[None] * before, ..., *[None] * (new - before))]
        parts.append(x)
    return concatenate(parts, axis, dtype=dtype)


mgrid, ogrid = _Grid(sparse=False), _Grid(sparse=True)
r_, c_ = _Joiner(0, 1, -1), _Joiner(-1, 2, 0)


@documented
class ndenumerate:
    """An iterator over each element's index and value, in C order.

    An Array is copied to the host once, at the start, so the values are NumPy's scalars.

    Parameters
    ----------
    arr : array_like
        The elements.
    """

    def __init__(self, arr: ArrayLike) -> None:
        self._pairs = np.ndenumerate(arr if first_array(arr) is None else asarray(arr).get())

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> tuple[tuple[int, ...], Any]:
        return next(self._pairs)
