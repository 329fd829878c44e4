"""The expression for part of an array, from the expression for all of it."""

import operator
from collections.abc import Callable
from dataclasses import replace

from clblas_py.ops import expressions, ufuncs
from clblas_py.ops.expressions import Apply, Expression
from clblas_py.runtime.dtypes import DType, real_of
from clblas_py.runtime.memory.view import View


def reindexed(value: Expression, stored: View, wanted: View) -> Expression | None:
    """What `wanted` would load, after `value` was stored in a view that fills their storage.

    Slices, transposes and broadcasts can be followed. A reshape that merges axes gives None.
    """
    if wanted.dtype != stored.dtype:
        whole, part = whole_numbers(wanted, stored.dtype)
        numbers = whole and reindexed(value, stored, whole)
        return None if numbers is None else part(numbers)
    if wanted.coincides(stored):
        return value

    def index_at(offset: int) -> list[int]:
        axes = zip(stored.shape, stored.strides, strict=True)
        return [offset // stride % n if n > 1 else 0 for n, stride in axes]

    first = index_at(wanted.offset)
    steps = [  # along each wanted axis, as a change of the stored index
        [*map(operator.sub, index_at(wanted.offset + stride * (n > 1)), first)]
        for n, stride in zip(wanted.shape, wanted.strides, strict=True)
    ]
    for axis, extent in enumerate(stored.shape):
        reach = [(n - 1) * step[axis] for n, step in zip(wanted.shape, steps, strict=True)]
        lowest = first[axis] + sum(distance for distance in reach if distance < 0)
        if lowest < 0 or lowest + sum(map(abs, reach)) >= extent:
            return None

    def moved(view: View) -> View:
        shift, *strides = (sum(map(operator.mul, each, view.strides)) for each in (first, *steps))
        return view.restrided(wanted.shape, tuple(strides), shift)

    return expressions.substituted([value], moved)[0]


def whole_numbers(
    view: View, dtype: DType
) -> tuple[View | None, Callable[[Expression], Expression]]:
    """The view of `dtype` of which this is all or a part, and the function that takes that part."""
    if view.dtype == dtype:
        return view, lambda numbers: numbers
    if view.dtype != real_of(dtype) or any(stride % 2 for stride in view.strides):
        return None, lambda numbers: numbers
    strides = tuple(stride // 2 for stride in view.strides)
    whole = replace(view, dtype=dtype, offset=view.offset // 2, strides=strides)
    function = ufuncs.function(("real", "imag")[view.offset % 2], (dtype, view.dtype))
    return whole, lambda numbers: Apply(function, (numbers,), 0, view.dtype)
