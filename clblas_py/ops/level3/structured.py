"""Level 3 beyond `gemm`: products with a symmetric or triangular operand, or into one triangle.

The views may have a batch's axes in front, and any input may overlap the output.
"""

from clblas_py.ops.elementwise import copy_if_overlap, widened
from clblas_py.ops.level3.gemm import gemm
from clblas_py.ops.level3.problem import MatrixOperand, Precision, Triangle
from clblas_py.ops.scalars import Scalar, conjugated, in_own_buffer
from clblas_py.runtime.memory.view import View


def multiply(
    alpha: Scalar,
    a: MatrixOperand,
    b: View,
    beta: Scalar,
    c: View,
    on_right: bool,
    precision: Precision,
) -> None:
    """c = alpha * a @ b + beta * c, or b @ a `on_right`. That is symm, hemm or trmm."""
    if on_right:
        a_columns = a._replace(view=a.view.swapped(), lower=not a.lower)
        gemm(alpha, MatrixOperand(b), a_columns, beta, c, precision)
    else:
        gemm(alpha, a, MatrixOperand(b.swapped()), beta, c, precision)


def syrk(
    alpha: Scalar,
    a: MatrixOperand,
    b: MatrixOperand | None,
    beta: Scalar,
    c: View,
    triangle: Triangle,
    precision: Precision = None,
) -> None:
    """One triangle of c = alpha * a @ a.T + beta * c. With b, of a @ b.T and its transpose.

    If the triangle has a real diagonal, adjoints take the place of transposes, as in herk.
    """
    is_hermitian = triangle.has_real_diagonal

    def add(
        alpha: Scalar, left: MatrixOperand, right: MatrixOperand, beta: Scalar, c: View
    ) -> None:
        columns = right._replace(conjugated=right.conjugated ^ is_hermitian)
        gemm(alpha, left, columns, beta, c, precision, triangle)

    if b is None:
        with widened(c) as sums:
            add(alpha, a, a, beta, sums)
        return
    a, b = (x._replace(view=copy_if_overlap(c, x.view)) for x in (a, b))
    alpha = in_own_buffer(alpha, c.dtype)
    with widened(c) as sums:
        add(alpha, a, b, beta, sums)
        add(conjugated(alpha) if is_hermitian else alpha, b, a, sums.dtype.type(1), sums)
