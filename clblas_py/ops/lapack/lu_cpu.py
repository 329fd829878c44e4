"""A CPU's LU in one launch, whose threads take blocks of columns in turn: `lapack/lu_cpu.cl.j2`."""

from typing import NamedTuple

from clblas_py.ops import relay
from clblas_py.ops.lapack.blocks import Block, kernels
from clblas_py.ops.lapack.teams import SMALL
from clblas_py.ops.level3 import cpu
from clblas_py.ops.sizes import ceil_div, clamp, round_up
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.devices.specs import Specs
from clblas_py.runtime.dtypes import DType, parts_of
from clblas_py.runtime.memory import pool
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs.arguments import reads, updates, writes
from clblas_py.runtime.programs.launch import Kernel
from clblas_py.runtime.programs.program import planner

_ROW_REALS = 48  # Wider blocks are seldom faster, and give threads less to share.
_STRIP_ROWS = 8
_MOST_ROWS = 1 << 15


class _Plan(NamedTuple):
    kernel: Kernel
    width: int  # of a block
    spare_rows: int


def serves(a: Block) -> bool:
    """A thin matrix's blocks would be mostly padding, and a very tall one's would fit no cache."""
    return a.view.device.specs.is_cpu and min(a.shape) > SMALL and a.shape[0] <= _MOST_ROWS


@planner
def _plan(device: Device, specs: Specs, dtype: DType) -> _Plan:
    """The register block is that of the CPU's product."""
    product = cpu.candidates(specs, dtype)[0]
    reals = round_up(_ROW_REALS, product.vectors * product.width)
    spare_rows = max(product.panel_m, _STRIP_ROWS)
    sizes = {"vectors": reals // product.width, "strip_rows": _STRIP_ROWS, "spare_rows": spare_rows}
    built = kernels(
        device, "lu_cpu", dtype, product=product, vector_bytes=specs.vector_bytes, **sizes
    )
    return _Plan(built["factor"], reals // parts_of(dtype), spare_rows)


def getrf(a: Block, lu: Block, pivots: View, failed: View) -> None:
    """Fill `lu`, whose rows are contiguous, and the pivots. Each team has a padded copy."""
    (m, n), device, dtype = a.shape, a.view.device, a.view.dtype
    (kernel, width, spare_rows), cores = _plan(device, dtype), device.specs.compute_units
    blocks, teams = ceil_div(n, width), min(a.count, cores)
    workers = clamp(cores // a.count, 1, blocks)
    scratch = pool.allocate(device, teams * blocks * (m + spare_rows) * width * dtype.itemsize)
    kernel(
        teams * workers,
        *(*a.passed(reads), *lu.passed(writes), writes(pivots.storage), updates(failed.storage)),
        *(writes(scratch), relay.counters(device, a.count, 1), a.count, workers),
    )
