"""NumPy's basic indexing and its rules for shapes and axes, on views."""

import math
import operator
from collections.abc import Iterable
from typing import Any, SupportsIndex

import numpy as np

from clblas_py.runtime.memory.view import Shape, View

ShapeLike = SupportsIndex | Iterable[SupportsIndex]


def as_integer(routine: str, name: str, value: Any) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(f"{routine}: {name} must be an integer, got {value!r}") from None


def as_integers(routine: str, name: str, value: Any) -> tuple[int, ...]:
    """One integer or a sequence of them, as a tuple."""
    return tuple(
        as_integer(routine, name, each) for each in (value if np.iterable(value) else [value])
    )


def as_axes(routine: str, value: Any, rank: int) -> tuple[int, ...]:
    """Distinct axes, counted from the front."""
    given = as_integers(routine, "axis", value)
    for axis in given:
        if not -rank <= axis < rank:
            raise np.exceptions.AxisError(axis, rank, routine)
    axes = tuple(axis % rank for axis in given)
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
    ellipses = [position for position, item in enumerate(key) if item is Ellipsis]
    indexed = sum(item is not None for item in key) - len(ellipses)
    if len(ellipses) > 1:
        raise IndexError("an index can have only one ellipsis")
    if indexed > len(view.shape):
        raise IndexError(f"{indexed} indices are too many for an Array of shape {view.shape}")
    gap = ellipses[0] if ellipses else len(key)
    key = (*key[:gap], *[slice(None)] * (len(view.shape) - indexed), *key[gap + 1 :])

    old_axes = zip(view.shape, view.strides, strict=True)
    shape, strides, shift = [], [], 0
    for item in key:
        extent, stride = (1, 0) if item is None else next(old_axes)
        if item is None or isinstance(item, slice):
            picked = range(extent)[item or slice(None)]
            shape.append(len(picked))
            strides.append(stride * picked.step if len(picked) > 1 else stride)
            shift += stride * picked.start if picked else 0
        else:
            shift += stride * _position(item, extent)
    return view.restrided(tuple(shape), tuple(strides), shift)


def _position(item: Any, extent: int) -> int:
    if isinstance(item, bool) or not hasattr(item, "__index__") or getattr(item, "shape", ()) != ():
        raise TypeError(
            "an Array takes integers, slices, None, ... and one integer array as indices, "
            f"got {type(item).__name__}"
        )
    index = operator.index(item)
    if not -extent <= index < extent:
        raise IndexError(f"index {index} is out of bounds for an axis of length {extent}")
    return index % extent
