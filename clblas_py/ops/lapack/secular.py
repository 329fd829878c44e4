"""Eigenvalues of real tridiagonal matrices, by divide and conquer: `lapack/secular.cl.j2`."""

from clblas_py.ops.lapack import teams
from clblas_py.ops.lapack.blocks import Block, multiply
from clblas_py.ops.lapack.teams import INT32, Team
from clblas_py.ops.level3 import gemm
from clblas_py.ops.level3.problem import MatrixOperand
from clblas_py.ops.sizes import ceil_div
from clblas_py.runtime.devices.specs import Specs
from clblas_py.runtime.dtypes import DType
from clblas_py.runtime.memory import pool
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs.arguments import reads, updates, writes


def _team(specs: Specs, dtype: DType) -> Team:
    return Team(min(specs.group_size, 32), on_nvidia=specs.nvidia_sm >= 70)


def stedc(values: View, subdiagonal: View) -> Block:
    """Turn `values` into a tridiagonal matrix's ascending eigenvalues, and return its vectors.

    They start as the diagonal, less the moduli of the two neighbours in each row. Each is then a
    block of order 1, and the matrix is their sum with a term of rank one for each link.
    """
    (count, n), device, dtype = values.shape, values.device, values.dtype
    reals = pool.empty(device, (8, count, n + 1), dtype)
    integers = pool.empty(device, (2, count, n + 1), INT32)
    q = Block(pool.empty(device, (count, n, 1), dtype))
    q.fill(1)
    team, built, _ = teams.plan("secular", q, _team)
    size, groups = team.lanes, ceil_div(count * n, team.lanes)
    while (half := q.shape[1]) < n:
        width = min(2 * half, n)
        u = q.new(n, width, by_columns=device.specs.is_cpu)  # A work-item writes a column.
        merge = (count, n, half, updates(reals.storage), updates(integers.storage))
        blocks = (reads(values.storage), reads(subdiagonal.storage), *q.passed(reads))
        built["deflate"](ceil_div(count * ceil_div(n, 2 * half), size), *merge, *blocks)
        built["find_roots"](count * n, *merge)
        built["find_weights"](groups, *merge)
        built["find_vectors"](groups, *merge, updates(values.storage), *u.passed(writes))
        q = _product(q, u)
    return q


def _product(q: Block, u: Block) -> Block:
    """Each square block of q's rows, times the same rows of u."""
    (n, half), merged = q.shape, q.new(*u.shape)
    whole = n - n % (2 * half)

    def batch(block: Block) -> View:
        step, down, along = block.view.strides
        shape = (block.count, whole // half, half, block.shape[1])
        return block.view.restrided(shape, (step, half * down, down, along))

    one, zero = map(q.view.dtype.type, (1, 0))
    gemm.gemm(one, MatrixOperand(batch(q)), MatrixOperand(batch(u).swapped()), zero, batch(merged))
    for top in range(whole, n, half):  # The last merge is a short one.
        rows, columns = slice(top, top + half), slice(n - whole)
        multiply(1, q[rows, : n - top], u[rows, columns], 0, merged[rows, columns])
    return merged
