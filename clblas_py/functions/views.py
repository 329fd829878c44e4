"""Other views of the same elements.

Shared parameters
-----------------
order : {"C", "F", "A", "K"}
    Whether the last axis or the first counts fastest. "A" is "F" if the input is contiguous in
    only that order. "K", which `reshape` lacks, takes the axes in their order in memory.
subok : bool
    It has no effect.
writeable : bool
    Whether the view can be written to. One of an Array never can if its elements may repeat.

Returns
-------
Array or ndarray
    A view that shares the memory of the input, whether that is an Array or NumPy's.
"""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from clblas_py.core.array import Array
from clblas_py.core.host import repeats_elements
from clblas_py.core.manual import documented
from clblas_py.core.methods import package
from clblas_py.core.routine import routine
from clblas_py.core.shapes import ShapeLike, as_axes, as_integer, as_integers, resolve_shape
from clblas_py.core.uploads import Viewed
from clblas_py.functions.composing import Order, is_contiguous, one_axis, resolved_order
from clblas_py.runtime import dry_run
from clblas_py.runtime.memory.layout import broadcast_shapes, dense_strides, pick
from clblas_py.runtime.memory.view import View

__all__ = [
    "as_strided",
    "atleast_1d",
    "atleast_2d",
    "atleast_3d",
    "broadcast_arrays",
    "broadcast_to",
    "diagonal",
    "expand_dims",
    "flip",
    "imag",
    "matrix_transpose",
    "moveaxis",
    "ravel",
    "real",
    "reshape",
    "rollaxis",
    "sliding_window_view",
    "squeeze",
    "swapaxes",
    "transpose",
]


@routine
def reshape(
    a: Viewed, /, shape: ShapeLike, order: Order = "C", *, copy: bool | None = None
) -> Array:
    """The same elements in another shape. That is a copy where the strides allow no view.

    Parameters
    ----------
    shape : int or tuple of ints
        The new extents. One may be -1, which stands for whatever makes the sizes equal.
    copy : bool, optional
        True always copies. False raises a `ValueError` where a copy is needed.

    Examples
    --------
    >>> print(clb.reshape(clb.arange(6), (2, -1)))
    [[0 1 2]
     [3 4 5]]
    """
    wanted = resolve_shape(as_integers("reshape", "shape", shape), a.size)
    if order != "C" and resolved_order("reshape", a, order, "CFA") == "F":
        return reshape(a.T, wanted[::-1], copy=copy).T
    if copy is False and a._view.reshaped(wanted) is None:
        raise ValueError(f"reshape: strides {a.strides} can't take shape {wanted} without a copy")
    return (a.copy() if copy else a).reshape(wanted)


@routine
def ravel(a: Viewed, order: Order = "C") -> Array:
    """The elements as a vector. That is a copy unless they are contiguous in that order.

    Examples
    --------
    >>> print(clb.ravel([[1, 2], [3, 4]], "F"))
    [1 3 2 4]
    """
    flat = _counted("ravel", a, order).reshape(-1)
    return flat if flat.size < 2 or flat.strides == (a.dtype.itemsize,) else flat.copy()


@routine
def flatten(a: Array, order: Order = "C") -> Array:
    """The elements as a vector.

    Returns
    -------
    Array or ndarray
        Always a copy.
    """
    return _counted("flatten", a, order).copy().reshape(-1)


def _counted(routine: str, a: Array, order: Order) -> Array:
    """The view whose C order is that order of `a`."""
    if (letter := resolved_order(routine, a, order, "CFAK")) != "K":
        return a if letter == "C" else a.T
    # An axis that repeats one element has no place in memory, so it isn't compared.
    steps = [abs(step) * (n > 1) for n, step in zip(a.shape, a.strides, strict=True)]
    axes: list[int] = []
    for axis in reversed(range(a.ndim)):
        slower = itertools.takewhile(lambda i: not 0 < steps[i] <= steps[axis], axes)  # noqa: B023
        passed = [place + 1 for place, i in enumerate(slower) if steps[i] and steps[axis]]
        axes.insert(max(passed, default=0), axis)
    return a.transpose(axes)


@routine
def transpose(a: Viewed, axes: ShapeLike | None = None) -> Array:
    """The axes in another order.

    Parameters
    ----------
    axes : tuple of ints, optional
        The old axis that goes to each place. By default the order is reversed.

    Examples
    --------
    >>> clb.transpose(clb.ones((2, 3, 4)), (2, 0, 1)).shape
    (4, 2, 3)
    """
    return a.transpose(axes)


@routine
def matrix_transpose(x: Viewed, /) -> Array:
    """The last two axes exchanged."""
    return x.mT


@routine
def swapaxes(a: Viewed, axis1: int, axis2: int) -> Array:
    """Two axes exchanged.

    Parameters
    ----------
    axis1, axis2 : int
        The two.
    """
    first, second = (one_axis("swapaxes", a, axis) for axis in (axis1, axis2))
    return a.transpose([{first: second, second: first}.get(i, i) for i in range(a.ndim)])


@routine
def moveaxis(a: Viewed, source: ShapeLike, destination: ShapeLike) -> Array:
    """Some axes moved to new places, with the others in their old order.

    Parameters
    ----------
    source, destination : int or tuple of ints
        The old and the new place of each.
    """
    old, new = (as_axes("moveaxis", axes, a.ndim) for axes in (source, destination))
    if len(old) != len(new):
        raise ValueError(f"moveaxis: {source!r} and {destination!r} must be equally long")
    moved, others = dict(zip(new, old, strict=True)), (i for i in range(a.ndim) if i not in old)
    return a.transpose([moved[i] if i in moved else next(others) for i in range(a.ndim)])


@routine
def rollaxis(a: Viewed, axis: int, start: int = 0) -> Array:
    """One axis moved, with the others in their old order.

    Parameters
    ----------
    axis, start : int
        The axis to move, and the one that it is put in front of. `a.ndim` puts it last.
    """
    axis, start = one_axis("rollaxis", a, axis), as_integer("rollaxis", "start", start)
    if not -a.ndim <= start <= a.ndim:
        raise np.exceptions.AxisError(f"rollaxis: start {start} doesn't fit shape {a.shape}")
    place = start + a.ndim * (start < 0)
    return moveaxis(a, axis, place - (axis < place))


@routine
def expand_dims(a: Viewed, axis: ShapeLike = 0) -> Array:
    """With new axes of length 1.

    Parameters
    ----------
    axis : int or tuple of ints
        Their places in the result.
    """
    rank = a.ndim + len(as_integers("expand_dims", "axis", axis))
    new = as_axes("expand_dims", axis, rank)
    return a[(*(None if i in new else slice(None) for i in range(rank)), ...)]


@routine
def squeeze(a: Viewed, axis: ShapeLike | None = None) -> Array:
    """Without axes of length 1.

    Parameters
    ----------
    axis : int or tuple of ints, optional
        Those to drop, by default all.
    """
    ones = [i for i, extent in enumerate(a.shape) if extent == 1]
    dropped = ones if axis is None else as_axes("squeeze", axis, a.ndim)
    if not {*dropped} <= {*ones}:
        raise ValueError(f"squeeze: axis {axis!r} of shape {a.shape} must have length 1")
    key = (*(0 if i in dropped else slice(None) for i in range(a.ndim)), ...)
    return a[key] if a.ndim else a


@routine
def flip(m: Viewed, axis: ShapeLike | None = None) -> Array:
    """The elements in reverse order along axes.

    Parameters
    ----------
    axis : int or tuple of ints, optional
        Those to reverse, by default all.
    """
    axes = range(m.ndim) if axis is None else as_axes("flip", axis, m.ndim)
    return m[(*(slice(None, None, -1 if i in axes else 1) for i in range(m.ndim)),)]


@routine
def broadcast_to(array: Viewed, shape: ShapeLike, subok: bool = False) -> Array:
    """The elements repeated along new leading axes and axes of length 1. A view is read-only."""
    wanted = as_integers("broadcast_to", "shape", shape)
    if min(wanted, default=0) < 0 or broadcast_shapes(array.shape, wanted) != wanted:
        raise ValueError(f"broadcast_to: can't broadcast shape {array.shape} to {wanted}")
    return Array(array._view.broadcast(wanted).read_only())


@routine
def broadcast_arrays(*args: Viewed, subok: bool = False) -> tuple[Array, ...]:
    """A tuple of the arrays, each broadcast to their common shape.

    Parameters
    ----------
    args : <arrays>
    """
    if (shape := broadcast_shapes(*(x.shape for x in args))) is None:
        raise ValueError(f"broadcast_arrays: can't broadcast {[x.shape for x in args]}")
    return tuple(x if x.shape == shape else broadcast_to(x, shape) for x in args)


def _with_rank(arrays: Sequence[Array], rank: int) -> Any:
    def padded(x: Array) -> Array:
        if x.ndim >= rank:
            return x
        return x[(*[None] * (min(rank, 2) - x.ndim), ..., *[None] * (rank - 2))]

    return padded(arrays[0]) if len(arrays) == 1 else tuple(map(padded, arrays))


@routine
def atleast_1d(*arys: Viewed) -> Any:
    """With one axis or more. Several arrays give a tuple."""
    return _with_rank(arys, 1)


@routine
def atleast_2d(*arys: Viewed) -> Any:
    """With two axes or more, of which new ones come first. Several arrays give a tuple."""
    return _with_rank(arys, 2)


@routine
def atleast_3d(*arys: Viewed) -> Any:
    """With three axes or more: as `atleast_2d`, and a new last one. Several arrays give a tuple."""
    return _with_rank(arys, 3)


@routine
def sliding_window_view(
    x: Viewed,
    window_shape: ShapeLike,
    axis: ShapeLike | None = None,
    *,
    subok: bool = False,
    writeable: bool = False,
) -> Array:
    """Every window, with the windows' own axes last.

    Parameters
    ----------
    window_shape : int or tuple of ints
        The extent of a window along each of `axis`.
    axis : int or tuple of ints, optional
        The axes that the window slides along, by default all.
    writeable : <writeable>
    """
    name = "sliding_window_view"
    window, shape = as_integers(name, "window_shape", window_shape), [*x.shape]
    given = range(x.ndim) if axis is None else as_integers(name, "axis", axis)
    axes = [one_axis(name, x, each) for each in given]
    if len(axes) != len(window):
        raise ValueError(f"{name}: window_shape {window} needs {len(window)} axes, got {len(axes)}")
    for each, extent in zip(axes, window, strict=True):
        if not 0 <= extent <= shape[each]:
            raise ValueError(f"{name}: window_shape {window} doesn't fit shape {x.shape}")
        shape[each] -= extent - 1
    strides = x._view.strides + pick(x._view.strides, axes)
    return _restrided(x._view.restrided((*shape, *window), strides), writeable)


@routine
def as_strided(
    x: Viewed,
    shape: ShapeLike | None = None,
    strides: ShapeLike | None = None,
    subok: bool = False,
    writeable: bool = True,
) -> Array:
    """Any shape and strides, from the first element on. The view must stay in the Array's memory.

    Parameters
    ----------
    shape : tuple of ints, optional
        By default that of `x`.
    strides : tuple of ints, optional
        In bytes, and multiples of the element's size. By default those of `x`.
    """
    extents = x.shape if shape is None else as_integers("as_strided", "shape", shape)
    if strides is None and is_contiguous(x, "C"):  # NumPy then takes C order for the new shape.
        strides = [x.itemsize * step for step in dense_strides(extents)]
    steps = x.strides if strides is None else as_integers("as_strided", "strides", strides)
    if len(steps) != len(extents) or min(extents, default=0) < 0:
        raise ValueError(f"as_strided: shape {extents} doesn't go with strides {steps}")
    if any(step % x.itemsize for step in steps):
        raise ValueError(f"as_strided: strides must be multiples of {x.itemsize}, got {steps}")
    view = x._view.restrided(extents, tuple(step // x.itemsize for step in steps))
    (start, stop), (first, last) = view.byte_range(), x._view.byte_range()
    if view.size and not (x.size and first <= start and stop <= last):
        if dry_run.is_active():  # A replay's operand may have less memory around it.
            raise dry_run.NeedsData("it takes a view that reaches beyond its operand")
        if start < 0 or stop > view.storage.size:
            raise ValueError(f"as_strided: shape {extents} and strides {steps} leave the memory")
    return _restrided(view, writeable)


def _restrided(view: View, writeable: bool) -> Array:
    """Work-items that wrote to one element would race."""
    layout = np.lib.stride_tricks.as_strided(np.empty(1, np.uint8), view.shape, view.strides)
    return Array(view if writeable and not repeats_elements(layout) else view.read_only())


def writable_diagonal(x: Array, offset: int, axis1: int = 0, axis2: int = 1) -> Array:
    view, offset = x._view, as_integer("diagonal", "offset", offset)
    pair = as_axes("diagonal", (axis1, axis2), x.ndim)
    others = [axis for axis in range(x.ndim) if axis not in pair]
    (rows, columns), (down, along) = pick(x.shape, pair), pick(view.strides, pair)
    length = max(min(rows + min(offset, 0), columns - max(offset, 0)), 0)
    shift = (offset * along if offset > 0 else -offset * down) if length else 0
    shape, strides = (*pick(x.shape, others), length), (*pick(view.strides, others), down + along)
    return Array(view.restrided(shape, strides, shift))


@routine
def diagonal(a: Viewed, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    """The diagonal of two axes, as a new last axis. A view is read-only.

    Parameters
    ----------
    offset : int
        How far it lies above the main diagonal.
    axis1, axis2 : int
        The axes of the rows and of the columns.
    """
    return Array(writable_diagonal(a, offset, axis1, axis2)._view.read_only())


@documented
def real(val: Any) -> Any:
    """A view of the real parts. Of a number, it is a number."""
    return (val if hasattr(val, "real") else package.asarray(val)).real


@documented
def imag(val: Any) -> Any:
    """A view of the imaginary parts. Of a number, it is a number."""
    return (val if hasattr(val, "imag") else package.asarray(val)).imag
