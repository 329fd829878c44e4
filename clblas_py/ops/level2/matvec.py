"""Matrix-vector products for any storage: `level2/matvec_*.cl.j2`."""

from clblas_py.ops import elementwise, reduce
from clblas_py.ops.level2.matrix import Diagonal, Matrix, build_kernel, contiguous_axes
from clblas_py.ops.level3.gemm import add_up
from clblas_py.ops.scalars import Scalar, by_value_or_address, in_own_buffer, is_known_zero
from clblas_py.ops.sizes import ceil_div, clamp, round_up
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.devices.specs import Specs
from clblas_py.runtime.dtypes import FLOAT64, DType, working
from clblas_py.runtime.memory import pool
from clblas_py.runtime.memory.iterator import StridedIterator
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs.arguments import reads, updates
from clblas_py.runtime.programs.launch import Kernel
from clblas_py.runtime.programs.program import planner
from clblas_py.runtime.programs.rehearsal import built_together

_SHORT_ROW = 1024
_CPU_SHARE = 1 << 16  # elements that repay a work-item


def choose(specs: Specs, dtype: DType) -> reduce.Config:
    if specs.is_cpu:
        return reduce.Config(1, 4096)
    return reduce.Config(min(specs.group_size, 128), 16 if dtype == FLOAT64 else 8)


def schedule(
    specs: Specs, config: reduce.Config, rows: int, terms: int, across: bool
) -> reduce.Schedule:
    """For rows of `terms` stored elements. On a GPU, that of a reduction with the same layout."""
    if not specs.is_cpu:
        kept = StridedIterator(rows, (rows,), ((2 - across,),))
        reduced = StridedIterator(terms, (terms,), ((1 + across,),))
        work = reduce.schedule(specs, config, kept, reduced)
        if work.splits == 1 or terms > _SHORT_ROW:
            return work
        width = min(work.width, 8)  # narrow groups fill the device with no further launch
        return work._replace(width=width, blocks=ceil_div(rows, width), splits=1)
    most = clamp(rows if across else round_up(ceil_div(_CPU_SHARE, terms), 4), 1, config.items)
    blocks = ceil_div(rows, most)
    width = min(round_up(ceil_div(rows, blocks), 16), most)  # The blocks are alike.
    splits = min(4 * specs.compute_units // blocks, rows * terms // blocks // _CPU_SHARE)
    return reduce.Schedule(across, width, blocks, max(splits, 1), combine_width=0)


@planner
def _plan(
    device: Device,
    specs: Specs,
    dtypes: tuple[DType, DType, DType],
    general: bool,
    rows: int,
    terms: int,
    across: bool,
    contiguous: tuple[str, ...],
    may_split: bool,
) -> tuple[Kernel, reduce.Schedule]:
    config = choose(specs, dtypes[2])
    work = schedule(specs, config, rows, terms, across)
    work = work if may_split else work._replace(splits=1)
    a, x, dtype = dtypes
    stored = (("a", a), ("x", x), ("y", working(dtype) if work.splits > 1 else dtype))
    template = "matvec_cpu" if specs.is_cpu else "matvec_gpu"
    parameters = {"dtype": dtype, "stored": stored, "general": general, "contiguous": contiguous}
    parameters |= {"config": config, "vector_bytes": specs.vector_bytes}
    return build_kernel(device, template, **parameters), work


def matvec(alpha: Scalar, a: Matrix, x: View, beta: Scalar, y: View) -> None:
    """y = alpha * a * x + beta * y, in the dtype of y. No element of a or x may lie in y."""
    rows, columns = a.view.shape
    if rows == 0 or columns == 0 or is_known_zero(alpha):
        elementwise.apply("rescale", y.dtype, (beta,), (y,))
        return
    alpha, beta = in_own_buffer(alpha, y.dtype), in_own_buffer(beta, y.dtype)
    terms = clamp(a.below + a.above + 1, 1, columns)
    dtypes = (a.view.dtype, x.dtype, y.dtype)
    layout = (a.is_general, rows, terms, a.runs_down, contiguous_axes(a, x=x))

    def run(may_split: bool) -> None:
        kernel, work = _plan(y.device, dtypes, *layout, may_split)
        out, scales = y, (alpha, beta)
        if work.splits > 1:
            out = pool.empty(y.device, (work.splits, rows), working(y.dtype))
            scales = (out.dtype.type(1), out.dtype.type(0))
        kernel(
            work.blocks * work.splits,
            *(a.layout, reads(a.view), reads(x), x.strides[-1], updates(out), out.strides[-1]),
            *(*by_value_or_address(scales[0]), *by_value_or_address(scales[1])),
            *(work.splits, work.width, int(work.across)),
        )
        if work.splits > 1:
            add_up(alpha, out, beta, y)

    try:
        run(may_split=True)
    except MemoryError:  # An earlier step of a solve may have written, so this one must not fail.
        run(may_split=False)


@built_together
def mirrored_matvec(
    alpha: Scalar, a: Matrix, hermitian: bool, x: View, beta: Scalar, y: View
) -> None:
    """A triangle, and then its mirror image: each is read the way its memory runs."""
    matvec(alpha, a.off_diagonal(Diagonal.REAL) if hermitian else a, x, beta, y)
    matvec(alpha, a.off_diagonal().transposed(hermitian), x, working(y.dtype).type(1), y)
