"""NumPy's reductions."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from clblas_py.core.array import COUNTERPARTS
from clblas_py.core.call import Call, Operand, Output
from clblas_py.core.out_of_core.running_reduction import reduction_blocks
from clblas_py.core.routine import routine
from clblas_py.core.shapes import ShapeLike, as_axes
from clblas_py.ops import reduce
from clblas_py.runtime.dtypes import BOOL, INT64, DType, require_conversion
from clblas_py.runtime.memory.view import pick

# The routines that are another reduction in a dtype of their own.
_OPERATIONS = {"any": "max", "all": "min", "norm": "nrm2"}


@routine
def sum(
    call: Call,
    x: ArrayLike,
    axis: ShapeLike | None = None,
    dtype: DTypeLike | None = None,
    out: Output | None = None,
    keepdims: bool = False,
) -> Any:
    """The sum over all elements or along axes, as `numpy.sum`."""
    return _reduce(call, x, axis, dtype, out, keepdims)


@routine
def mean(
    call: Call,
    x: ArrayLike,
    axis: ShapeLike | None = None,
    dtype: DTypeLike | None = None,
    out: Output | None = None,
    keepdims: bool = False,
) -> Any:
    """The mean over all elements or along axes, as `numpy.mean`."""
    return _reduce(call, x, axis, dtype, out, keepdims)


@routine
def min(
    call: Call,
    x: ArrayLike,
    axis: ShapeLike | None = None,
    out: Output | None = None,
    keepdims: bool = False,
) -> Any:
    """The least element, or NaN if there is one, as `numpy.min`."""
    return _reduce(call, x, axis, None, out, keepdims)


@routine
def max(
    call: Call,
    x: ArrayLike,
    axis: ShapeLike | None = None,
    out: Output | None = None,
    keepdims: bool = False,
) -> Any:
    """The greatest element, or NaN if there is one, as `numpy.max`."""
    return _reduce(call, x, axis, None, out, keepdims)


@routine
def argmin(
    call: Call,
    x: ArrayLike,
    axis: int | None = None,
    out: Output | None = None,
    *,
    keepdims: bool = False,
) -> Any:
    """The index of the first least element, or of the first NaN, as `numpy.argmin`."""
    return _reduce(call, x, axis, None, out, keepdims)


@routine
def argmax(
    call: Call,
    x: ArrayLike,
    axis: int | None = None,
    out: Output | None = None,
    *,
    keepdims: bool = False,
) -> Any:
    """The index of the first greatest element, or of the first NaN, as `numpy.argmax`."""
    return _reduce(call, x, axis, None, out, keepdims)


@routine
def any(
    call: Call,
    x: ArrayLike,
    axis: ShapeLike | None = None,
    out: Output | None = None,
    keepdims: bool = False,
) -> Any:
    """Whether any element is nonzero, as `numpy.any`."""
    return _reduce(call, x, axis, BOOL, out, keepdims)


@routine
def all(
    call: Call,
    x: ArrayLike,
    axis: ShapeLike | None = None,
    out: Output | None = None,
    keepdims: bool = False,
) -> Any:
    """Whether every element is nonzero, as `numpy.all`."""
    return _reduce(call, x, axis, BOOL, out, keepdims)


@routine
def norm(
    call: Call,
    x: ArrayLike,
    ord: float | str | None = None,
    axis: ShapeLike | None = None,
    keepdims: bool = False,
) -> Any:
    """The default of `numpy.linalg.norm`: the 2-norm of vectors, or Frobenius's of matrices."""
    rank = np.ndim(x) if axis is None else len(as_axes(call.name, axis, np.ndim(x)))
    if ord is not None and (ord, rank) not in ((2, 1), ("fro", 2)):
        raise TypeError(f"{call.name}: Arrays offer only the default norm, got ord={ord!r}")
    return _reduce(call, x, axis, None, None, keepdims)


COUNTERPARTS.update(
    {getattr(np, each.__name__): each for each in (sum, mean, min, max, argmin, argmax, any, all)}
)
COUNTERPARTS.update({np.amin: min, np.amax: max, np.linalg.norm: norm})


def _reduce(
    call: Call, x: ArrayLike, axis: Any, dtype: DTypeLike | None, out: Any, keepdims: bool
) -> Any:
    operation, source = call.name, call.input("x", x)
    rank = len(source.shape)
    if operation.startswith("arg") and np.iterable(axis):
        raise TypeError(f"{operation}: axis must be an integer or None, got {axis!r}")
    axes = tuple(range(rank) if axis is None else sorted(as_axes(operation, axis, rank)))
    if operation.endswith(("min", "max")) and 0 in pick(source.shape, axes):
        raise ValueError(
            f"{operation}: x has no elements to choose from, with shape {source.shape}"
        )
    others = [each for each in range(rank) if each not in axes]
    shape = pick(source.shape, others)
    if keepdims:
        shape = tuple(1 if each in axes else n for each, n in enumerate(source.shape))

    out = call.unless_list("out", out, shape)
    target = call.optional_output("out", out, shape, is_read=False)
    work = _working_dtype(call, source, dtype, target)
    kernel = _OPERATIONS.get(operation, operation)
    result = reduce.result_dtype(kernel, work)
    if target is not None:
        if operation.startswith("arg") and target.dtype != INT64:
            raise TypeError(f"{operation}: out must be int64, got {target.dtype}")
        require_conversion(result, target.dtype, operation, "the result")
    output = target or call.new_output(shape, result)
    read_as = work
    if operation in ("any", "all"):  # the kernel tests each element as it is, complex included
        read_as = call.promoted_dtype() if source.dtype.kind in "fc" else source.dtype
    for block in reduction_blocks(call, kernel, read_as, (source,), axes, output):
        view = output.view
        if keepdims:
            view = view.restrided(pick(view.shape, others), pick(view.strides, others))
        block.reduce(work, (source.view,), view)
    return call.scalar_result(output) if out is None else call.result(output)


def _working_dtype(
    call: Call, source: Operand, dtype: DTypeLike | None, target: Operand | None
) -> DType:
    adds = call.name in ("sum", "mean")
    if dtype is not None:
        work = np.dtype(dtype).newbyteorder("=")
    elif adds and target is not None:
        work = np.promote_types(source.dtype, target.dtype)  # as NumPy does
        work = work if call.device.supports(work) else target.dtype
    elif source.dtype.kind in "fc" or call.name in ("mean", "norm"):
        work = call.promoted_dtype()
    elif adds:
        work = np.dtype(np.uint64) if source.dtype.kind == "u" else INT64
    else:
        work = source.dtype
    if (adds and work.kind == "b") or (call.name == "mean" and work.kind in "iu"):
        raise TypeError(f"{call.name}: can't work in {work}; choose a float dtype")
    return work
