"""Eigenvalues of real tridiagonal matrices, without vectors: `lapack/bisection.cl.j2`."""

from clblas_py.ops.lapack import teams
from clblas_py.ops.lapack.blocks import Block
from clblas_py.ops.lapack.teams import Team
from clblas_py.ops.sizes import ceil_div
from clblas_py.runtime.devices.specs import Specs
from clblas_py.runtime.dtypes import DType
from clblas_py.runtime.programs.arguments import reads, writes


def _team(specs: Specs, dtype: DType) -> Team:
    """Its width is its number of eigenvalues. A CPU needs several divisions in flight."""
    if specs.is_cpu:
        return Team(width=4 * specs.vector_bytes // dtype.itemsize)
    lanes, size = 16 if specs.group_size >= 16 else 1, min(specs.group_size, 64)
    return Team(lanes, per_group=size // lanes, width=1, on_nvidia=specs.nvidia_sm >= 70)


def stebz(diagonal: Block, subdiagonal: Block, wanted: int) -> Block:
    """That many of the largest eigenvalues, ascending. All three are stacks of one row.

    The matrices' largest elements must be near 1.
    """
    team, built, _ = teams.plan("bisection", diagonal, _team)
    values = diagonal.new(1, wanted)
    groups = ceil_div(values.count * ceil_div(wanted, team.width), team.per_group)
    inputs = (*diagonal.passed(reads), *subdiagonal.passed(reads))
    built["bisect"](groups, *inputs, *values.passed(writes), values.count)
    return values
