"""Balancing, and the reduction to Hessenberg form: `lapack/balance.cl.j2` and `hessenberg`."""

from clblas_py.ops.lapack import teams
from clblas_py.ops.lapack.blocks import Block
from clblas_py.ops.lapack.teams import INT32, Team
from clblas_py.ops.sizes import ceil_div
from clblas_py.runtime.devices.specs import Specs
from clblas_py.runtime.dtypes import DType, real_of
from clblas_py.runtime.memory import pool
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs.arguments import updates

_RUN = 64  # Launches keep their size for so many steps.


def gebal(a: Block) -> tuple[View, View]:
    """Scale `a` in place. Return the place to which each index is to move, and its scale."""
    device, shape = a.view.device, (a.count, a.shape[0])
    team, built, _ = teams.plan("balance", a, teams.for_branching, teams.lanes_for(a))
    outputs = [pool.empty(device, shape, x) for x in (INT32, INT32, real_of(a.view.dtype))]
    arguments = (*a.passed(updates), *(updates(x.storage) for x in outputs), a.count)
    built["balance"](ceil_div(a.count, team.per_group), *arguments)
    return outputs[0], outputs[2]


def _team(specs: Specs, dtype: DType, kernel: str) -> Team:
    """Its width is the number of lines that a lane takes."""
    size, on_nvidia = specs.group_size, specs.nvidia_sm >= 70
    if specs.is_cpu:
        return Team(width=64 if kernel == "reflect_columns" else 16)
    if kernel == "reflect_columns":
        return Team(down := min(8, size), size // down, width=1)
    lanes = min(32, size) if kernel == "reflect_rows" else min(128, size)
    per_group = size // lanes if kernel == "reflect_rows" else 1
    return Team(lanes, per_group=per_group, width=1, on_nvidia=on_nvidia)


def gehrd(a: Block) -> None:
    """Overwrite the top square of `a` with Q.H @ it @ Q, and any rows below it with them @ Q.

    The rows of `a` are contiguous.
    """
    rows, n = a.shape
    if n < 3:
        return
    names = ("make_reflector", "reflect_columns", "reflect_rows")
    plans = [teams.plan("hessenberg", a, _team, name, kernel=name) for name in names]
    operands = (*a.passed(updates), updates(a.new(1, n).view.storage))
    columns, row_team = plans[1].team.down * plans[1].team.width, plans[2].team
    for first in range(0, n - 2, _RUN):
        groups = (
            1,
            ceil_div(n - first - 1, columns),
            ceil_div(rows, row_team.per_group * row_team.width),
        )
        steppers = [
            plan.kernels[name].stepper(a.count * count, *operands, count)
            for name, plan, count in zip(names, plans, groups, strict=True)
        ]
        for step in range(first, min(first + _RUN, n - 2)):
            for stepper in steppers:
                stepper(step)
