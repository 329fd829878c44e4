"""Cholesky's factorization: `lapack/cholesky.cl.j2`."""

from clblas_py.ops.lapack import teams
from clblas_py.ops.lapack.blocks import Block, multiply, split
from clblas_py.ops.lapack.teams import Plan, Team
from clblas_py.ops.sizes import ceil_div, clamp, round_up
from clblas_py.runtime.devices.specs import Specs
from clblas_py.runtime.dtypes import DType
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs.arguments import reads, updates, writes

_CPU_ROWS = 256


def _for_panels(specs: Specs, dtype: DType) -> Team:
    """A tile holds the square at the top of the panel, and at least as many rows below it."""
    if specs.is_cpu:
        return Team(width=32)
    for rows, width in ((256, 128), (256, 64), (128, 32), (64, 16)):
        team = Team(min(rows, specs.group_size), 1, 1, width, rows, specs.nvidia_sm >= 70)
        if team.fits(specs, dtype):
            return team
    return Team(specs.group_size, width=16)


def potrf(a: Block, low: Block, failed: View) -> None:
    """Write the Cholesky factor, for which low @ low.H = a. Only a's lower triangle is read."""
    n, block = a.shape[0], 8 if a.view.dtype.itemsize <= 8 else 4
    if n <= teams.SMALL:
        side = teams.side_of(n)
        plan = teams.plan(
            "cholesky", a, teams.for_small, Team(side, rows=side, width=side), block=block
        )
        _factor_panel(plan, a, low, failed)
        return
    work = a.new(n, n)
    work.copy_from(a)
    low.fill(0)
    _potrf2(teams.plan("cholesky", a, _for_panels, block=block), work, low, failed)


def _potrf2(plan: Plan, a: Block, low: Block, failed: View) -> None:
    n = a.shape[1]
    if n <= plan.team.width:
        _factor_panel(plan, a, low, failed)
        return
    h = split(n, plan.team.width)
    _potrf2(plan, a[:, :h], low[:, :h], failed)
    multiply(-1, low[h:, :h], low[h:n, :h].H, 1, a[h:, h:], lower=True)
    _potrf2(plan, a[h:, h:], low[h:, h:], failed)


def _factor_panel(plan: Plan, a: Block, low: Block, failed: View) -> None:
    (m, n), units = a.shape, a.view.device.specs.compute_units
    most = (plan.team.rows or _CPU_ROWS) - n
    piece_rows = max(clamp(round_up(ceil_div(a.count * (m - n), units), 32), 32, most), 1)
    pitch = round_up(min(m, n + piece_rows), 8) + 4
    stacks = (*a.passed(reads), *low.passed(writes))
    plan.launch_tiled("factor", a, m - n, piece_rows, pitch, *stacks, updates(failed.storage))
