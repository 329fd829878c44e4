"""How a transform gets its output, and how its host operands reach the device."""

from collections.abc import Callable
from typing import Any

from clblas_py.core import promotion
from clblas_py.core.call import Call
from clblas_py.core.operand import Operand
from clblas_py.core.out_of_core.pipeline import blocks
from clblas_py.core.out_of_core.tiling import Tiling
from clblas_py.fft.steps import Lengths
from clblas_py.ops import elementwise
from clblas_py.runtime.dtypes import (
    COMPLEX64,
    COMPLEX128,
    FLOAT32,
    FLOAT64,
    complex_of,
    real_of,
)
from clblas_py.runtime.memory.layout import Shape
from clblas_py.runtime.memory.view import View


def output_for(call: Call, out: Any, shape: Shape, is_complex: bool) -> Operand:
    """The passed output, or else a new one in the precision of the input."""
    out = call.unless_list("out", out, shape)
    target = call.optional_output("out", out, shape, is_read=False)
    if target is None:
        call.lists_give_arrays = True
        dtype = complex_of(promotion.blas(call))
        return call.new_output(shape, dtype if is_complex else real_of(dtype))
    single, double = (COMPLEX64, COMPLEX128) if is_complex else (FLOAT32, FLOAT64)
    if target.dtype not in (single, double):
        raise TypeError(f"{call.name}: out must be {single} or {double}, got {target.dtype}")
    return target


def run_in_blocks(
    call: Call,
    source: Operand,
    target: Operand,
    lengths: Lengths,
    scratch: int,
    transform: Callable[[View, View], object],
) -> Any:
    """Transform each block of the batch, and return the result. With no axes, that is a copy.

    `scratch` is the memory that `transform` takes, as a multiple of its target's.
    """
    axes = range(len(source.shape))
    if source.host is not None:  # What is cropped away needn't be copied.
        source.host = source.host[(*(slice(lengths.get(axis)) for axis in axes), ...)]
        source.shape = source.host.shape
    labels = [None if axis in lengths else axis for axis in axes]
    tiling = Tiling({source: labels, target: labels}, output_scratch=scratch)
    dtype = complex_of(target.dtype) if source.dtype.kind == "c" else real_of(target.dtype)
    for _ in blocks(call, dtype, tiling):
        (transform if lengths else elementwise.copy)(source.view, target.view)
    return call.result(target)
