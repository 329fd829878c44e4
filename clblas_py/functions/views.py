"""Other views of the same elements.

Shared parameters
-----------------
order : {"C", "F"}
    Whether the last axis or the first counts fastest.
sections : int or sequence of ints
    A number of parts, or the positions at which to cut.

Returns
-------
Array or ndarray
    A view that shares the memory of `x`, whether that is an Array or NumPy's.
"""

import itertools
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from clblas_py.core.array import Array
from clblas_py.core.routine import routine
from clblas_py.core.shapes import ShapeLike, as_axes, as_integer, as_integers, resolve_shape
from clblas_py.core.uploads import Viewed
from clblas_py.functions.composing import one_axis, part
from clblas_py.runtime.memory.layout import broadcast_shapes, pick

__all__ = [
    "array_split",
    "atleast_1d",
    "atleast_2d",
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
    "sliding_window_view",
    "split",
    "squeeze",
    "swapaxes",
    "transpose",
    "unstack",
]

Order = Literal["C", "F"]


@routine
def reshape(
    x: Viewed, /, shape: ShapeLike, order: Order = "C", *, copy: bool | None = None
) -> Array:
    """The same elements in another shape. That is a copy where the strides allow no view.

    Parameters
    ----------
    shape : int or tuple of ints
        The new extents. One may be -1, which stands for whatever makes the sizes equal.
    copy : bool, optional
        True always copies. False raises a `ValueError` where a copy is needed.
    """
    wanted = resolve_shape(as_integers("reshape", "shape", shape), x.size)
    if order == "F":
        return reshape(x.T, wanted[::-1], copy=copy).T
    if order != "C":
        raise ValueError(f"reshape: order must be 'C' or 'F', got {order!r}")
    if copy is False and x._view.reshaped(wanted) is None:
        raise ValueError(f"reshape: strides {x.strides} can't take shape {wanted} without a copy")
    return (x.copy() if copy else x).reshape(wanted)


@routine
def ravel(x: Viewed, /, order: Order = "C") -> Array:
    """The elements as a vector. That is a copy unless they are contiguous in that order."""
    flat = reshape(x, -1, order)
    return flat if flat.size < 2 or flat.strides == (x.dtype.itemsize,) else flat.copy()


@routine
def flatten(x: Array, /, order: Order = "C") -> Array:
    """The elements as a vector.

    Returns
    -------
    Array or ndarray
        Always a copy.
    """
    return reshape(x, -1, order, copy=True)


@routine
def transpose(x: Viewed, /, axes: ShapeLike | None = None) -> Array:
    """The axes in another order.

    Parameters
    ----------
    axes : tuple of ints, optional
        The old axis that goes to each place. By default the order is reversed.
    """
    return x.transpose(axes)


@routine
def matrix_transpose(x: Viewed, /) -> Array:
    """The last two axes exchanged."""
    return x.mT


@routine
def swapaxes(x: Viewed, /, axis1: int, axis2: int) -> Array:
    """Two axes exchanged.

    Parameters
    ----------
    axis1, axis2 : int
        The two.
    """
    first, second = (one_axis("swapaxes", x, axis) for axis in (axis1, axis2))
    return x.transpose([{first: second, second: first}.get(i, i) for i in range(x.ndim)])


@routine
def moveaxis(x: Viewed, source: ShapeLike, destination: ShapeLike) -> Array:
    """Some axes moved to new places, with the others in their old order.

    Parameters
    ----------
    source, destination : int or tuple of ints
        The old and the new place of each.
    """
    old, new = (as_axes("moveaxis", axes, x.ndim) for axes in (source, destination))
    if len(old) != len(new):
        raise ValueError(f"moveaxis: {source!r} and {destination!r} must be equally long")
    moved, others = dict(zip(new, old, strict=True)), (i for i in range(x.ndim) if i not in old)
    return x.transpose([moved[i] if i in moved else next(others) for i in range(x.ndim)])


@routine
def expand_dims(x: Viewed, /, axis: ShapeLike = 0) -> Array:
    """With new axes of length 1.

    Parameters
    ----------
    axis : int or tuple of ints
        Their places in the result.
    """
    rank = x.ndim + len(as_integers("expand_dims", "axis", axis))
    new = as_axes("expand_dims", axis, rank)
    return x[(*(None if i in new else slice(None) for i in range(rank)), ...)]


@routine
def squeeze(x: Viewed, /, axis: ShapeLike | None = None) -> Array:
    """Without axes of length 1.

    Parameters
    ----------
    axis : int or tuple of ints, optional
        Those to drop, by default all.
    """
    ones = [i for i, extent in enumerate(x.shape) if extent == 1]
    dropped = ones if axis is None else as_axes("squeeze", axis, x.ndim)
    if not {*dropped} <= {*ones}:
        raise ValueError(f"squeeze: axis {axis!r} of shape {x.shape} must have length 1")
    key = (*(0 if i in dropped else slice(None) for i in range(x.ndim)), ...)
    return x[key] if x.ndim else x


@routine
def flip(x: Viewed, /, axis: ShapeLike | None = None) -> Array:
    """The elements in reverse order along axes.

    Parameters
    ----------
    axis : int or tuple of ints, optional
        Those to reverse, by default all.
    """
    axes = range(x.ndim) if axis is None else as_axes("flip", axis, x.ndim)
    return x[(*(slice(None, None, -1 if i in axes else 1) for i in range(x.ndim)),)]


@routine
def broadcast_to(x: Viewed, /, shape: ShapeLike) -> Array:
    """The elements repeated along new leading axes and axes of length 1. A view is read-only."""
    wanted = as_integers("broadcast_to", "shape", shape)
    if min(wanted, default=0) < 0 or broadcast_shapes(x.shape, wanted) != wanted:
        raise ValueError(f"broadcast_to: can't broadcast shape {x.shape} to {wanted}")
    return Array(x._view.broadcast(wanted).read_only())


@routine
def broadcast_arrays(*arrays: Viewed) -> list[Array]:
    """A list of the arrays, each broadcast to their common shape."""
    if (shape := broadcast_shapes(*(x.shape for x in arrays))) is None:
        raise ValueError(f"broadcast_arrays: can't broadcast {[x.shape for x in arrays]}")
    return [x if x.shape == shape else broadcast_to(x, shape) for x in arrays]


def _with_rank(arrays: Sequence[Array], rank: int) -> Any:
    padded = tuple(x[(*[None] * (rank - x.ndim), ...)] for x in arrays)
    return padded[0] if len(padded) == 1 else padded


@routine
def atleast_1d(*arrays: Viewed) -> Any:
    """With one axis or more. Several arrays give a tuple."""
    return _with_rank(arrays, 1)


@routine
def atleast_2d(*arrays: Viewed) -> Any:
    """With two axes or more, of which new ones come first. Several arrays give a tuple."""
    return _with_rank(arrays, 2)


@routine
def unstack(x: Viewed, /, *, axis: int = 0) -> tuple[Array, ...]:
    """A tuple of the slices along an axis.

    Parameters
    ----------
    axis : <along>
    """
    return tuple(moveaxis(x, one_axis("unstack", x, axis), 0))


@routine
def array_split(x: Viewed, /, indices_or_sections: ShapeLike, axis: int = 0) -> list[Array]:
    """A list of consecutive parts. Of a number of parts, the first may be longer by one.

    Parameters
    ----------
    indices_or_sections : <sections>
    axis : <along>
    """
    axis = one_axis("split", x, axis)
    cuts = as_integers("split", "indices_or_sections", indices_or_sections)
    if not np.iterable(indices_or_sections):
        if cuts[0] < 1:
            raise ValueError(f"split: the number of sections must be positive, got {cuts[0]}")
        each, extra = divmod(x.shape[axis], cuts[0])
        cuts = tuple(i * each + min(i, extra) for i in range(1, cuts[0]))
    return [part(x, axis, slice(*ends)) for ends in itertools.pairwise((None, *cuts, None))]


@routine
def split(x: Viewed, /, indices_or_sections: ShapeLike, axis: int = 0) -> list[Array]:
    """A list of consecutive parts. A number of parts must divide the axis.

    Parameters
    ----------
    indices_or_sections : <sections>
    axis : <along>
    """
    parts = array_split(x, indices_or_sections, axis)
    if not np.iterable(indices_or_sections) and x.shape[axis] % len(parts):
        raise ValueError(f"split: {len(parts)} sections don't divide {x.shape[axis]} elements")
    return parts


@routine
def sliding_window_view(x: Viewed, window_shape: ShapeLike, axis: ShapeLike | None = None) -> Array:
    """Every window, with the windows' own axes last. A view is read-only.

    Parameters
    ----------
    window_shape : int or tuple of ints
        The extent of a window along each of `axis`.
    axis : int or tuple of ints, optional
        The axes that the window slides along, by default all.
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
    return Array(x._view.restrided((*shape, *window), strides).read_only())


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
def diagonal(x: Viewed, /, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    """The diagonal of two axes, as a new last axis. A view is read-only.

    Parameters
    ----------
    offset : int
        How far it lies above the main diagonal.
    axis1, axis2 : int
        The axes of the rows and of the columns.
    """
    return Array(writable_diagonal(x, offset, axis1, axis2)._view.read_only())


@routine
def real(x: Viewed, /) -> Array:
    """The real parts."""
    return x.real


@routine
def imag(x: Viewed, /) -> Array:
    """The imaginary parts."""
    return x.imag
