"""LU with row pivoting: `lapack/lu.cl.j2`, `lu_strips`, `swap_rows` and `determinant`.

Pivots are dense, of shape (count, steps), and start their buffer. Row i was swapped with pivots[i].
"""

import contextlib

from clblas_py.ops.lapack import lu_cpu, strips, teams
from clblas_py.ops.lapack.blocks import Block, kernels, multiply, split, substitute
from clblas_py.ops.lapack.teams import Plan, Team
from clblas_py.ops.sizes import ceil_div
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.devices.specs import Specs
from clblas_py.runtime.dtypes import DType, real_of
from clblas_py.runtime.memory import pool
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs.arguments import reads, updates, writes
from clblas_py.runtime.programs.launch import Kernel
from clblas_py.runtime.programs.program import planner

_WIDEST_STRIP = 16


def _small_plan(a: Block, side: int) -> Plan:
    """The tile has room for as many right-hand sides."""
    wanted = Team(side, max(side // 16, 1), rows=side, width=2 * side)
    return teams.plan("lu", a, teams.for_small, wanted)


def getrf(a: Block, failed: View) -> tuple[Block, View]:
    """Factor `a` with row pivoting. Return L and U in one new matrix, and the pivots.

    A zero pivot sets `failed`, but the factors are complete.
    """
    m, n = a.shape
    lu, steps = a.new(m, n), min(m, n)
    pivots = pool.empty(a.view.device, (a.count, steps), teams.INT32)
    if not lu.view.size:
        return lu, pivots
    if max(m, n) <= teams.SMALL:
        _factor_panel(_small_plan(a, teams.side_of(m, n)), a, lu, pivots, 0, failed)
        return lu, pivots
    if lu_cpu.serves(a):
        with contextlib.suppress(MemoryError):  # The recursion needs little scratch.
            lu_cpu.getrf(a, lu, pivots, failed)
            return lu, pivots
    plan = None
    if not strips.serves(a, _WIDEST_STRIP):
        plan = teams.plan("lu", a, teams.for_panels, a.count, m)
    lu.copy_from(a)
    _getrf2(plan, lu, pivots, 0, steps, failed)
    substitute(lu[:steps, :steps], lu[:steps, steps:], lower=True, unit=True)
    return lu, pivots


def _getrf2(
    plan: Plan | None, lu: Block, pivots: View, left: int, right: int, failed: View
) -> None:
    """Factor these columns by halves. Swaps move whole rows, which takes fewest launches.

    Without a plan for tiles, the panels are factored in strips.
    """
    panel, done = lu[left:, left:right], range(left, right)
    leaf = plan or strips.plan("lu_strips", panel, _WIDEST_STRIP)
    if right - left <= leaf.panel:
        _factor_panel(leaf, panel, panel, pivots, left, failed)
        laswp(lu, pivots, done, gap=done)
        return
    h = left + split(right - left, leaf.panel)
    _getrf2(plan, lu, pivots, left, h, failed)
    substitute(lu[left:h, left:h], lu[left:h, h:right], lower=True, unit=True)
    multiply(-1, lu[h:, left:h], lu[left:h, h:right], 1, lu[h:, h:right])
    _getrf2(plan, lu, pivots, h, right, failed)


def _factor_panel(
    plan: Plan | strips.Strips, a: Block, lu: Block, pivots: View, first: int, failed: View
) -> None:
    outputs = (updates(pivots.storage), pivots.shape[1], first, updates(failed.storage))
    if isinstance(plan, Plan):
        plan.launch("factor", a, *a.passed(reads), *lu.passed(writes), *outputs)
        return
    columns = a.new(*a.shape, by_columns=True)
    columns.copy_from(a)
    plan.launch(a, *columns.passed(updates), *outputs, further_steps=1)  # The last only swaps.
    lu.copy_from(columns)


def gesv(a: Block, b: Block | None, failed: View) -> Block:
    """Return the x for which a @ x = b. Without b, return the inverse of `a`."""
    n, sides = a.shape if b is None else b.shape
    x = a.new(n, sides)
    if n and max(n, sides) <= teams.SMALL and a.count:
        stacks = (
            *a.passed(reads),
            *(a[:, :0] if b is None else b).passed(reads),
            *x.passed(writes),
        )
        _small_plan(a, teams.side_of(n, sides)).launch("solve", a, *stacks, updates(failed.storage))
        return x
    lu, pivots = getrf(a, failed)
    if b is not None:
        x.copy_from(b)
    else:
        x.set_identity()
    getrs(lu, pivots, x)
    return x


def getrs(lu: Block, pivots: View, b: Block, transposed: bool = False) -> None:
    """Overwrite b with the x for which a @ x = b, given what `getrf` returned for `a`.

    If `transposed`, `lu` is the transpose or the adjoint of those factors.
    """
    rows = range(lu.shape[0])
    if not transposed:
        laswp(b, pivots, rows)
    substitute(lu, b, lower=True, unit=not transposed)
    substitute(lu, b, lower=False, unit=transposed)
    if transposed:
        laswp(b, pivots, rows[::-1])


@planner
def _swap_plan(device: Device, specs: Specs, dtype: DType) -> tuple[Kernel, int]:
    columns = 512 if specs.is_cpu else max(specs.group_size // 16, 1)
    built = kernels(device, "swap_rows", dtype, columns=columns, group_size=specs.group_size)
    return built["swap_rows"], columns


def laswp(a: Block, pivots: View, rows: range, gap: range = range(0)) -> None:
    """Swap each of these rows with its pivot's, apart from the columns in `gap`."""
    if a.view.size and a.shape[1] > len(gap):
        kernel, columns = _swap_plan(a.view.device, a.view.dtype)
        swaps = (reads(pivots.storage), pivots.shape[1], rows.start, rows.step, len(rows))
        groups = a.count * ceil_div(a.shape[1], columns)
        kernel(groups, *a.passed(updates), *swaps, gap.start, gap.stop)


def determinant(lu: Block, pivots: View) -> tuple[View, ...]:
    """The value, its sign, and the logarithm of its modulus."""
    device, dtype = lu.view.device, lu.view.dtype
    results = [pool.empty(device, (lu.count,), each) for each in (dtype, dtype, real_of(dtype))]
    if lu.count:
        size = min(device.specs.group_size, 16)
        kernel = kernels(device, "determinant", dtype, group_size=size)["determinant"]
        inputs = (lu.count, *lu.passed(reads), reads(pivots.storage))
        kernel(ceil_div(lu.count, size), *inputs, *(writes(each.storage) for each in results))
    return tuple(results)
