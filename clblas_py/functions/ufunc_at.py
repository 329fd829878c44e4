"""The work of a ufunc's `at`. No result depends on timing.

A CPU takes the indices in turn. On a GPU, sums and extremes go to bins by integer atomics.
Otherwise the indices are sorted, and the values of each are folded into its element.
"""

from typing import Any, cast

import numpy as np

from clblas_py.core import promotion
from clblas_py.core.array import Array
from clblas_py.core.call import Call
from clblas_py.core.routine import long_routine
from clblas_py.core.shapes import select
from clblas_py.core.uploads import Updated
from clblas_py.functions import indexing
from clblas_py.functions import ufunc_names as xp
from clblas_py.functions.creation import arange, zeros
from clblas_py.functions.searching import where
from clblas_py.functions.ufunc_methods import can_regroup, function_of, named
from clblas_py.functions.views import broadcast_to, moveaxis
from clblas_py.ops import bins, elementwise, gather, segments, sort
from clblas_py.runtime.dtypes import INT64, DType
from clblas_py.runtime.memory.layout import other_axes, pick
from clblas_py.runtime.memory.view import View

__all__: list[str] = []

_EXTREMES = ("maximum", "minimum", "fmax", "fmin")
_WRAP_ALIKE = ("add", "multiply", "bitwise_and", "bitwise_or", "bitwise_xor")  # in any width
_FEW_BINS = 1 << 16  # Clearing so many costs less than a sort's launches.
_LONG_ROW = 32  # From here on, sorting an index costs less than the atomics of its row.


@long_routine
def at(name: str, a: Updated, indices: Any, b: Array | None) -> None:
    ufunc, key = named(name), indices if isinstance(indices, tuple) else (indices,)
    operands = [] if b is None else [b]
    loop = promotion.numpy_at(ufunc.model, a.device, *(each.dtype for each in (a, *operands)))
    with Call("at", converts=True) as call:
        view = call.output("a", a).view
        if not any(map(indexing.is_array, key)):
            target = Array(select(view, key))
            ufunc(target, *operands, out=target, casting="unsafe")
            return
        places = indexing.places_of(*indexing.parsed(call, view, key))
    if places.indices.size >= gather.MOST_SCATTERED:
        raise ValueError(f"at: fewer than 2^32 indices are needed, got {places.indices.size:,}")

    # The indexed axes go first, so that each index has a row of values and a row of the target.
    others = other_axes(tuple(places.axes), len(places.array.shape))
    target = Array(places.array.transposed([*places.axes, *others]))
    flat, row = Array(places.indices).reshape(-1), pick(places.array.shape, others)
    if b is None:  # A unary ufunc ignores its values.
        rows = broadcast_to(zeros((), a.dtype, device=a.device), (flat.size, *row))
    else:
        values, start = Array(elementwise.copy_if_overlap(view, b._view)), places.axes.start
        listed = broadcast_to(values, places.shape).reshape((*row[:start], flat.size, *row[start:]))
        rows = moveaxis(listed, start, 0)
    if rows.size and a.device.specs.is_cpu:
        segments.at_in_turn(function_of(name, loop, rows), rows._view, target._view, flat._view)
    elif rows.size:
        _in_parallel(name, loop, target, flat, rows)


def _in_parallel(name: str, loop: tuple[DType, ...], a: Array, indices: Array, rows: Array) -> None:
    width, is_alike = rows.size // indices.size, _is_alike(name, a.dtype, loop)
    is_dense = a.size <= _FEW_BINS + 8 * rows.size
    suits_bins = is_dense and (width < _LONG_ROW or rows.size <= _FEW_BINS)
    if suits_bins and name in ("add", "subtract") and _sums_alike(a.dtype, rows.dtype):
        _add(a, _elements(indices, width), rows.reshape(-1), name == "subtract")
    elif suits_bins and name in _EXTREMES and is_alike and loop[0].kind != "c":
        places, values = _elements(indices, width)._view, rows.reshape(-1)._view
        best = Array(bins.extremes(name, places, a.size, values, loop[0]))
        named(name)(a, best.reshape(a.shape), out=a, casting="unsafe")
    else:
        wrapped = where(indices < 0, indices + a.size // width, indices)
        keys, order = sort.sort(wrapped._view, descending=False, tracks=True)
        function, has_tree = function_of(name, loop, rows), is_alike and can_regroup(name, loop[0])
        segments.at(function, has_tree, rows._view, a._view, keys, cast("View", order))


def _is_alike(name: str, stored: DType, loop: tuple[DType, ...]) -> bool:
    """Whether converting to the stored dtype once does as well as converting at each step."""
    kinds = {stored.kind, loop[-1].kind}
    is_harmless = kinds in ({"f"}, {"c"}) or (kinds <= {*"iu"} and name in _WRAP_ALIKE)
    return len({*loop}) == 1 and (stored == loop[0] or is_harmless)


def _sums_alike(stored: DType, values: DType) -> bool:
    return values.kind in {"i": "biu", "u": "biu", "f": "biuf", "c": "biufc", "b": ""}[stored.kind]


def _elements(indices: Array, width: int) -> Array:
    """The place of each element of the indexed rows. A negative one still counts from the end."""
    if width == 1:
        return indices
    return (indices[:, None] * width + arange(width, device=indices.device)).reshape(-1)


def _add(target: Array, places: Array, values: Array, subtracts: bool) -> None:
    if target.dtype.kind == "c":
        _add(target.real, places, values.real, subtracts)
        if values.dtype.kind == "c":
            _add(target.imag, places, values.imag, subtracts)
        return
    work = target.device.default_float if target.dtype.kind == "f" else INT64
    if values.strides == (0,):  # One number for all places needs only their counts.
        counts = Array(bins.tally(places._view, target.size, None, wraps=True))
        sums = where(counts == 0, 0, counts * values[:1].astype(work))
    else:
        weights = values if values.dtype.kind == "f" or work == INT64 else values.astype(work)
        sums = Array(bins.tally(places._view, target.size, weights._view, wraps=True))
    if work == INT64:
        sums = sums.astype(target.dtype, copy=False)
    sums = sums.reshape(target.shape)
    # Subtracting a zero leaves -0 as it is, and adding one doesn't.
    xp.subtract(target, sums if subtracts else np.uint8(0) - sums, out=target, casting="unsafe")
