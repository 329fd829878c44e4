"""NumPy's functions that move elements about, or only describe an array."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from clblas_py.core import mapping
from clblas_py.core.array import COUNTERPARTS, Array
from clblas_py.core.shapes import ShapeLike, as_axes, as_integer, as_integers
from clblas_py.functions.constructors import empty_like
from clblas_py.functions.creation import asarray
from clblas_py.ops import elementwise
from clblas_py.runtime.memory import pool
from clblas_py.runtime.memory.view import memory_order, pick


def roll(x: ArrayLike, shift: ShapeLike, axis: ShapeLike | None = None) -> Any:
    """Shift along axes, with what leaves at one end entering at the other, as `numpy.roll`."""
    array = asarray(x)
    if axis is None:
        return mapping.delivered(roll(array.reshape(-1), shift, 0).reshape(array.shape), [x])
    shifts, axes = as_integers("roll", "shift", shift), as_integers("roll", "axis", axis)
    if len(shifts) != len(axes) and 1 not in (len(shifts), len(axes)):
        raise ValueError(f"roll: shift and axis must broadcast, got {shift!r} and {axis!r}")
    totals = [0] * array.ndim
    for places, each in np.broadcast(np.array(shifts, object), axes):
        totals[as_axes("roll", each, array.ndim)[0]] += places

    result = empty_like(array)
    blocks = [(array._view, result._view)]
    for each, (n, total) in enumerate(zip(array.shape, totals, strict=True)):
        if n and (k := total % n):
            blocks = [
                (source.sliced(each, *old), target.sliced(each, *new))
                for source, target in blocks
                for old, new in (((0, n - k), (k, n)), ((n - k, n), (0, k)))
            ]
    for source, target in blocks:
        elementwise.copy(source, target)
    return mapping.delivered(result, [x])


def concatenate(
    arrays: Iterable[ArrayLike],
    axis: int | None = 0,
    out: Array | None = None,
    *,
    dtype: DTypeLike | None = None,
) -> Any:
    """Join arrays along an axis, or flattened if that is None, as `numpy.concatenate`."""
    name = "concatenate"
    given = [*arrays, mapping.as_output(name, out)]
    if len(given) == 1:
        raise ValueError(f"{name}: arrays must not be empty")
    if out is not None and dtype is not None:
        raise TypeError(f"{name}: pass out or dtype, not both")
    device = mapping.common_device(name, given)
    parts = [asarray(each, device=device) for each in given[:-1]]  # type: ignore[arg-type]
    views = [(part.reshape(-1) if axis is None else part)._view for part in parts]
    first = views[0].shape
    (along,) = as_axes(name, 0 if axis is None else as_integer(name, "axis", axis), len(first))
    if len({(len(v.shape), v.shape[:along], v.shape[along + 1 :]) for v in views}) > 1:
        shapes = " and ".join(str(view.shape) for view in views)
        raise ValueError(f"{name}: the shapes may differ only on axis {along}, got {shapes}")
    shape = (*first[:along], sum(view.shape[along] for view in views), *first[along + 1 :])

    if out is None:
        wanted = mapping.promoted(views, device) if dtype is None else np.dtype(dtype)
        device.require_dtype(wanted, name)
        largest = max(views, key=lambda view: view.size)
        out = Array(pool.empty(device, shape, wanted, memory_order(largest.strides)))
    elif out.shape != shape:
        raise ValueError(f"{name}: out must have shape {shape}, got {out.shape}")
    for view in views:
        mapping.require_cast(name, view.dtype, out.dtype)
    start = 0
    for view in [elementwise.copy_if_overlap(out._view, view) for view in views]:
        elementwise.copy(view, out._view.sliced(along, start, start + view.shape[along]))
        start += view.shape[along]
    return mapping.delivered(out, given)


def _size(a: Array, axis: ShapeLike | None = None) -> int:
    return a.size if axis is None else math.prod(pick(a.shape, as_axes("size", axis, a.ndim)))


def _result_type(*values: Any) -> Any:
    return np.result_type(*(each.dtype if isinstance(each, Array) else each for each in values))


COUNTERPARTS.update(
    {
        np.roll: roll,
        np.concatenate: concatenate,
        np.copy: lambda a: Array(elementwise.duplicate(a._view)),
        np.reshape: lambda a, shape: a.reshape(shape),
        np.ravel: lambda a: a.reshape(-1),
        np.transpose: lambda a, axes=None: a.transpose(axes),
        np.real: lambda val: val.real,
        np.imag: lambda val: val.imag,
        np.shape: lambda a: a.shape,
        np.ndim: lambda a: a.ndim,
        np.size: _size,
        np.result_type: _result_type,
        np.iscomplexobj: lambda x: x.dtype.kind == "c",
        np.isrealobj: lambda x: x.dtype.kind != "c",
    }
)
