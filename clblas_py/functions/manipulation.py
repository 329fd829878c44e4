"""Functions that move elements about.

Returns
-------
Array or ndarray
    An Array if any operand is one, else NumPy's. A passed `out` is returned itself.
"""

from collections.abc import Iterable
from typing import Any, Literal, cast, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from clblas_py.core import promotion
from clblas_py.core.array import Array
from clblas_py.core.call import Call, Output
from clblas_py.core.host import PYTHON_NUMBERS
from clblas_py.core.result_types import Out
from clblas_py.core.routine import routine
from clblas_py.core.shapes import ShapeLike, as_axes, as_integer, as_integers
from clblas_py.ops import elementwise
from clblas_py.runtime.dtypes import DType
from clblas_py.runtime.memory.view import HostArray, View

__all__ = ["concatenate", "roll"]

Casting = Literal["no", "equiv", "safe", "same_kind", "unsafe"]


@routine
def roll(call: Call, a: ArrayLike, shift: ShapeLike, axis: ShapeLike | None = None) -> Any:
    """Shift along axes, with what leaves at one end entering at the other, as `numpy.roll`.

    Parameters
    ----------
    shift : int or tuple of ints
        How many places the elements move toward the end, for all of `axis` or for each.
    axis : int or tuple of ints, optional
        The axes to shift along. By default all elements shift as one sequence, in C order.

    Examples
    --------
    >>> print(clb.roll(clb.arange(5), 2))
    [3 4 0 1 2]
    """
    source = call.input("a", a)
    shifts = as_integers("roll", "shift", shift)
    axes = (0,) if axis is None else as_integers("roll", "axis", axis)
    if len(shifts) != len(axes) and 1 not in (len(shifts), len(axes)):
        raise ValueError(f"roll: shift and axis must broadcast, got {shift!r} and {axis!r}")
    totals = [0] * (1 if axis is None else len(source.shape))
    for places, each in np.broadcast(np.array(shifts, object), axes):
        totals[as_axes("roll", each, len(totals))[0]] += places
    dtype = promotion.numpy(call, [source])
    target = call.new_output(source.shape, dtype, None if axis is None else source.memory_order)
    call.place(dtype)

    # Each shifted axis has two parts that change places, so there is a copy for each corner.
    views = source.view, target.view
    corners = [tuple(map(_flattened, views)) if axis is None else views]
    for each, (n, total) in enumerate(zip(corners[0][0].shape, totals, strict=True)):
        if n and (k := total % n):
            corners = [
                (before.sliced(each, *old), after.sliced(each, *new))
                for before, after in corners
                for old, new in (((0, n - k), (k, n)), ((n - k, n), (0, k)))
            ]
    for before, after in corners:
        elementwise.copy(before, after)
    return call.result(target)


@overload
def concatenate(
    arrays: Iterable[ArrayLike], axis: int | None = 0, *, out: Out, casting: Casting = ...
) -> Out: ...
@overload
def concatenate(
    arrays: Iterable[Array],
    axis: int | None = 0,
    *,
    dtype: DTypeLike | None = None,
    casting: Casting = ...,
) -> Array: ...
@overload
def concatenate(
    arrays: Iterable[HostArray],
    axis: int | None = 0,
    *,
    dtype: DTypeLike | None = None,
    casting: Casting = ...,
) -> HostArray: ...
@overload
def concatenate(
    arrays: Iterable[ArrayLike],
    axis: int | None = 0,
    out: Output | None = None,
    *,
    dtype: DTypeLike | None = None,
    casting: Casting = ...,
) -> Any: ...
@routine
def concatenate(
    call: Call,
    arrays: Iterable[ArrayLike],
    axis: int | None = 0,
    out: Output | None = None,
    *,
    dtype: DTypeLike | None = None,
    casting: Casting = "same_kind",
) -> Any:
    """Join arrays along an axis, as `numpy.concatenate`.

    Parameters
    ----------
    arrays : iterable of array_like
        At least one. Their shapes may differ only along `axis`.
    axis : int or None
        The axis to join along. With None, each array is flattened first.
    dtype : dtype, optional
        That of the result, by default the one that the arrays promote to. It excludes `out`.
    casting : {"no", "equiv", "safe", "same_kind", "unsafe"}
        Which conversions to the result's dtype are allowed. Complex never becomes real.

    Examples
    --------
    >>> print(clb.concatenate([clb.arange(3), [7, 8]]))
    [0 1 2 7 8]
    """
    parts = [call.input(f"arrays[{index}]", array) for index, array in enumerate(arrays)]
    if not parts:
        raise ValueError(f"{call.name}: arrays must not be empty")
    if out is not None and dtype is not None:
        raise TypeError(f"{call.name}: pass out or dtype, not both")
    shapes = [(int(np.prod(x.shape)),) if axis is None else x.shape for x in parts]
    axis_given = 0 if axis is None else as_integer(call.name, "axis", axis)
    (along,) = as_axes(call.name, axis_given, len(shapes[0]))
    if len({(len(shape), shape[:along], shape[along + 1 :]) for shape in shapes}) > 1:
        listed = " and ".join(map(str, shapes))
        raise ValueError(f"{call.name}: the shapes may differ only on axis {along}, got {listed}")
    shape = (*shapes[0][:along], sum(each[along] for each in shapes), *shapes[0][along + 1 :])

    target = call.optional_output("out", call.unless_list("out", out, shape), shape, is_read=False)
    if target is None:
        typed = [x.given if x.given.__class__ in PYTHON_NUMBERS else x for x in parts]
        wanted = promotion.numpy(call, typed) if dtype is None else promotion.requested(dtype)
        call.device.require_dtype(wanted, call.name)
        largest = max(parts, key=lambda part: np.prod(part.shape))
        target = call.new_output(shape, wanted, None if axis is None else largest.memory_order)
    for part in parts:
        if part.given.__class__ in PYTHON_NUMBERS:  # It has no precision of its own.
            np.copyto(np.empty((), target.dtype), cast("complex", part.given), casting)
        else:
            require_cast(call.name, promotion.numpy(call, [part]), target.dtype, casting)
    call.place(target.dtype)

    views = [_flattened(part.view) if axis is None else part.view for part in parts]
    start = 0
    for view in [elementwise.copy_if_overlap(target.view, view) for view in views]:
        elementwise.copy(view, target.view.sliced(along, start, start + view.shape[along]))
        start += view.shape[along]
    return call.result(target)


def require_cast(routine: str, source: DType, target: DType, casting: Casting) -> None:
    if not np.can_cast(source, target, casting):
        raise TypeError(f"{routine}: can't cast {source} to {target} by the rule {casting!r}")


def _flattened(view: View) -> View:
    """In C order, through a copy if need be."""
    return view.reshaped((view.size,)) or _flattened(elementwise.in_c_order(view))
