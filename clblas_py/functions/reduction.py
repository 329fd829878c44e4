"""What NumPy's reductions share: axes, `keepdims`, `dtype` and `out`."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from clblas_py.core import promotion
from clblas_py.core.array import Array
from clblas_py.core.call import Call
from clblas_py.core.out_of_core.running_reduction import reduction_blocks
from clblas_py.core.routine import publish
from clblas_py.core.shapes import as_axes
from clblas_py.functions.composing import into
from clblas_py.ops.reductions import ALL, ANY, NRM2, Reduction
from clblas_py.runtime.dtypes import BOOL, INT64, require_conversion
from clblas_py.runtime.memory.layout import Shape, pick


def reduced_axes(routine: str, axis: Any, rank: int) -> tuple[int, ...]:
    """In rising order. NumPy lets one axis of a 0-d array be 0 or -1."""
    if axis is None:
        return tuple(range(rank))
    if not rank and not np.iterable(axis):
        as_axes(routine, axis, 1)
        return ()
    return tuple(sorted(as_axes(routine, axis, rank)))


def reduced_shape(shape: Shape, axes: tuple[int, ...], keepdims: bool) -> Shape:
    return tuple(1 if i in axes else n for i, n in enumerate(shape) if keepdims or i not in axes)


def cast_into(routine: str, out: Any, result: Any) -> Array:
    """As `into`, but the `out` of a reduction may be of a narrower kind than the result."""
    if isinstance(out, Array | np.ndarray) and not np.can_cast(
        result.dtype, out.dtype, "same_kind"
    ):
        result = result.astype(out.dtype)
    return into(routine, out, result)


def reduction(
    call: Call,
    what: Reduction,
    x: ArrayLike,
    axis: Any,
    dtype: DTypeLike | None,
    out: Any,
    keepdims: bool,
) -> Any:
    """The body of each of NumPy's reductions."""
    name, source = call.name, call.input("x", x)
    rank = len(source.shape)
    if what.state == "place" and np.iterable(axis):
        raise TypeError(f"{name}: axis must be an integer or None, got {axis!r}")
    if not rank and what.is_inexact and axis is not None:
        as_axes(name, axis, 0)  # Here NumPy lets a 0-d array have no axis.
    axes = reduced_axes(name, axis, rank)
    if what.needs_an_element and 0 in pick(source.shape, axes):
        raise ValueError(f"{name}: x has no elements to choose from, with shape {source.shape}")
    others = [each for each in range(rank) if each not in axes]
    shape = reduced_shape(source.shape, axes, keepdims)

    out = call.unless_list("out", out, shape)
    target = call.optional_output("out", out, shape, is_read=False)
    work = promotion.numpy_reduction(call, what, source, dtype, target)
    if work == BOOL and what.accumulates:
        what = ANY if what.state == "sum" else ALL
    result = what.result_dtype(work)
    if target is not None:
        if what.state == "place" and target.dtype != INT64:
            raise TypeError(f"{name}: out must be int64, got {target.dtype}")
        require_conversion(result, target.dtype, name, "the result")
    output = target or call.new_output(shape, result)
    read_as = work
    if work == BOOL:  # The kernel tests each element as it is, complex included.
        read_as = promotion.widest_float(call) if source.dtype.kind in "fc" else source.dtype
    for block in reduction_blocks(call, what, read_as, (source,), axes, output):
        view = output.view
        if keepdims:
            view = view.restrided(pick(view.shape, others), pick(view.strides, others))
        block.reduce(work, (source.view,), view)
    return call.scalar_result(output) if out is None else call.result(output)


def _norm(call: Call, x: ArrayLike, axis: Any, keepdims: bool = False) -> Any:
    return reduction(call, NRM2, x, axis, None, None, keepdims)


euclidean_norm = publish(_norm, "norm")
