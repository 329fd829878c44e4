"""The work of a ufunc's `at`. No result depends on timing.

Sums and extremes go to bins by integer atomics. Otherwise the indices are sorted, and the values
of each are folded into its element.
"""

import math
from typing import Any

import numpy as np

from clblas_py.core import promotion
from clblas_py.core.array import Array
from clblas_py.core.call import Call
from clblas_py.core.routine import long_routine
from clblas_py.core.shapes import select
from clblas_py.core.uploads import Updated
from clblas_py.functions import indexing
from clblas_py.functions import ufunc_names as xp
from clblas_py.functions.creation import arange
from clblas_py.functions.searching import where
from clblas_py.functions.ufunc_methods import can_regroup, function_of, named
from clblas_py.functions.views import broadcast_to
from clblas_py.ops import bins, elementwise, gather, segments, sort
from clblas_py.runtime.dtypes import INT64, DType
from clblas_py.runtime.memory.layout import other_axes, pick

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
        if not any(map(indexing._is_array, key)):
            target = Array(select(view, key))
            ufunc(target, *operands, out=target, casting="unsafe")
            return
        places = indexing._places(*indexing._parsed(call, view, key))
    if places.indices.size >= gather.MOST_SCATTERED:
        raise ValueError(f"at: fewer than 2^32 indices are needed, got {places.indices.size:,}")

    # The indexed axes go first, so that each index has a row of values and a row of the target.
    start, rank = places.axes.start, len(places.array.shape)
    others = other_axes(tuple(places.axes), rank)
    target, row = (
        Array(places.array.transposed([*places.axes, *others])),
        pick(places.array.shape, others),
    )
    flat = Array(places.indices).reshape(-1)
    given = Array(elementwise.copy_if_overlap(view, b._view)) if b is not None else None
    if given is None:  # The kernel of a unary ufunc reads no values.
        rows = Array(flat._view.restrided((flat.size, *row), (0,) * (1 + len(row))))
    else:
        listed = broadcast_to(given, places.shape)
        rows = listed.reshape((*row[:start], flat.size, *row[start:]))
        rows = rows.transpose(start, *other_axes((start,), rows.ndim))
    if not rows.size:
        return

    is_dense = target.size <= _FEW_BINS + 8 * rows.size
    suits_bins = is_dense and (math.prod(row) < _LONG_ROW or rows.size <= _FEW_BINS)
    if suits_bins and name in ("add", "subtract") and _sums_alike(a.dtype, rows.dtype):
        _add(target, _elements(flat, row), rows.reshape(-1), name == "subtract")
    elif (
        suits_bins and name in _EXTREMES and _is_alike(name, a.dtype, loop) and loop[0].kind != "c"
    ):
        best = bins.extremes(name, _elements(flat, row)._view, target.size, _flat(rows), loop[0])
        ufunc(target, Array(best).reshape(target.shape), out=target, casting="unsafe")
    else:
        extent = target.size // math.prod(row)
        keys, order = sort.sort(where(flat < 0, flat + extent, flat)._view, False, True)
        has_tree = can_regroup(name, loop[0]) and _is_alike(name, a.dtype, loop)
        function = function_of(name, loop, rows)
        segments.at(function, has_tree, rows._view, target._view, keys, order or keys)


def _flat(rows: Array) -> Any:
    return rows.reshape(-1)._view


def _is_alike(name: str, stored: DType, loop: tuple[DType, ...]) -> bool:
    """Whether converting to the stored dtype once does as well as converting at each step."""
    kinds = {stored.kind, loop[-1].kind}
    is_harmless = kinds in ({"f"}, {"c"}) or (kinds <= {*"iu"} and name in _WRAP_ALIKE)
    return len({*loop}) == 1 and (stored == loop[0] or is_harmless)


def _sums_alike(stored: DType, values: DType) -> bool:
    return values.kind in {"i": "biu", "u": "biu", "f": "biuf", "c": "biufc", "b": ""}[stored.kind]


def _elements(indices: Array, row: tuple[int, ...]) -> Array:
    """The place of each element of the indexed rows. A negative one still counts from the end."""
    if (width := math.prod(row)) == 1:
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
