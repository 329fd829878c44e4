"""Norms of sparse arrays."""

import math
from typing import Any

from numpy.lib.array_utils import normalize_axis_tuple

from clblas_py.core import promotion
from clblas_py.core.methods import package as xp
from clblas_py.linalg.stacks import unit_scale
from clblas_py.sparse.arrays import csr_array
from clblas_py.sparse.construction import issparse
from clblas_py.sparse.linalg.iteration import solver
from clblas_py.sparse.linalg.singular_values import svds


@solver
def norm(x: Any, ord: Any = None, axis: Any = None) -> Any:
    """The norm of a sparse matrix, or those of its rows or columns.

    Parameters
    ----------
    x : sparse array
        The matrix.
    ord : {None, "fro", 1, -1, 2, inf, -inf}, or a number with an axis
        As in `numpy.linalg.norm`.
    axis : int or pair of ints, optional
        The axis along which the vectors lie, or the matrix's two.

    Returns
    -------
    Array or ndarray
        A scalar or a dense vector.
    """
    if not issparse(x):
        raise TypeError(f"x must be sparse, got {type(x).__name__}; use linalg.norm")
    x = csr_array(x)._summed()
    x = x.astype(promotion.inexact(x.dtype, x.device), copy=False)
    axes = normalize_axis_tuple((0, 1) if axis is None else axis, 2)
    if not axes:
        raise ValueError("axis must name one axis or two")
    if len(axes) == 1:
        return _of_rows(abs(x if axes[0] else x.T).tocsr(), 2 if ord is None else ord)
    if ord in (None, "fro", "f"):
        return xp.linalg.norm(x.data)
    if ord == 2:
        return svds(x, 1, return_singular_vectors=False)[0]
    if ord not in (1, -1, math.inf, -math.inf):
        raise (NotImplementedError if ord == -2 else ValueError)(f"no matrix norm of order {ord}")
    sums = abs(x).sum(axes[abs(ord) != 1])
    return sums.max() if ord > 0 else sums.min()


def _of_rows(sizes: Any, ord: Any) -> Any:
    if isinstance(ord, str):
        raise ValueError(f"no vector norm of order {ord!r}")
    if ord == 0:
        return (sizes != 0).sum(1)
    rows, is_full = sizes._pattern.major, sizes._pattern.lengths == sizes.shape[1]
    extremes = xp.full(sizes.shape[0], 0 if ord > 0 else math.inf, sizes.dtype)
    (xp.maximum if ord > 0 else xp.minimum).at(extremes, rows, sizes.data)
    if math.isfinite(ord):  # Each row is scaled, so that its powers stay within range.
        scales = unit_scale(extremes)
        extremes = sizes._with((sizes.data * scales[rows]) ** ord).sum(1) ** (1 / ord) / scales
    return extremes if ord > 0 else xp.where(is_full, extremes, 0)
