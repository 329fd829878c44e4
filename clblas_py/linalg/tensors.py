"""Products of several matrices, and the solvers that take tensors for matrices."""

import functools
import math
from collections.abc import Sequence
from typing import Any

from numpy.linalg import LinAlgError

from clblas_py.core.array import Array
from clblas_py.core.call import Output
from clblas_py.core.routine import long_routine, routine
from clblas_py.core.shapes import as_axes
from clblas_py.core.uploads import Arrays
from clblas_py.functions import contraction
from clblas_py.functions.composing import into
from clblas_py.functions.views import moveaxis
from clblas_py.linalg.solvers import inv, solve


@routine
def multi_dot(arrays: Arrays, *, out: Output | None = None) -> Array:
    """The product of a chain of matrices, in the order that takes the fewest multiplications.

    Parameters
    ----------
    arrays : sequence of array_like
        At least two. The first may be a vector, which counts as a row, and the last as a column.
    """
    if len(arrays) < 2:
        raise ValueError(f"multi_dot: expected at least two arrays, got {len(arrays)}")
    first, *middle, last = arrays
    if not middle:
        return contraction.dot(first, last, out)
    if {first.ndim, last.ndim} - {1, 2} or any(x.ndim != 2 for x in middle):
        raise LinAlgError(f"multi_dot: expected matrices, got shapes {[x.shape for x in arrays]}")
    sides = [math.prod(first.shape[:-1]), *map(len, arrays[1:]), math.prod(last.shape[1:])]
    return into("multi_dot", out, _chain(arrays, _best_order(sides)))


def _best_order(sides: list[int]) -> Any:
    """Nested pairs of the factors' numbers. Factor i has the shape `sides[i : i + 2]`."""

    @functools.cache
    def best(start: int, stop: int) -> tuple[int, Any]:
        ways = []
        for cut in range(start + 1, stop):
            (left_cost, left), (right_cost, right) = best(start, cut), best(cut, stop)
            cost = left_cost + right_cost + sides[start] * sides[cut] * sides[stop]
            ways.append((cost, (left, right)))
        return min(ways, key=lambda way: way[0], default=(0, start))

    for start in reversed(range(len(sides) - 1)):  # The recursion then stays shallow.
        for stop in range(start + 1, len(sides)):
            best(start, stop)
    return best(0, len(sides) - 1)[1]


def _chain(arrays: Arrays, order: Any) -> Array:
    if isinstance(order, int):
        return arrays[order]
    return _chain(arrays, order[0]) @ _chain(arrays, order[1])


@routine
def tensordot(x1: Array, x2: Array, /, axes: Any = 2) -> Array:
    """The sum of products over pairs of axes, as `clblas_py.tensordot`.

    Parameters
    ----------
    x1, x2 : array_like
        The factors.
    axes : int, or pair of sequences of ints
        How many of the last axes of `x1` and first of `x2` are paired, or the axes of each.
    """
    return contraction.tensordot(x1, x2, axes)


@long_routine
def tensorinv(a: Array, ind: int = 2) -> Array:
    """The inverse of a tensor under `tensordot`.

    Parameters
    ----------
    a : array_like
        Its first `ind` axes have as many elements as the others. In the result they come last.
    ind : int
        How many axes count as the rows.
    """
    if ind < 1:
        raise ValueError(f"tensorinv: ind must be positive, got {ind}")
    rows, columns = a.shape[:ind], a.shape[ind:]
    return inv(a.reshape(math.prod(rows), math.prod(columns))).reshape(columns + rows)


@long_routine
def tensorsolve(a: Array, b: Array, axes: Sequence[int] | None = None) -> Array:
    """The `x` with ``tensordot(a, x, x.ndim) == b``.

    Parameters
    ----------
    a : array_like
        Its shape is that of `b` and then that of `x`, which have as many elements.
    b : array_like
        The right-hand side.
    axes : sequence of ints, optional
        Axes of `a` that are first moved to its end.
    """
    if axes is not None:
        a = moveaxis(a, as_axes("tensorsolve", axes, a.ndim), range(-len(axes), 0))
    shape = a.shape[b.ndim :]
    if a.size != (count := math.prod(shape)) ** 2:
        raise LinAlgError(f"tensorsolve: shape {a.shape} isn't square after {b.ndim} axes")
    return solve(a.reshape(count, count), b.reshape(-1)).reshape(shape)
