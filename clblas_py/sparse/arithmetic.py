"""Arithmetic with a sparse operand. As in SciPy, results of two sparse arrays store no zeros."""

from collections.abc import Callable
from typing import Any

from clblas_py.core import promotion
from clblas_py.core.array import Array
from clblas_py.core.methods import package as xp
from clblas_py.runtime.dtypes import INT64
from clblas_py.runtime.memory.layout import broadcast_shapes
from clblas_py.sparse import patterns, products
from clblas_py.sparse.formats import Format
from clblas_py.sparse.patterns import Pattern, oriented, take

MOST_TERMS = 1 << 26  # A product with more is made in parts, which bounds its scratch memory.


def elementwise(function: Callable[[Array, Array], Array], a: Format, b: Format) -> Any:
    """For a function that makes zero of two zeros."""
    if a.shape != b.shape:
        raise ValueError(f"inconsistent shapes {a.shape} and {b.shape}")
    axis = int(a.format == "csc")
    if a._pattern is b._pattern and a._axis == b._axis and a._pattern.is_canonical:
        result = a._with(function(a.data, b.data))._canonical(axis)
    else:
        a, b = a._summed(), b._summed()  # Each one's repeats add up in its own dtype.
        dtype = promotion.common(a.device, a.dtype, b.dtype)
        both = xp.zeros((a.nnz + b.nnz, 2), dtype, device=a.device)
        both[: a.nnz, 0], both[a.nnz :, 1] = a.data, b.data
        indices = [*map(xp.concatenate, zip(a._coordinates, b._coordinates, strict=True))]
        major, minor = oriented((indices[0], indices[1]), axis)
        pattern, both = patterns.assemble(oriented(a.shape, axis), major, minor, both)
        result = a._of(pattern, axis, function(both[:, 0], both[:, 1]))
    return result._where(result.data != 0)


def with_dense(function: Callable[[Array, Array], Array], a: Format, dense: Array) -> Any:
    """Only the stored entries take part, as in SciPy."""
    shape = broadcast_shapes(a.shape, dense.shape)
    if shape is None or len(shape) != 2:
        raise ValueError(f"inconsistent shapes {a.shape} and {dense.shape}")
    coo = stretched(a, shape).tocoo()
    return coo._with(function(coo.data, xp.broadcast_to(dense, shape)[coo._coordinates]))


def stretched(a: Any, shape: tuple[int, ...]) -> Any:
    """With its one row or column repeated, as broadcasting does."""
    for axis, (side, wanted) in enumerate(zip(a.shape, shape, strict=True)):
        if side == 1 != wanted:
            a = a[(slice(None),) * axis + (xp.zeros(wanted, INT64, device=a.device),)]
    return a


def times_dense(a: Format, x: Array) -> Array:
    if x.ndim not in (1, 2) or x.shape[0] != a.shape[1]:
        raise ValueError(f"matmul: dimension mismatch of shapes {a.shape} and {x.shape}")
    return products.multiply(*a._pattern.along(a._axis), a.data, x)


def times_sparse(a: Format, b: Format) -> Any:
    """Each term is listed, and assembly sums them."""
    if a.shape[1] != b.shape[0]:
        raise ValueError(f"matmul: dimension mismatch of shapes {a.shape} and {b.shape}")
    if a.format == "csc":
        return _gustavson(b.T.tocsr(), a.T).T
    return _gustavson(a.tocsr(), b.tocsr())


def _gustavson(a: Any, b: Any) -> Any:
    left: Pattern = a._pattern
    rows = a.shape[0]
    if rows > 1 and int(take(b._pattern.lengths, left.minor).sum()) > MOST_TERMS:
        return xp.sparse.vstack([_gustavson(x, b) for x in (a[: rows // 2], a[rows // 2 :])])
    _, owners, places = patterns.select(b._pattern, left.minor)
    terms = take(a.data, owners) * take(b.data, places)
    indices = take(left.major, owners), take(b._pattern.minor, places)
    pattern, data = patterns.assemble((rows, b.shape[1]), *indices, terms)
    return a._of(pattern, 0, data)._where(data != 0)
