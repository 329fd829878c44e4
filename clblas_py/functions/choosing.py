"""Choosing among arrays, element by element; and among the slices of one."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from clblas_py.core import promotion
from clblas_py.core.array import Array, first_array
from clblas_py.core.call import Output
from clblas_py.core.manual import documented
from clblas_py.core.routine import routine
from clblas_py.core.selection import find_device
from clblas_py.core.uploads import ArrayOrNumber
from clblas_py.functions.composing import flat_or_along, into
from clblas_py.functions.creation import asarray
from clblas_py.functions.indexing import in_range, take_along_unchecked, take_unchecked
from clblas_py.functions.searching import flatnonzero, where
from clblas_py.functions.views import broadcast_to
from clblas_py.ops import reduce
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.dtypes import BOOL, DType
from clblas_py.runtime.programs.variables import derive, sample

__all__ = ["choose", "compress", "select"]


def common_dtype(device: Device, values: Sequence[Any]) -> DType:
    """That of Arrays and numbers, of which Python's have no precision of their own."""
    return promotion.common(
        device, *(x.dtype if isinstance(x, Array) else sample(x) for x in values)
    )


def _promoted(device: Device, values: Sequence[Any]) -> list[Any]:
    """All in their common dtype. As in `where`, an integer that doesn't fit wraps."""
    dtype = common_dtype(device, values)

    def converted(number: Any) -> Any:
        return np.asarray(number).astype(dtype)[()]

    return [
        x.astype(dtype, copy=False) if isinstance(x, Array) else derive(converted, x)
        for x in values
    ]


@documented
def select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    """For each element, the choice whose condition is the first to hold. All operands broadcast.

    Parameters
    ----------
    condlist : sequence of array_like of bools
        The conditions.
    choicelist : sequence of array_like
        The values for each.
    default : array_like
        The values where none holds.

    Examples
    --------
    >>> x = clb.arange(5)
    >>> print(clb.select([x < 1, x < 3], [-1, 10 * x], 99))
    [-1 10 20 99 99]
    """
    if len(condlist) != len(choicelist) or not len(condlist):
        raise ValueError("select: there must be one choice for each condition, and at least one")
    return _select(*condlist, *choicelist, default)


@routine
def _select(*operands: ArrayOrNumber) -> Any:
    count = len(operands) // 2
    device = find_device(getattr(first_array(operands), "device", None))
    conditions = [asarray(x, device=device) for x in operands[:count]]
    if others := [x.dtype for x in conditions if x.dtype != BOOL]:
        raise TypeError(f"select: the conditions must hold bools, got {others[0]}")
    *choices, result = _promoted(device, operands[count:])
    for condition, choice in zip(conditions[::-1], choices[::-1], strict=True):
        result = where(condition, choice, result)
    return result


@documented
def choose(
    a: Any,
    choices: Any,
    out: Output | None = None,
    mode: Literal["raise", "wrap", "clip"] = "raise",
) -> Any:
    """For each element, the value from the array that an index names. All operands broadcast.

    Parameters
    ----------
    a : array_like of ints
        The indices, from 0 to the number of choices less one.
    choices : sequence of array_like
        The arrays, or one whose first axis runs through them.
    mode : {"raise", "wrap", "clip"}
        What an index out of range does. Only "raise" waits for the device.
    """
    if not len(choices):
        raise ValueError("choose: there must be at least one choice")
    is_stacked = isinstance(choices, Array | np.ndarray)
    operands = [choices] if is_stacked else choices
    return _choose(a, *operands, is_stacked=is_stacked, out=out, mode=mode)


@routine
def _choose(
    a: Array, *choices: ArrayOrNumber, is_stacked: bool, out: Output | None, mode: str
) -> Array:
    indices = nonnegative("choose", a, len(choices[0] if is_stacked else choices), mode)
    if is_stacked:
        (table,) = choices
        shape = np.broadcast_shapes(a.shape, table.shape[1:])
        table = table[(slice(None), *[None] * (len(shape) + 1 - table.ndim))]
        rows = broadcast_to(indices, shape)[None]
        if table.size == len(table):
            return into("choose", out, take_unchecked(table.reshape(-1), 0, rows)[0, ...])
        return into("choose", out, take_along_unchecked(table, 0, rows)[0, ...])
    values = _promoted(a.device, choices)
    result = values[0]
    for index in range(len(values) > 1, len(values)):
        result = where(indices == index, values[index], result)
    return into("choose", out, result)


def nonnegative(routine: str, indices: Array, extent: int, mode: str) -> Array:
    """As `in_range`, where no index counts from the end, and "raise" raises a `ValueError`."""

    def require_in_range(extremes: Any) -> None:
        if extremes[0] < 0 or int(extremes[1]) >= extent:
            least, greatest = extremes
            raise ValueError(f"{routine}: indices from {least} to {greatest} don't fit {extent}")

    if indices.dtype.kind not in "biu":
        raise TypeError(f"{routine}: indices must be integers, got {indices.dtype}")
    if mode != "raise" and extent:
        return in_range(routine, indices, extent, mode)
    if indices.size:
        reduce.check_extremes(indices._view, require_in_range)
    return indices


@routine
def compress(
    condition: Array, a: Array, axis: int | None = None, out: Output | None = None
) -> Array:
    """The slices along an axis for which a condition holds. The call waits for their number.

    Parameters
    ----------
    condition : (n,) array_like
        True where it is nonzero. If it is shorter than the axis, the rest is left out.
    axis : <along_or_flat>
    """
    if condition.ndim != 1:
        raise ValueError(f"compress: condition must be a vector, got shape {condition.shape}")
    a, axis = flat_or_along("compress", a if a.ndim else a[None], axis)
    indices = flatnonzero(condition)
    if len(condition) > a.shape[axis]:
        indices = in_range("compress", indices, a.shape[axis], "raise")
    return into("compress", out, take_unchecked(a, axis, indices))
