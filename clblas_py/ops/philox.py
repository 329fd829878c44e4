"""Random numbers from a counter-based generator: `random/philox.cl.j2`."""

from typing import Literal

import numpy as np

from clblas_py.ops import elementwise, ufuncs
from clblas_py.ops.sizes import ceil_div
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.devices.specs import Specs
from clblas_py.runtime.dtypes import DType
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs.arguments import reads, writes
from clblas_py.runtime.programs.launch import Kernel
from clblas_py.runtime.programs.program import build, planner

Distribution = Literal["integer", "uniform", "normal"]


@planner
def _plan(
    device: Device, specs: Specs, distribution: Distribution, dtype: DType, per_block: int
) -> tuple[Kernel, int]:
    config = elementwise.Config(specs.is_cpu, specs.group_size, 1 << 14 if specs.is_cpu else 4)
    named = {"distribution": distribution, "dtype": dtype, "per_block": per_block}
    kernel = build(device, "random/philox", config=config, **named)["generate"]
    return kernel, config.group_size * config.items


def generate(
    distribution: Distribution, key: np.uint64, counter: View, out: View, integers: range = range(0)
) -> None:
    """Fill a new array, and advance a uint64 that is alone in its buffer past the blocks used."""
    per_block = 1 if distribution == "integer" else 16 // out.dtype.itemsize
    if blocks := ceil_div(out.size, per_block):
        kernel, share = _plan(out.device, distribution, out.dtype, per_block)
        limits = (np.uint64(n % 2**64) for n in (integers.start, integers.stop - integers.start))
        kernel(
            ceil_div(blocks, share),
            writes(out.storage),
            out.size,
            reads(counter.storage),
            key,
            *limits,
        )
        add = ufuncs.function("add", (counter.dtype,) * 3)
        elementwise.run(add, (counter, np.uint64(blocks)), (counter,))
