"""Triangular solves: `level2/solve_gpu.cl.j2` and `level2/solve_cpu.cl.j2`.

A triangle is halved until it fits the kernel, which substitutes. Between two halves comes a
product. Nothing is inverted, so the solution is backward stable.
"""

from dataclasses import dataclass

from clblas_py.ops.level2 import matrix
from clblas_py.ops.level2.matrix import Diagonal, Matrix
from clblas_py.ops.level2.matvec import matvec
from clblas_py.ops.level3 import gemm
from clblas_py.ops.level3.problem import Factor
from clblas_py.ops.sizes import ceil_div, round_up
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.devices.specs import Specs
from clblas_py.runtime.dtypes import DType
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs.program import Kernel, build, planner


@dataclass(frozen=True)
class Config:
    rows: int  # of the largest triangle
    width: int  # right-hand sides for a group
    panel: int = 0


def choose(specs: Specs, dtype: DType, has_many_sides: bool) -> Config:
    if specs.is_cpu:
        return Config(
            128, min(8 * specs.vector_bytes, 256) // dtype.itemsize if has_many_sides else 1
        )
    panel = 64 // dtype.itemsize
    if has_many_sides:
        return Config(min(specs.group_size, 128), panel, panel)
    return Config(specs.group_size * (2 if specs.nvidia_sm else 1), 1, panel)  # fewer launches


@planner
def _plan(
    device: Device, specs: Specs, a_dtype: DType, dtype: DType, has_many_sides: bool, straight: bool
) -> tuple[Kernel, Config]:
    config, stored = choose(specs, dtype, has_many_sides), (("a", a_dtype), ("b", dtype))
    template = "level2/solve_cpu" if specs.is_cpu else "level2/solve_gpu"
    assumptions = {"general": False, "straight": straight}
    kernels = build(device, template, config=config, dtype=dtype, stored=stored, **assumptions)
    return kernels["solve"], config


def solve(a: Matrix, b: View, precision: str | None = None) -> None:
    """Replace b, a matrix apart from a, by a^-1 * b. Only a dense `a` may have several sides."""
    if 0 in b.shape:
        return
    sides = b.shape[1]
    kernel, config = _plan(b.device, a.view.dtype, b.dtype, sides > 1, a.curves == (0, 0))
    lower = a.is_lower

    def solve_rows(rows: range) -> None:
        if len(rows) <= config.rows:
            order = rows if lower else rows[::-1]  # backwards, an upper triangle is a lower one
            top = a.block(order, order)
            shape, strides = (len(rows), sides), (order.step * b.strides[0], b.strides[1])
            x = matrix.general(b.restrided(shape, strides, order.start * b.strides[0]))
            kernel(ceil_div(sides, config.width), top.pack(), a.view.buffer, x.pack(), b.buffer)
            return
        half = round_up(len(rows) // 2, config.rows)
        first, second = (rows[:half], rows[half:]) if lower else (rows[half:], rows[:half])
        solve_rows(first)
        if lower:  # a band reaches only so far
            _take_off(a, second[: a.below], first[-a.below :], b, precision)
        elif a.above > 0:
            _take_off(a, second[-a.above :], first[: a.above], b, precision)
        solve_rows(second)

    solve_rows(range(b.shape[0]))


def _take_off(a: Matrix, rows: range, solved: range, b: View, precision: str | None) -> None:
    """b[rows] -= a[rows, solved] * b[solved]."""
    block = a.block(rows, solved)._replace(diagonal=Diagonal.IN_BAND)
    x, rest = (b.sliced(0, span.start, span.stop) for span in (solved, rows))
    one = b.dtype.type(1)
    if b.shape[1] == 1:
        x, rest = (view.restrided(view.shape[:1], view.strides[:1]) for view in (x, rest))
        matvec(-one, block, x, one, rest)
    else:
        factors = Factor(block.view, a.conjugated), Factor(x.swapped())
        gemm.gemm(-one, *factors, one, rest, precision, is_apart=True)
