"""Eigenvalues and singular values of small matrices, in one launch: `lapack/jacobi.cl.j2`."""

from clblas_py.ops.lapack import teams
from clblas_py.ops.lapack.blocks import Block
from clblas_py.ops.sizes import ceil_div
from clblas_py.runtime.dtypes import real_of
from clblas_py.runtime.memory import pool
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs.arguments import reads, updates, writes


def gesvj(a: Block, u: Block, v: Block, failed: View) -> View:
    """Return the singular values, and write the vectors, for which a @ v = u * values.

    `a` is not wider than it is tall. u and v may have no columns.
    """
    return _decompose(a, u, v, failed)


def syevj(a: Block, v: Block, failed: View) -> View:
    """Return the eigenvalues of a Hermitian matrix, and write its vectors if v has columns."""
    return _decompose(a, None, v, failed)


def _decompose(a: Block, u: Block | None, v: Block, failed: View) -> View:
    (m, n), side = a.shape, teams.side_of(*a.shape)
    values = pool.empty(a.view.device, (a.count, n), real_of(a.view.dtype))
    if values.size:
        # A GPU's lane loads 16 bytes of a column at once. An odd number of those avoids conflicts.
        chunk = 1 if a.view.device.specs.is_cpu else 16 // a.view.dtype.itemsize
        pitch = ((ceil_div(m, chunk) + ceil_div(n, chunk)) | 1) * chunk
        wanted = teams.Team(side // 2, rows=2 * side, width=side)
        plan = teams.plan("jacobi", a, teams.for_small, wanted, hermitian=u is None, chunk=chunk)
        vectors = (*(v if u is None else u).passed(writes), *v.passed(writes))
        arguments = (*a.passed(reads), writes(values.storage), *vectors, updates(failed.storage))
        plan.launch_tiled("decompose", a, m, m, pitch, *arguments)
    return values
