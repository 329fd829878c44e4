"""Updates of rank one or two, for any storage: `level2/rank_update.cl.j2`."""

from clblas_py.ops.level2.matrix import Matrix, build_kernel, contiguous_axes
from clblas_py.ops.scalars import Scalar, by_value_or_address, in_own_buffer
from clblas_py.ops.sizes import ceil_div, power_of_two_at_least
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.devices.specs import Specs
from clblas_py.runtime.dtypes import DType
from clblas_py.runtime.memory.layout import Shape
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs.arguments import reads, updates
from clblas_py.runtime.programs.launch import Kernel
from clblas_py.runtime.programs.program import planner


@planner
def _plan(
    device: Device,
    specs: Specs,
    dtypes: tuple[DType, DType, DType],
    general: bool,
    shape: Shape,
    contiguous: tuple[str, ...],
) -> tuple[Kernel, int, int]:
    """The kernel, its groups, and the columns of each."""
    rows, size = (32 if specs.is_cpu else 8), specs.group_size
    width = 4096 if specs.is_cpu else min(power_of_two_at_least(shape[1]), size)
    stored = tuple(zip("axy", dtypes, strict=True))
    parameters: dict[str, object] = {"group_size": size, "rows": rows, "general": general}
    parameters |= {"dtype": dtypes[0], "stored": stored, "contiguous": contiguous}
    kernel = build_kernel(device, "rank_update", on_cpu=specs.is_cpu, **parameters)
    groups = ceil_div(shape[0], rows * max(size // width, 1)) * ceil_div(shape[1], width)
    return kernel, groups, width


def update(alpha: Scalar, x: View, y: View, a: Matrix, conjugate_y: bool, twice: bool) -> None:
    """a += alpha * x * y^T, or y^H. `twice` adds that term's transpose, or its adjoint, too.

    Neither vector may overlap a.
    """
    if 0 in a.view.shape:
        return
    conjugates = (0, int(conjugate_y))
    if a.runs_down:
        x, y, a, conjugates = y, x, a.transposed(), conjugates[::-1]
    dtypes = (a.view.dtype, x.dtype, y.dtype)
    layout = (a.is_general and not twice, a.view.shape, contiguous_axes(a, x=x, y=y))
    kernel, groups, width = _plan(x.device, dtypes, *layout)
    kernel(
        groups,
        *(a.layout, updates(a.view), reads(x), x.strides[0], reads(y), y.strides[0]),
        *(*by_value_or_address(in_own_buffer(alpha, dtypes[0])), int(twice), *conjugates, width),
    )
