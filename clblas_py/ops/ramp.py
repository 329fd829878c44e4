"""Evenly spaced values: `elementwise/ramp.cl.j2`."""

from collections.abc import Sequence

import numpy as np

from clblas_py.ops.elementwise import choose
from clblas_py.ops.sizes import ceil_div
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.devices.specs import Specs
from clblas_py.runtime.dry_run import Operation
from clblas_py.runtime.dtypes import DType
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs.arguments import writes
from clblas_py.runtime.programs.launch import Kernel
from clblas_py.runtime.programs.program import build, planner


@planner
def _plan(device: Device, specs: Specs, dtype: DType, work: DType) -> tuple[Kernel, int]:
    config = choose(specs, dtype)
    kernel = build(device, "elementwise/ramp", config=config, dtype=dtype, work=work)["ramp"]
    return kernel, config.group_size * config.items


def ramp(start: np.generic, step: np.generic, out: View) -> None:
    """Fill a new vector with `start + i * step`, computed in the dtype of those two."""
    if out.size:
        Operation(launch, (), (step, start), (out,))()


def launch(inputs: Sequence[np.generic], outputs: Sequence[View]) -> None:
    (step, start), (out,) = inputs, outputs
    kernel, share = _plan(out.device, out.dtype, start.dtype)
    kernel(ceil_div(out.size, share), writes(out), out.size, start, step)
