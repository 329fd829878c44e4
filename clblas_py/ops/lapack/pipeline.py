"""A CPU's LU in one launch, whose threads take blocks of columns in turn: `lapack/lu_cpu.cl.j2`."""

from clblas_py.ops import elementwise
from clblas_py.ops.lapack.blocks import Block, kernels
from clblas_py.ops.lapack.teams import INT32, SMALL
from clblas_py.ops.level3 import cpu
from clblas_py.ops.sizes import ceil_div, clamp
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.devices.specs import Specs
from clblas_py.runtime.dtypes import DType, parts_of
from clblas_py.runtime.memory import pool
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs.arguments import reads, updates, writes
from clblas_py.runtime.programs.launch import Kernel
from clblas_py.runtime.programs.program import planner

_ROW_REALS = 48  # of a block. Every register block's width divides it.
_SPARE_ROWS = 8  # No register block has more rows.


def serves(a: Block) -> bool:
    """The blocks of a thin matrix would be mostly padding."""
    return a.view.device.specs.is_cpu and min(a.shape) > SMALL


@planner
def _kernel(device: Device, specs: Specs, dtype: DType) -> Kernel:
    product = cpu.candidates(specs, dtype)[0]
    options = {"product": product, "row_reals": _ROW_REALS, "spare_rows": _SPARE_ROWS}
    return kernels(device, "lu_cpu", dtype, **options)["factor"]


def getrf(a: Block, lu: Block, pivots: View, failed: View) -> None:
    """Fill `lu`, whose rows are contiguous, and the pivots. The scratch is as large as a matrix."""
    (m, n), device, dtype = a.shape, a.view.device, a.view.dtype
    width, cores = _ROW_REALS // parts_of(dtype), device.specs.compute_units
    blocks, teams = ceil_div(n, width), min(a.count, cores)
    workers = clamp(cores // a.count, 1, blocks)
    scratch = pool.allocate(device, teams * blocks * (m + _SPARE_ROWS) * width * dtype.itemsize)
    counters = pool.empty(device, (2 * a.count,), INT32)
    elementwise.fill(counters, 0)
    _kernel(device, dtype)(
        teams * workers,
        *(*a.passed(reads), *lu.passed(writes), writes(pivots.storage), updates(failed.storage)),
        *(writes(scratch), updates(counters.storage), a.count, workers),
    )
