"""Triangular solves: `level2/solve_gpu.cl.j2` and `level2/solve_cpu.cl.j2`.

A triangle is halved until it fits the kernel, which substitutes. Between two halves comes a
product. Nothing is inverted, so the solution is backward stable.
"""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass

from clblas_py.ops import elementwise
from clblas_py.ops.level2 import chained_solve, matrix
from clblas_py.ops.level2.matrix import Diagonal, Matrix
from clblas_py.ops.level2.matvec import matvec
from clblas_py.ops.level3 import gemm
from clblas_py.ops.level3.problem import MatrixOperand, Precision
from clblas_py.ops.scalars import Scalar, in_own_buffer, is_known_zero
from clblas_py.ops.sizes import ceil_div, round_up
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.devices.specs import Specs
from clblas_py.runtime.dtypes import DType
from clblas_py.runtime.memory.iterator import StridedIterator
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs.arguments import reads, updates
from clblas_py.runtime.programs.launch import Kernel
from clblas_py.runtime.programs.program import planner
from clblas_py.runtime.programs.rehearsal import built_together


@dataclass(frozen=True)
class Config:
    rows: int  # of the largest triangle
    width: int  # right-hand sides for a group
    panel: int = 0


def choose(specs: Specs, dtype: DType, has_many_sides: bool) -> Config:
    if specs.is_cpu:
        width = min(4 * specs.vector_bytes, 128) // dtype.itemsize
        return Config(128, width, specs.vector_bytes // 16) if has_many_sides else Config(512, 1, 8)
    panel = 64 // dtype.itemsize
    if has_many_sides:
        return Config(min(specs.group_size, 128), panel, panel)
    return Config(specs.group_size * (2 if specs.nvidia_sm else 1), 1, panel)  # fewer launches


@planner
def _plan(
    device: Device,
    specs: Specs,
    dtypes: tuple[DType, DType],
    has_many_sides: bool,
    straight: bool,
    batch_rank: int,
) -> tuple[Kernel, Config]:
    config, stored = choose(specs, dtypes[1], has_many_sides), tuple(zip("ab", dtypes, strict=True))
    template = "solve_cpu" if specs.is_cpu else "solve_gpu"
    parameters = {"dtype": dtypes[1], "stored": stored, "general": False, "straight": straight}
    kernel = matrix.build_kernel(device, template, config=config, rank=batch_rank, **parameters)
    return kernel, config


def trsm(alpha: Scalar, a: Matrix, b: View, x: View, precision: Precision = None) -> None:
    """x = alpha * a^-1 @ b, for a dense triangle or a batch. Any input may overlap x."""
    alpha = in_own_buffer(alpha, x.dtype)
    a = a._replace(view=elementwise.copy_if_overlap(x, a.view))
    with elementwise.widened(x) as wide:
        elementwise.apply("axpby", wide.dtype, (alpha, b, wide.dtype.type(0)), (wide,))
        if not is_known_zero(alpha):
            in_place(a, wide, precision)
        if isinstance(alpha, View):  # A zero must hide a.
            elementwise.apply("clear_if_zero", wide.dtype, (alpha,), (wide,))


@built_together
def in_place(a: Matrix, b: View, precision: Precision = None) -> None:
    """b = a^-1 @ b, where b doesn't overlap a. Several sides or a batch need a dense `a`."""
    if 0 in b.shape:
        return
    *batch_shape, n, sides = b.shape
    if b.shape[1:] == (1,) and chained_solve.serves(b.device, n):
        order = range(n) if a.is_lower else range(n)[::-1]
        x = _rows_of(b, order)
        with contextlib.suppress(MemoryError):  # The recursion needs no scratch.
            return chained_solve.solve(a.block(order, order), x.restrided((n,), x.strides[:1]))
    a = a._replace(view=a.view.broadcast((*batch_shape, n, n))) if batch_shape else a
    batch = StridedIterator.over(
        b.shape[:-2], [a.view.strides[:-2], b.strides[:-2]], leader=b.strides[:-2]
    )
    dtypes, batch_rank = (a.view.dtype, b.dtype), batch.rank if batch_shape else 0
    kernel, config = _plan(b.device, dtypes, sides > 1, a.curves == (0, 0), batch_rank)
    groups = batch.size * ceil_div(sides, config.width)

    def substitute(rows: range) -> None:
        order = rows if a.is_lower else rows[::-1]  # Backwards, an upper triangle is a lower one.
        top, x = a.block(order, order), matrix.general(_rows_of(b, order))
        operands = (top.layout, reads(top.view), x.layout, updates(x.view))
        kernel(groups, *operands, *[batch] * bool(batch_rank))

    _recurse(a, b, range(n), config.rows, substitute, precision)


def _recurse(
    a: Matrix,
    b: View,
    rows: range,
    leaf: int,
    substitute: Callable[[range], None],
    precision: Precision,
) -> None:
    if len(rows) <= leaf:
        substitute(rows)
        return
    half = round_up(len(rows) // 2, leaf)
    first, second = (rows[:half], rows[half:]) if a.is_lower else (rows[half:], rows[:half])
    _recurse(a, b, first, leaf, substitute, precision)
    if a.is_lower:  # A band reaches only so far.
        _eliminate(a, second[: a.below], first[-a.below :], b, precision)
    elif a.above > 0:
        _eliminate(a, second[-a.above :], first[: a.above], b, precision)
    _recurse(a, b, second, leaf, substitute, precision)


def _rows_of(b: View, rows: range) -> View:
    *batch, down, along = b.strides
    shape = (*b.shape[:-2], len(rows), b.shape[-1])
    return b.restrided(shape, (*batch, rows.step * down, along), rows.start * down)


def _eliminate(a: Matrix, rows: range, solved: range, b: View, precision: Precision) -> None:
    """b[rows] -= a[rows, solved] @ b[solved]."""
    block = a.block(rows, solved)._replace(diagonal=Diagonal.IN_BAND)
    x, rest, one = _rows_of(b, solved), _rows_of(b, rows), b.dtype.type(1)
    if b.shape[1:] == (1,):
        x, rest = (view.restrided(view.shape[:1], view.strides[:1]) for view in (x, rest))
        matvec(-one, block, x, one, rest)
    else:
        gemm.gemm(
            -one,
            MatrixOperand(block.view, a.conjugated),
            MatrixOperand(x.swapped()),
            one,
            rest,
            precision,
        )
