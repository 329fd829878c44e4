"""A matrix product, as every micro-kernel receives it: the twin of `gemm_common.cl.j2`."""

import struct
from collections.abc import Callable
from typing import NamedTuple

from clblas_py.ops.elementwise import Scalar
from clblas_py.runtime.dtypes import DType
from clblas_py.runtime.program import Argument
from clblas_py.runtime.view import View


class Factor(NamedTuple):
    """Lines of length k: the rows of A, or the columns of B."""

    view: View
    conjugated: bool = False

    def pack(self) -> bytes:
        view = self.view
        along_k = view.shape[0] == 1 or abs(view.strides[1]) < abs(view.strides[0])
        return struct.pack(
            "4q2i", view.offset, view.shape[0], *view.strides, along_k, self.conjugated
        )


class Problem(NamedTuple):
    """What the choice of a kernel may depend on."""

    m: int
    n: int
    k: int
    dtype: DType
    c_dtype: DType


class Product(NamedTuple):
    """c = alpha * a * b + beta * c. A scalar on the device is alone in its buffer."""

    alpha: Scalar
    a: Factor
    b: Factor
    beta: Scalar
    c: View

    @property
    def problem(self) -> Problem:
        m, n = self.c.shape
        return Problem(m, n, self.a.view.shape[1], self.a.view.dtype, self.c.dtype)

    def pack(self) -> bytes:
        k, c = self.a.view.shape[1], self.c
        return struct.pack("q40s40s3q", k, self.a.pack(), self.b.pack(), c.offset, *c.strides)

    def arguments(self) -> tuple[Argument, ...]:
        """PRODUCT_PARAMETERS."""
        return (
            self.pack(),
            self.c.buffer,
            *_by_value_or_address(self.alpha),
            *_by_value_or_address(self.beta),
        )


def _by_value_or_address(scalar: Scalar) -> tuple[Argument, Argument]:
    if isinstance(scalar, View):
        return scalar.dtype.type(0), scalar.buffer
    return scalar, None


Launcher = Callable[[Product], None]
