"""Eigenvalues and singular values of small matrices, in one launch: `lapack/jacobi.cl.j2`."""

from clblas_py.ops.lapack import teams
from clblas_py.ops.lapack.blocks import Block
from clblas_py.runtime.dtypes import real_of
from clblas_py.runtime.memory import pool
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs.arguments import reads, updates, writes


def decompose(a: Block, u: Block | None, v: Block, failed: View) -> View:
    """The values for which a @ v = u * values. Without u, `a` is Hermitian, and u is v.

    `a` is not wider than it is tall. u and v may have no columns.
    """
    n, side = a.shape[1], teams.side_of(*a.shape)
    values = pool.empty(a.view.device, (a.count, n), real_of(a.view.dtype))
    if values.size:
        plan = teams.plan(
            "jacobi", a, teams.for_small, 2 * side, side, side // 2, 1, hermitian=not u
        )
        vectors = (*(u or v).passed(writes), *v.passed(writes))
        arguments = (*a.passed(reads), writes(values.buffer), *vectors, updates(failed.buffer))
        plan.launch("decompose", a, *arguments, extra_rows=n)
    return values
