"""A sparse array's parts from what users pass. Bad indices are refused before any is followed."""

import operator
from typing import Any

import numpy as np

from clblas_py.core.array import Array
from clblas_py.core.methods import package as xp
from clblas_py.ops import reduce
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.dtypes import INT64
from clblas_py.sparse.patterns import Pattern, Shape, oriented


def as_shape(shape: Any) -> Shape:
    sides = [*map(operator.index, shape if np.iterable(shape) else [shape])]
    if len(sides) != 2 or min(sides) < 0 or sides[0] * sides[1] >> 63:
        raise ValueError(
            f"a sparse array needs two sides, not negative and with a product below 2^63, "
            f"got shape {shape}"
        )
    return sides[0], sides[1]


def as_entries(data: Any, dtype: Any, device: Device, copy: bool = False) -> Array:
    entries = xp.asarray(data, dtype, device=device, copy=copy or None)
    if entries.dtype == np.float16:
        raise ValueError("a sparse array can't hold float16")
    return entries


def _as_indices(name: str, given: Any, device: Device) -> Array:
    indices = xp.asarray(given, device=device)
    if indices.ndim != 1 or (indices.size and indices.dtype.kind not in "iu"):
        raise ValueError(
            f"{name} must be a vector of integers, got {indices.dtype} of shape {indices.shape}"
        )
    return indices if indices.dtype == np.int32 else indices.astype(INT64, copy=False)


def _extent(name: str, indices: Array, given: int | None) -> int:
    """The given one, once the indices are seen to fit it, or else the least that they do."""
    if not indices.size:
        if given is None:
            raise ValueError("the shape is needed, since there are no entries")
        return given
    least, largest = reduce.known_extremes(indices._view).tolist()
    if least < 0 or (given is not None and largest >= given):
        raise ValueError(
            f"{name} has {least if least < 0 else largest}, which is outside the shape"
        )
    return largest + 1 if given is None else given


def from_coordinates(data: Array, coordinates: Any, shape: Shape | None) -> Pattern:
    if len(coordinates) != 2:
        raise ValueError(f"expected rows and columns, got {len(coordinates)} arrays of indices")
    row, col = (_as_indices("each index array", each, data.device) for each in coordinates)
    if not data.shape == row.shape == col.shape:
        raise ValueError(
            f"data, row and col must have one length, got shapes {data.shape}, {row.shape} "
            f"and {col.shape}"
        )
    rows, columns = shape or (None, None)
    found = _extent("row", row, rows), _extent("col", col, columns)
    return Pattern(as_shape(found), col, major=row)


def from_compressed(
    data: Array, indices: Any, indptr: Any, shape: Shape | None, axis: int
) -> Pattern:
    """Entries beyond the end of `indptr` are left out, as in SciPy."""
    indices = _as_indices("indices", indices, data.device)
    indptr = _as_indices("indptr", indptr, data.device)
    lines, length = oriented(shape, axis) if shape else (max(indptr.size - 1, 0), None)
    if indptr.size != lines + 1:
        raise ValueError(f"indptr must have {lines + 1} elements, got {indptr.size}")
    if data.shape != indices.shape:
        raise ValueError(
            f"data and indices must have one length, got shapes {data.shape} and {indices.shape}"
        )
    falls = (indptr[1:] < indptr[:-1]).any()
    first, size, falls = xp.stack([indptr[0], indptr[-1], falls]).tolist()
    if first or falls or size > data.size:
        raise ValueError(f"indptr must start at 0, never fall, and end at {data.size} at most")
    found = lines, _extent("indices", indices[:size], length)
    return Pattern(as_shape(found), indices[:size], indptr=indptr)
