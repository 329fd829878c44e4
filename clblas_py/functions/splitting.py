"""Views of an array's consecutive parts.

Shared parameters
-----------------
indices_or_sections : int or sequence of ints
    A number of parts, or the positions at which to cut.

Returns
-------
list or tuple
    Views that share the memory of the input, whether that is an Array or NumPy's.
"""

import itertools

import numpy as np

from clblas_py.core.array import Array
from clblas_py.core.routine import routine
from clblas_py.core.shapes import ShapeLike, as_integers
from clblas_py.core.uploads import Viewed
from clblas_py.functions.composing import one_axis, part, with_axes
from clblas_py.functions.views import moveaxis

__all__ = ["array_split", "dsplit", "hsplit", "split", "unstack", "vsplit"]


@routine
def unstack(x: Viewed, /, *, axis: int = 0) -> tuple[Array, ...]:
    """A tuple of the slices along an axis.

    Parameters
    ----------
    axis : <along>
    """
    return tuple(moveaxis(x, one_axis("unstack", x, axis), 0))


@routine
def array_split(ary: Viewed, indices_or_sections: ShapeLike, axis: int = 0) -> list[Array]:
    """A list of consecutive parts. Of a number of parts, the first may be longer by one.

    Parameters
    ----------
    axis : <along>
    """
    axis = one_axis("split", ary, axis)
    cuts = as_integers("split", "indices_or_sections", indices_or_sections)
    if not np.iterable(indices_or_sections):
        if cuts[0] < 1:
            raise ValueError(f"split: the number of sections must be positive, got {cuts[0]}")
        each, extra = divmod(ary.shape[axis], cuts[0])
        cuts = tuple(i * each + min(i, extra) for i in range(1, cuts[0]))
    return [part(ary, axis, slice(*ends)) for ends in itertools.pairwise((None, *cuts, None))]


@routine
def split(ary: Viewed, indices_or_sections: ShapeLike, axis: int = 0) -> list[Array]:
    """A list of consecutive parts. A number of parts must divide the axis.

    Parameters
    ----------
    axis : <along>
    """
    parts = array_split(ary, indices_or_sections, axis)
    if not np.iterable(indices_or_sections) and ary.shape[axis] % len(parts):
        raise ValueError(f"split: {len(parts)} sections don't divide {ary.shape[axis]} elements")
    return parts


@routine
def hsplit(ary: Viewed, indices_or_sections: ShapeLike) -> list[Array]:
    """As `split`, along the second axis, or along a vector."""
    return split(with_axes("hsplit", ary, 1), indices_or_sections, int(ary.ndim > 1))


@routine
def vsplit(ary: Viewed, indices_or_sections: ShapeLike) -> list[Array]:
    """As `split`, along the first of two axes or more."""
    return split(with_axes("vsplit", ary, 2), indices_or_sections, 0)


@routine
def dsplit(ary: Viewed, indices_or_sections: ShapeLike) -> list[Array]:
    """As `split`, along the third axis."""
    return split(with_axes("dsplit", ary, 3), indices_or_sections, 2)
