"""alpha and beta as kernel arguments: SCALAR_PARAMETERS of `common/dtypes.cl.j2`."""

import numpy as np

from clblas_py.ops.elementwise import Scalar as Scalar
from clblas_py.ops.elementwise import apply, duplicate
from clblas_py.runtime.dtypes import DType, working
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs.arguments import Argument, reads
from clblas_py.runtime.programs.variables import derive


def is_known_zero(scalar: Scalar) -> bool:
    return not isinstance(scalar, View) and bool(scalar == 0)


def in_own_buffer(scalar: Scalar, dtype: DType) -> Scalar:
    """A scalar on the device goes to a buffer of its own, which no output can overlap."""
    return duplicate(scalar, working(dtype)) if isinstance(scalar, View) else scalar


def conjugated(scalar: Scalar) -> Scalar:
    if not isinstance(scalar, View):
        return derive(np.conjugate, scalar)  # type: ignore[no-any-return]
    result = duplicate(scalar)
    apply("conjugate_each", result.dtype, (), (result,))
    return result


def by_value_or_address(scalar: Scalar) -> tuple[Argument, Argument]:
    """The two arguments of a scalar. One on the device must come from `in_own_buffer`."""
    if isinstance(scalar, View):
        return scalar.dtype.type(0), reads(scalar.storage)
    return scalar, None
