"""Reduction of a Hermitian matrix to real tridiagonal form: `lapack/tridiagonal.cl.j2`."""

from clblas_py.ops.lapack import teams
from clblas_py.ops.lapack.blocks import Block, multiply
from clblas_py.ops.lapack.qr import Reflectors
from clblas_py.ops.lapack.teams import Team
from clblas_py.ops.sizes import ceil_div
from clblas_py.runtime.devices.specs import Specs
from clblas_py.runtime.dtypes import DType, real_of
from clblas_py.runtime.memory import pool
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs.arguments import reads, updates

_ROW_LANES = 128
_SLICES = 8
_PANEL = 64  # on a GPU


def _for_rows(specs: Specs, dtype: DType) -> Team:
    lanes = min(_ROW_LANES, specs.group_size)
    return Team(lanes, per_group=specs.group_size // lanes, on_nvidia=specs.nvidia_sm >= 70)


def _for_spans(specs: Specs, dtype: DType) -> Team:
    """Its width is the span."""
    if specs.is_cpu:
        return Team(width=256)
    down = 64 if specs.nvidia_sm >= 70 else specs.group_size // _SLICES
    return Team(down, _SLICES, width=down, on_nvidia=specs.nvidia_sm >= 70)


def sytrd(a: Block) -> tuple[View, View, Reflectors]:
    """Reduce a Hermitian matrix to a real tridiagonal one, Q.H @ a @ Q.

    Return its diagonal, its subdiagonal, and Q, which acts on all rows but the first.
    `a` is stored in full, and its largest element is near 1. The subdiagonal has a spare element.
    """
    n, device = a.shape[0], a.view.device
    panel = 16 if device.specs.is_cpu else _PANEL
    by_row = teams.plan("tridiagonal", a, _for_rows, kernel="multiply", panel=panel)
    by_span = teams.plan("tridiagonal", a, _for_spans, kernel="extend", panel=panel)
    work, scratch, inverses = a.new(n + 2 * panel, n), a.new(2, n + 2 * panel + 2), a.new(1, n - 1)
    diagonal, subdiagonal = (pool.empty(device, (a.count, n), real_of(a.view.dtype)) for _ in "de")
    work[:n, :].copy_from(a)

    spans = ceil_div(n, by_span.team.width)
    outputs = (work.view, scratch.view, diagonal, subdiagonal, inverses.view)
    extend = by_span.kernels["extend_panel"].stepper(
        a.count * spans, n, *(updates(each.storage) for each in outputs), spans
    )
    for first in range(0, n - 1, panel):
        groups = ceil_div(n - first + panel, by_row.team.per_group)
        multiply_rows = by_row.kernels["multiply_rows"].stepper(
            a.count * groups, n, reads(work.view.storage), updates(scratch.view.storage), groups
        )
        for step in range(first, min(first + panel, n - 1)):
            multiply_rows(step)
            extend(step)
        if (rest := first + panel + 1) < n:
            vw = work[n:, rest:]
            multiply(-1, vw.H, vw[::-1, :], 1, work[rest:n, rest:])
    return diagonal, subdiagonal, Reflectors(work[: n - 1, 1:].H, inverses)
