"""The one table for NumPy's protocols: the function that serves an Array in place of each key."""

import math
import operator
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from clblas_py.core.array import Array
from clblas_py.core.replay import replayed
from clblas_py.core.shapes import ShapeLike, as_axes
from clblas_py.functions import (
    elementwise,
    indexing,
    partitioning,
    sorting,
    ufuncs,
    views,
)
from clblas_py.ops.elementwise import duplicate, in_c_order
from clblas_py.runtime.memory.layout import pick
from clblas_py.runtime.memory.view import View

Functions = Mapping[str, Any]  # by name


def _clip(a: Any, a_min: Any = None, a_max: Any = None, out: Any = None, **named: Any) -> Any:
    """NumPy has two names for each bound."""
    return elementwise.clip(a, **{"min": a_min, "max": a_max, **named}, out=out)


def _size(a: Array, axis: ShapeLike | None = None) -> int:
    return a.size if axis is None else math.prod(pick(a.shape, as_axes("size", axis, a.ndim)))


def _may_share_memory(a: Any, b: Any, max_work: int | None = None) -> bool:
    ours, other = (a, b) if isinstance(a, Array) else (b, a)
    if isinstance(other, Array):
        return bool(ours._view.may_overlap(other._view))
    return isinstance(other, np.ndarray) and bool(ours._view.may_overlap_host(other))


def _on_host(function: Callable[..., Any]) -> Callable[..., Any]:
    """For NumPy's functions whose purpose is to bring the values to the host."""

    def copied(value: Any) -> Any:
        return value.get() if isinstance(value, Array) else value

    return lambda *args, **named: function(
        *map(copied, args), **{name: copied(value) for name, value in named.items()}
    )


def _on_view(copy: Callable[..., View]) -> Callable[..., Array]:
    return replayed(lambda x, *options: Array(copy(x._view, *options)), operands=())


def _with_out(transform: Callable[..., Any]) -> Callable[..., Any]:
    """NumPy's transforms take `out` fifth, where SciPy's and ours take `overwrite_x`."""
    return lambda *args, **named: transform(
        *args[:4], **dict(zip(["out"], args[4:], strict=False)), **named
    )


def table(
    functions: Functions, transforms: Functions, linalg: Functions
) -> dict[Any, Callable[..., Any]]:
    """The keys are NumPy's functions, operators, and the names of an Array's methods."""
    named = {name: each for name, each in functions.items() if not isinstance(each, type)}
    return {
        **named,
        **{getattr(np, x): named[x] for x in named.keys() & vars(np).keys() if callable(named[x])},
        **{getattr(np.fft, x): _with_out(transforms[x]) for x in np.fft.__all__ if x in transforms},
        **{getattr(np.linalg, x): linalg[x] for x in np.linalg.__all__ if x in linalg},
        **{each: _on_host(each) for each in (np.save, np.savez, np.savez_compressed, np.savetxt)},
        **{each: _on_view(each) for each in (duplicate, in_c_order)},
        "flatten": views.flatten,
        "partition": partitioning.partition_in_place,
        "sort": sorting.sort_in_place,
        operator.getitem: indexing.get_item,
        operator.setitem: indexing.set_item,
        operator.pow: ufuncs.power_operator,
        np.clip: _clip,
        np.iscomplexobj: lambda x: x.dtype.kind == "c",
        np.isrealobj: lambda x: x.dtype.kind != "c",
        np.lib.stride_tricks.sliding_window_view: views.sliding_window_view,
        np.may_share_memory: _may_share_memory,
        np.ndim: lambda a: a.ndim,
        np.shape: lambda a: a.shape,
        np.size: _size,
    }
