"""Powers of two, which scale a matrix without rounding it: `lapack/unit_scale.cl.j2`."""

import functools

from clblas_py.ops import elementwise
from clblas_py.ops.linker import Function, define
from clblas_py.runtime.dtypes import C_NAMES, DType
from clblas_py.runtime.memory import pool
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs.templates import render


@functools.cache
def _function(dtype: DType) -> Function:
    source = render("lapack/unit_scale", dtype=dtype, as_function=True)
    names = ("unit_scale", "real_t", "scale_toward", "scale_for")
    return define("unit_scale", f"typedef {C_NAMES[dtype]} real_t;\n{source}", names, (dtype,) * 2)


def unit_scale(sizes: View) -> View:
    """For each size, the power of two that brings it near 1."""
    scales = pool.empty(sizes.device, sizes.shape, sizes.dtype)
    elementwise.run(_function(sizes.dtype), (sizes,), (scales,))
    return scales
