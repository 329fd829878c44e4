"""NumPy's basic indexing and its rules for shapes and axes, on views."""

import math
import operator
from collections.abc import Iterable, Sequence
from typing import Any, SupportsIndex, cast

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from clblas_py.runtime.dry_run import NeedsData
from clblas_py.runtime.memory.layout import Shape, Strides
from clblas_py.runtime.memory.view import View

ShapeLike = SupportsIndex | Iterable[SupportsIndex]

_BASIC = frozenset({int, slice, type(None), type(Ellipsis)})


def as_integer(routine: str, name: str, value: Any) -> int:
    try:
        return operator.index(value)
    except NeedsData:
        raise
    except TypeError:
        raise TypeError(f"{routine}: {name} must be an integer, got {value!r}") from None


def as_integers(routine: str, name: str, value: Any) -> tuple[int, ...]:
    """One integer or a sequence of them, as a tuple."""
    if type(value) is int:
        return (value,)
    return tuple(
        as_integer(routine, name, each) for each in (value if np.iterable(value) else [value])
    )


def as_axes(routine: str, value: Any, rank: int) -> tuple[int, ...]:
    """Distinct axes, counted from the front."""
    axes = normalize_axis_tuple(as_integers(routine, "axis", value), rank, routine, True)
    if len(set(axes)) < len(axes):
        raise ValueError(f"{routine}: axis must not repeat, got {value!r}")
    return axes


def resolve_shape(wanted: Shape, size: int) -> Shape:
    """Fill in the one extent that may be -1."""
    known = math.prod(extent for extent in wanted if extent != -1)
    shape = wanted
    if wanted.count(-1) == 1 and known > 0:
        shape = tuple(size // known if extent == -1 else extent for extent in wanted)
    if math.prod(shape) != size or min(shape, default=0) < 0:
        raise ValueError(f"reshape: can't give {size} elements the shape {wanted}")
    return shape


def select(view: View, key: tuple[Any, ...]) -> View:
    """The view that integers, slices, None and one Ellipsis pick out."""
    items = [x if type(x) in _BASIC else _as_index(x) for x in key]
    return cast("View", select_if_basic(view, items))


def select_if_basic(view: View, key: Sequence[Any]) -> View | None:
    """The result is None if the key has any other type than those, or than Python's own `int`."""
    old_shape, old_strides, offset = view.shape, view.strides, view.offset
    shape: Shape = ()
    strides: Strides = ()
    axis, rank = 0, len(old_shape)
    for item in key:
        kind = type(item)
        if kind is slice and axis < rank:
            picked, stride = range(old_shape[axis])[item], old_strides[axis]
            count = len(picked)
            shape += (count,)
            strides += (stride * picked.step if count > 1 else stride,)
            offset += stride * picked.start if count else 0
            axis += 1
        elif kind is int and axis < rank:
            extent = old_shape[axis]
            if not -extent <= item < extent:
                raise IndexError(f"index {item} is out of bounds for an axis of length {extent}")
            offset += old_strides[axis] * (item % extent)
            axis += 1
        elif item is None:
            shape += (1,)
            strides += (0,)
        elif not _BASIC.issuperset(map(type, key)):
            return None
        elif item is Ellipsis:
            if key.count(Ellipsis) > 1:
                raise IndexError("an index can have only one ellipsis")
            end = axis + max(rank - _indexed_axes(key), 0)
            shape += old_shape[axis:end]
            strides += old_strides[axis:end]
            axis = end
        else:
            raise IndexError(
                f"{_indexed_axes(key)} indices are too many for an Array of shape {old_shape}"
            )
    if axis < rank:
        shape, strides = shape + old_shape[axis:], strides + old_strides[axis:]
    return View(view.device, view.storage, view.dtype, offset, shape, strides, view.is_writable)


def _indexed_axes(key: Sequence[Any]) -> int:
    return sum(item is not None and item is not Ellipsis for item in key)


def _as_index(item: Any) -> int:
    if isinstance(item, bool) or not hasattr(item, "__index__") or getattr(item, "shape", ()) != ():
        raise TypeError(
            "an Array takes integers, slices, None, ... and integer or bool arrays as indices, "
            f"got {type(item).__name__}"
        )
    return int(operator.index(item))
