"""Products with vectors, and the options that NumPy's generalized ufuncs share.

Shared parameters
-----------------
x1, x2 : array_like
    The factors. The axes that the product doesn't use broadcast.
axes : list of tuples of ints, optional
    The axes of the vectors or matrices in `x1`, in `x2` and in the result, by default the last.
axis, keepdims : optional
    Only `vecdot` takes them.
casting : {"no", "equiv", "safe", "same_kind", "unsafe"}
    Which conversions of the inputs, and to `out`, are allowed.
order : {"K", "A", "C", "F"}
    The memory order of a new result.
dtype, signature : optional
    The dtype to compute in, or a tuple of those of the inputs and the result.
subok : bool
    It has no effect.
"""

from typing import Any

import numpy as np

from clblas_py.core import promotion
from clblas_py.core.array import Array
from clblas_py.core.call import Output
from clblas_py.core.routine import publish, routine
from clblas_py.core.shapes import as_axes, as_integers
from clblas_py.core.uploads import Streamed
from clblas_py.functions import ufunc_names as xp
from clblas_py.functions.composing import into
from clblas_py.functions.linear_algebra import matmul
from clblas_py.functions.views import moveaxis

__all__ = ["matvec", "vecdot", "vecmat"]


def conjugated(x: Streamed) -> Any:
    return xp.conjugate(x) if x.dtype.kind == "c" else x


def in_order(result: Any, order: Any, *operands: Any) -> Any:
    """A result in the memory order that NumPy's `order` asks for."""
    letter = "K" if order is None else str(order).upper()
    if letter not in ("K", "A", "C", "F"):
        raise ValueError(f"order must be 'K', 'A', 'C' or 'F', got {order!r}")
    if letter == "K" or result.ndim < 2:
        return result
    if letter == "F" or (letter == "A" and all(x.flags.f_contiguous for x in operands)):
        return result if result.flags.f_contiguous else result.T.copy().T
    return result if result.flags.c_contiguous else result.copy()


def _core_axes(name: str, ranks: tuple[int, ...], axes: Any, axis: Any, keepdims: bool) -> Any:
    """The axes of the two factors and of the result, which have these ranks without a batch."""
    if name != "vecdot" and (axis is not None or keepdims):
        raise TypeError(f"{name}: only vecdot takes axis and keepdims")
    if axis is not None and axes is not None:
        raise TypeError(f"{name}: pass axis or axes, not both")
    if axes is None:
        return [tuple(range(-n, 0)) if axis is None else (axis,) * n for n in ranks]
    if not isinstance(axes, list):
        raise TypeError(f"{name}: axes must be a list, got {axes!r}")
    given = [as_integers(name, "axes", each) for each in axes]
    if len(given) == 2 and ranks[2] == keepdims:
        given.append((-1,) * keepdims)
    if tuple(map(len, given)) != ranks:
        error = np.exceptions.AxisError if len(given) == 3 else ValueError
        raise error(f"{name}: axes must have three entries of {ranks} axes, got {axes!r}")
    return given


def _product(
    x1: Streamed,
    x2: Streamed,
    out: Any,
    name: str,
    axes: Any,
    axis: Any,
    keepdims: bool,
    casting: Any,
    order: Any,
    dtype: Any,
    signature: Any,
    precision: Any = None,
) -> Array:
    """Any of the four products, with all of NumPy's options."""
    both = [min(x.ndim, 2) for x in (x1, x2)]
    left, right = {"vecdot": (1, 1), "matvec": (2, 1), "vecmat": (1, 2)}.get(name, both)
    if x1.ndim < max(left, 1) or x2.ndim < max(right, 1):
        raise ValueError(f"{name}: the factors have too few axes, with {x1.shape} and {x2.shape}")
    ranks = left, right, left + right - 2 + bool(keepdims)
    *sources, target = _core_axes(name, ranks, axes, axis, bool(keepdims))
    a, b = (
        moveaxis(x, as_axes(name, own, x.ndim), range(-len(own), 0))
        for x, own in zip((x1, x2), sources, strict=True)
    )
    if dtype is not None or signature is not None or casting != "same_kind":
        if dtype is not None and signature is not None:
            raise TypeError(f"{name}: pass dtype or signature, not both")
        dtypes = a.dtype, b.dtype, getattr(out, "dtype", None)
        wanted = signature or (None, None, None if dtype is None else np.dtype(dtype))
        *_, work = getattr(np, name).resolve_dtypes(dtypes, signature=wanted, casting=casting)
        work = promotion.common(a.device, work) if isinstance(a, Array) else work
        a, b = a.astype(work, copy=False), b.astype(work, copy=False)

    a = conjugated(a) if name.startswith("vec") else a
    rows, columns = a[..., None, :] if left == 1 else a, b[..., None] if right == 1 else b
    whole = slice(None)
    result = matmul(rows, columns, precision=precision)
    result = result[..., whole if left == 2 or keepdims else 0, whole if right == 2 else 0]
    result = moveaxis(result, range(-len(target), 0), as_axes(name, target, result.ndim))
    if casting == "unsafe" and hasattr(out, "dtype"):
        result = result.astype(out.dtype, copy=False)
    result = in_order(result, order, x1, x2)
    return into(name, out, result if isinstance(result, Array) else result[()])


matmul_with_options = publish(_product, "matmul")


@routine
def vecdot(
    x1: Streamed,
    x2: Streamed,
    /,
    out: Output | None = None,
    *,
    axes: Any = None,
    axis: int = -1,
    keepdims: bool = False,
    casting: str = "same_kind",
    order: str = "K",
    dtype: Any = None,
    subok: bool = True,
    signature: Any = None,
) -> Array:
    """The dot products along an axis, with `x1` conjugated.

    Parameters
    ----------
    axis : <along>
    keepdims : bool
        Whether that axis stays in the result, with extent 1.
    """
    options = axes, None if axis == -1 else axis, keepdims, casting, order, dtype, signature
    return _product(x1, x2, out, "vecdot", *options)


@routine
def matvec(
    x1: Streamed,
    x2: Streamed,
    /,
    out: Output | None = None,
    *,
    axes: Any = None,
    axis: None = None,
    keepdims: bool = False,
    casting: str = "same_kind",
    order: str = "K",
    dtype: Any = None,
    subok: bool = True,
    signature: Any = None,
) -> Array:
    """The products of matrices in `x1` with vectors in `x2`."""
    options = axes, axis, keepdims, casting, order, dtype, signature
    return _product(x1, x2, out, "matvec", *options)


@routine
def vecmat(
    x1: Streamed,
    x2: Streamed,
    /,
    out: Output | None = None,
    *,
    axes: Any = None,
    axis: None = None,
    keepdims: bool = False,
    casting: str = "same_kind",
    order: str = "K",
    dtype: Any = None,
    subok: bool = True,
    signature: Any = None,
) -> Array:
    """The products of conjugated vectors in `x1` with matrices in `x2`."""
    options = axes, axis, keepdims, casting, order, dtype, signature
    return _product(x1, x2, out, "vecmat", *options)
